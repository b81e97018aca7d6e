// Makes tool calls with an official TypeScript client, and prints the tool list and the responses as JSON.
// Usage: node client.mjs 1|2 CALLS_JSON (URL | COMMAND [ARG]...)
const [major, calls, target, ...args] = process.argv.slice(2);
const isV1 = major === "1";
const importSdk = (v1Path, v2Path) => import(`@modelcontextprotocol/${isV1 ? `sdk/${v1Path}.js` : v2Path}`);
const { Client } = await importSdk("client/index", "client");
const { StdioClientTransport } = await importSdk("client/stdio", "client/stdio");
const { StreamableHTTPClientTransport } = await importSdk("client/streamableHttp", "client");
const types = isV1 ? await importSdk("types") : {};

const client = new Client(
  { name: "interop", version: major },
  {
    capabilities: { sampling: {}, elicitation: { form: {} } },
    ...(isV1 ? {} : { versionNegotiation: { mode: "auto" } }),
  },
);
client.setRequestHandler(types.CreateMessageRequestSchema ?? "sampling/createMessage", () => ({
  role: "assistant",
  model: "none",
  content: { type: "text", text: "sampled" },
}));
client.setRequestHandler(types.ElicitRequestSchema ?? "elicitation/create", () => ({
  action: "accept",
  content: { name: "Ada" },
}));

const transport = target.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(target))
  : new StdioClientTransport({ command: target, args });
await client.connect(transport);

// Observed at the transport, because the client discards progress that arrives in the same read as the result.
let hasProgress;
const onMessage = transport.onmessage;
transport.onmessage = (message, ...rest) => {
  hasProgress ||= message.method === "notifications/progress";
  onMessage(message, ...rest);
};

async function callAsTask(params) {
  let lastMessage;
  for await (lastMessage of client.experimental.tasks.callToolStream(params, undefined, { task: {} }));
  if (lastMessage.error) throw lastMessage.error;
  return { content: lastMessage.result.content };
}

const output = { tools: (await client.listTools()).tools, responses: [] };
for (const [name, input, mode] of JSON.parse(calls)) {
  const params = { name, arguments: input };
  const options = { onprogress: () => {} };
  hasProgress = false;
  const pendingCall =
    mode === "task"
      ? callAsTask(params)
      : client.callTool(params, ...(isV1 ? [undefined, options] : [options]));
  const result = await pendingCall.catch((error) => ({ error: error.code }));
  output.responses.push({ result, hasProgress });
}
await transport.terminateSession?.();
await client.close();
console.log(JSON.stringify(output));
