/* The headers in which MCP 2026-07-28 repeats parts of a request's body. */
#ifndef CAPTURE_MCP_CLIENT_MCP_HEADERS_H
#define CAPTURE_MCP_CLIENT_MCP_HEADERS_H

#include "capture/transport/http_headers.h"
#include "formats/mcp/message.h"

/*
 * Returns the protocol version in the `_meta` of `request` (MCP 2026-07-28 and later), or NO_SPAN.
 */
struct span mcp_get_request_version(const struct message *request);
/*
 * Sets MCP-Protocol-Version, Mcp-Method, Mcp-Name and Mcp-Param-* in `headers` from `request`.
 * `descriptor` is the called tool's descriptor, or absent.
 */
void mcp_headers_add(struct evkeyvalq *headers, const struct message *request,
                     struct bytes descriptor);
/*
 * Returns true if the MCP headers in `headers` match `request` and, if `required`, none is missing.
 * `err` names the header but never its value.
 */
[[nodiscard]] bool mcp_headers_check(const struct evkeyvalq *headers, const struct message *request,
                                     struct bytes descriptor, bool required, struct error *err);

/* The MCP headers that a request must not repeat, terminated by nullptr. */
extern const char *const mcp_singleton_headers[];

#endif
