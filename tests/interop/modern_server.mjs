// A 2026-07-28 server on the official SDK. Usage: node modern_server.mjs [--http]
import http from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import * as sdk from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const makeTextResult = (text) => ({ content: [{ type: "text", text }] });
const makeObjectSchema = (properties) => ({ type: "object", properties });

function makeServer() {
  const server = new sdk.McpServer({ name: "modern", version: "1" });
  const addTool = (name, properties, handler) =>
    server.registerTool(name, { inputSchema: sdk.fromJsonSchema(makeObjectSchema(properties)) }, handler);

  addTool("echo_region", { region: { type: "string", "x-mcp-header": "Region" } }, ({ region }) =>
    makeTextResult(`in ${region}`),
  );
  addTool("fail", {}, () => ({ ...makeTextResult("no"), isError: true }));
  addTool("report_progress", {}, async (_, { mcpReq }) => {
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
    await mcpReq.notify({ method: "notifications/progress", params });
    return makeTextResult("worked");
  });
  addTool("elicit_name", {}, (_, { mcpReq }) => {
    const acceptedInput = sdk.acceptedContent(mcpReq.inputResponses, "who");
    const requestedSchema = makeObjectSchema({ name: { type: "string" } });
    const who = sdk.inputRequired.elicit({ message: "Who?", requestedSchema });
    return acceptedInput ? makeTextResult(`hello ${acceptedInput.name}`) : sdk.inputRequired({ inputRequests: { who } });
  });
  return server;
}

if (process.argv[2] === "--http") {
  const listener = http.createServer(toNodeHandler(sdk.createMcpHandler(makeServer)));
  listener.listen(0, "127.0.0.1", () =>
    console.error(`listening on http://127.0.0.1:${listener.address().port}`),
  );
} else {
  serveStdio(makeServer);
}
