/* tools/list and tools/call over the enabled tools of all connections, for every MCP revision. */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_TOOLS_H
#define CAPTURE_GATEWAY_HTTP_MCP_TOOLS_H

#include "capture/gateway/http/mcp/jsonrpc_response.h"

jsonrpc_handler_fn mcp_list_tools, mcp_call_tool;

/* Parses the query into request->fields, with `servers` as an object keyed by tool prefix. */
[[nodiscard]] bool mcp_read_query(struct request_context *request, struct api_error *api_err);
/* Records a refusal for the malformed tools/call `rpc`, and sends `reason` as the error. */
void mcp_refuse_call(struct jsonrpc_request *rpc, const char *reason);
/* Forwards `response` to the server request that it answers, among the calls of `client_id`. */
void mcp_handle_client_response(struct gateway_server *server, uint64_t client_id,
                                const struct message *response);
/* Cancels the calls of `client_id` that have the JSON-RPC id `id`. */
void mcp_cancel_call(struct gateway_server *server, uint64_t client_id, struct span id);

#endif
