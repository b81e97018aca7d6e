/* The gateway's MCP server endpoint, over Streamable HTTP. */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_ENDPOINT_H
#define CAPTURE_GATEWAY_HTTP_MCP_ENDPOINT_H

#include "capture/gateway/web/request_context.h"

route_handler_fn mcp_handle_post;

#endif
