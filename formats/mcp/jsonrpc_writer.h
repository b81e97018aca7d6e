/* Writes JSON-RPC 2.0 messages. A response's id is copied as a token, so that it is not rounded. */
#ifndef FORMATS_MCP_JSONRPC_WRITER_H
#define FORMATS_MCP_JSONRPC_WRITER_H

#include "formats/json/json_writer.h"
#include "formats/mcp/rpc_codes.h"

#define JSONRPC_PREFIX "{\"jsonrpc\":\"2.0\""
/* Expands to the string literal of a notification without params. `method` is a string literal. */
#define JSONRPC_NOTIFICATION(method) JSONRPC_PREFIX ",\"method\":\"" method "\"}"

/*
 * Appends a request, or a notification if `id` is 0, up to the opening brace of its params. The
 * caller appends the members of params and "}}". `method` must need no JSON escaping.
 */
void jsonrpc_write_request_head(struct buffer *out, uint64_t id, const char *method);
/*
 * Appends a request, or a notification if `id` is 0. `method` and `params` are JSON text; `params`
 * may be absent.
 */
void jsonrpc_write_request(struct buffer *out, uint64_t id, struct bytes method,
                           struct bytes params);
/*
 * Appends a response up to the value of `member`, "result" or "error". The caller appends the value
 * and '}'. `id` is a JSON token, or absent for null.
 */
void jsonrpc_write_response_head(struct buffer *out, struct bytes id, const char *member);
/* Appends a response to `id` (absent for null) with the JSON text `value` as `member`. */
void jsonrpc_write_response(struct buffer *out, struct bytes id, const char *member,
                            struct bytes value);
/* Appends an error response to `id` (absent for null). Steals `data`, which may be nullptr. */
void jsonrpc_write_error(struct buffer *out, struct bytes id, enum rpc_code code,
                         const char *message, json_t *data);

#endif
