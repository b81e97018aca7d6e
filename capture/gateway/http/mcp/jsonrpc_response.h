/*
 * The JSON-RPC responses to one POST. They are sent as JSON, or as an SSE stream once another
 * message must precede them. Each jsonrpc_send_*() function frees its `rpc`.
 */
#ifndef CAPTURE_GATEWAY_HTTP_MCP_JSONRPC_RESPONSE_H
#define CAPTURE_GATEWAY_HTTP_MCP_JSONRPC_RESPONSE_H

#include "capture/gateway/http/mcp/sessions.h"
#include "capture/gateway/web/background_jobs.h"
#include "capture/gateway/web/list_stream.h"
#include "formats/json/json_writer.h"
#include "formats/mcp/rpc_codes.h"

/*
 * Limit on the receipt and tool data in one batch's responses, which are buffered until all exist.
 */
static constexpr size_t BATCH_RESPONSES_MAX_BYTES = 8 * MIB;
#define BATCH_TOO_LARGE                                                                            \
	"the responses to this batch are too large (limit 8 MiB); send this request separately"

/* The messages of one POST. A single message is a batch with is_array false. */
struct jsonrpc_batch {
	/* Its `fields` are the query parameters. nullptr once a list_stream owns it. */
	struct request_context *request;
	size_t ref_count, payload_bytes;
	bool is_array, is_streaming;
	int status;
	struct buffer responses;
};

/* One request, freed when its response is sent. `message` borrows from the POST body. */
struct jsonrpc_request {
	struct jsonrpc_batch *batch;
	struct request_context *request;
	struct message message;
	struct client_info client;
};

typedef void jsonrpc_handler_fn(struct jsonrpc_request *rpc);

static inline bool
jsonrpc_is_stateless(const struct jsonrpc_request *rpc)
{
	return rpc->client.revision >= REVISION_2026_07_28;
}

/*
 * Creates a batch with one reference. The HTTP response is completed once that reference is
 * released with jsonrpc_batch_release() and every request in the batch is freed.
 */
struct jsonrpc_batch *jsonrpc_batch_new(struct request_context *request, bool is_array);
void jsonrpc_batch_release(struct jsonrpc_batch *batch);
/* Sends `message`, a request or notification, to the client as an SSE event. */
void jsonrpc_batch_send_event(struct jsonrpc_batch *batch, struct bytes message);

struct jsonrpc_request *jsonrpc_request_new(struct jsonrpc_batch *batch,
                                            const struct message *message,
                                            const struct client_info *client);
/*
 * Returns the start of a response to `rpc`. The caller appends the result object without its
 * closing brace.
 */
struct buffer jsonrpc_begin_result(const struct jsonrpc_request *rpc);
/*
 * Completes `response` with the members that the client's revision requires, sends it and frees it.
 * `meta` contains members for `_meta`, or is NO_BYTES.
 */
void jsonrpc_send_result(struct jsonrpc_request *rpc, struct buffer *response, struct bytes meta);
/*
 * Completes, sends and frees the list result `response`. It is marked as not cacheable, because
 * permissions can change at any time.
 */
void jsonrpc_send_list(struct jsonrpc_request *rpc, struct buffer *response);
/*
 * Sends the list result `response`, calling `append_item` for each connection, and frees `rpc`. The
 * context of `append_item` is `rpc` or a copy of it.
 */
void jsonrpc_stream_list(struct jsonrpc_request *rpc, struct buffer *response,
                         append_item_fn *append_item);
/* Completes the list result `response`. An append_item_fn calls this after its last item. */
void jsonrpc_end_list(const struct jsonrpc_request *rpc, struct buffer *response);
/* Sends a response whose `member`, "result" or "error", has the unmodified value `json`. */
void jsonrpc_send_raw(struct jsonrpc_request *rpc, const char *member, struct bytes json);
/* Sends an error response. Takes ownership of `data`, which may be nullptr. */
void jsonrpc_send_error_data(struct jsonrpc_request *rpc, enum rpc_code code, const char *reason,
                             json_t *data);
void jsonrpc_send_error(struct jsonrpc_request *rpc, enum rpc_code code, const char *reason);
/* Frees `rpc` without sending a response, as a cancelled request requires. */
void jsonrpc_request_free(struct jsonrpc_request *rpc);
/* Returns true if the token has `scope`. Otherwise sends an error response and frees `rpc`. */
bool jsonrpc_require_scope(struct jsonrpc_request *rpc, enum token_scope scope);
void jsonrpc_send_scope_error(struct jsonrpc_request *rpc, enum token_scope scope);

/* An on_done callback that sends job->output as the list result for the request job->context. */
void mcp_on_list_job_done(struct background_job *job);
/* Sends a JSON-RPC error with a null id and the HTTP `status`, and frees `request`. */
void mcp_reject_request(struct request_context *request, int status, enum rpc_code code,
                        const char *reason);
void mcp_start_stream(struct http_server_request *http);
void mcp_write_event(struct http_server_request *http, struct bytes message);
uint64_t mcp_allocate_client_id(struct gateway_server *server);
json_t *mcp_build_server_info(void);

#endif
