/*
 * The gateway's built-in tools and resources. They call no upstream server and produce no receipt.
 */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_BUILT_IN_H
#define CAPTURE_GATEWAY_HTTP_MCP_BUILT_IN_H

#include "capture/gateway/http/mcp/jsonrpc_response.h"

jsonrpc_handler_fn mcp_list_resources, mcp_list_templates, mcp_read_resource;

/* Appends the descriptors of the built-in tools that the token's scopes allow. */
void built_in_list_tools(const struct jsonrpc_request *rpc, struct buffer *out);
/* Calls the built-in tool `name`. Returns false, without responding, if it does not exist. */
bool built_in_call_tool(struct jsonrpc_request *rpc, struct bytes name);

#endif
