/* Serves the Markdown files of --prompts. They are read per request, so edits need no restart. */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_PROMPTS_H
#define CAPTURE_GATEWAY_HTTP_MCP_PROMPTS_H

#include "capture/gateway/http/mcp/jsonrpc_response.h"

jsonrpc_handler_fn mcp_list_prompts, mcp_get_prompt;

#endif
