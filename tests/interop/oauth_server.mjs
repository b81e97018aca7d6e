// The TypeScript SDK's authorization server and bearer middleware in front of an MCP server, on loopback.
// The SDK's demonstration provider cannot refresh or revoke, so those two are added here.
import { randomUUID } from "node:crypto";
import express from "express";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

class Provider extends DemoInMemoryAuthProvider {
  refreshTokens = new Map();
  issued = [];

  addRefreshToken(tokens) {
    const refresh_token = randomUUID();
    this.refreshTokens.set(refresh_token, this.tokens.get(tokens.access_token));
    this.issued.push(tokens.access_token, refresh_token);
    return { ...tokens, refresh_token };
  }

  async exchangeAuthorizationCode(...parameters) {
    return this.addRefreshToken(await super.exchangeAuthorizationCode(...parameters));
  }

  async exchangeRefreshToken(client, refreshToken, _scopes, resource) {
    const previousGrant = this.refreshTokens.get(refreshToken);
    this.refreshTokens.delete(refreshToken);
    if (previousGrant?.clientId !== client.client_id || !this.validateResource(resource)) throw new InvalidGrantError("no");
    const token = randomUUID();
    this.tokens.set(token, { ...previousGrant, token });
    return this.addRefreshToken({ access_token: token, token_type: "bearer", expires_in: 3600 });
  }

  async verifyAccessToken(token) {
    if (!this.tokens.has(token)) throw new InvalidTokenError("unknown token");
    return super.verifyAccessToken(token);
  }

  async revokeToken(_client, { token }) {
    this.tokens.delete(token);
    this.refreshTokens.delete(token);
  }
}

const app = express();
const listener = app.listen(0, "127.0.0.1", () => {
  const origin = `http://127.0.0.1:${listener.address().port}`;
  const resourceServerUrl = new URL("/mcp", origin);
  const provider = new Provider((resource) => resource?.href === resourceServerUrl.href);
  provider.clientsStore.registerClient({
    client_id: "preregistered",
    client_secret: "invented-client-secret",
    redirect_uris: [`http://127.0.0.1:${process.argv[2]}/callback`],
  });
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl, scopesSupported: ["notes"] }));
  app.get("/test/expire", (_, response) => response.json(provider.tokens.clear() ?? {}));
  app.get("/test/tokens", (_, response) =>
    response.json({ issued: provider.issued, live: provider.tokens.size + provider.refreshTokens.size }));

  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(resourceServerUrl);
  app.use("/mcp", requireBearerAuth({ verifier: provider, requiredScopes: ["notes"], resourceMetadataUrl }));
  app.post("/mcp", express.json(), async (request, response) => {
    const server = new McpServer({ name: "guarded", version: "1" });
    server.registerTool("whoami", {}, async ({ authInfo }) => ({ content: [{ type: "text", text: authInfo.token }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  app.all("/mcp", (_, response) => response.sendStatus(405));
  console.error(`listening on ${origin}`);
});
