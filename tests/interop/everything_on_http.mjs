// Serves server-everything on loopback. Its own HTTP entry point always binds every interface.
import { randomUUID } from "node:crypto";
import http from "node:http";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const sessions = new Map();

async function createSession() {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    eventStore: new InMemoryEventStore(),
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await createServer().server.connect(transport);
  return transport;
}

const listener = http.createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await createSession());
  await transport.handleRequest(request, response);
});
listener.listen(0, "127.0.0.1", () =>
  console.error(`listening on http://127.0.0.1:${listener.address().port}`),
);
