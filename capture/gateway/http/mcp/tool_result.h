/* Text results and refusal entries, for both upstream and built-in tools. */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_TOOL_RESULT_H
#define CAPTURE_GATEWAY_HTTP_MCP_TOOL_RESULT_H

#include "capture/gateway/http/mcp/jsonrpc_response.h"

/* Appends a tool result with the single content block `text`, for jsonrpc_send_result(). */
void mcp_append_text_result(struct buffer *response, struct bytes text, bool is_error);
/* Sends a tool result that contains `text`. Takes ownership of `meta`, which may be nullptr. */
void mcp_send_text_result(struct jsonrpc_request *rpc, struct bytes text, bool is_error,
                          json_t *meta);
/*
 * Records a refusal with `code` if `rpc` is a tools/call, without sending a response. Used for
 * calls that never reach invocation_start().
 */
void mcp_record_refusal(const struct jsonrpc_request *rpc, enum api_error_code code);

#endif
