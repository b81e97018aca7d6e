/* MCP client sessions. They are not persisted: after a restart, clients initialize again. */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_SESSIONS_H
#define CAPTURE_GATEWAY_HTTP_MCP_SESSIONS_H

#include "capture/gateway/service/invoke.h"
#include "capture/gateway/web/request_context.h"

/* A client's session. Only protocol revisions with an initialize handshake have sessions. */
struct mcp_session {
	int64_t user, last_used_us;
	struct client_info client;
	char *client_name;
	struct http_server_request *stream; /* SSE stream for list_changed; may be nullptr */
	struct actor stream_actor;          /* the actor that opened `stream` */
};

/* Creates a session from the `params` of initialize, and adds the Mcp-Session-Id header. */
const struct mcp_session *mcp_session_start(struct request_context *request, struct span params);
/*
 * Returns the session named by Mcp-Session-Id if it belongs to request->actor. Otherwise sends an
 * error and returns nullptr.
 */
struct mcp_session *mcp_session_require(struct request_context *request);
/* Sets the sampling and elicitation flags of `client` from its declared `capabilities`. */
void mcp_read_capabilities(struct span capabilities, struct client_info *client);

route_handler_fn mcp_handle_get, mcp_handle_delete;

/*
 * Sends tools/list_changed to each session whose user may use `changed`, or to all sessions if it
 * is nullptr. `context` is the gateway_server.
 */
void mcp_notify_tools_changed(void *context, const struct connection *changed);
void mcp_end_sessions(struct gateway_server *server);

#endif
