#include "capture/gateway/http/mcp/jsonrpc_response.h"

#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/auth/scopes.h"
#include "capture/transport/event_stream.h"
#include "formats/base/program.h"
#include "formats/mcp/jsonrpc_writer.h"

json_t *
mcp_build_server_info(void)
{
	return json_pack("{s:s, s:s}", "name", "ardyn-gateway", "version", PROGRAM_VERSION);
}

/* Ids start at 2, because REST clients use 1. */
uint64_t
mcp_allocate_client_id(struct gateway_server *server)
{
	return ++server->gateway->last_request_id + 1;
}

void
mcp_reject_request(struct request_context *request, int status, enum rpc_code code,
                   const char *reason)
{
	request_send_json(request, status,
	                  json_pack("{s:s, s:n, s:{s:i, s:o}}", "jsonrpc", "2.0", "id", "error",
	                            "code", code, "message",
	                            jansson_new_string(bytes_from_string(reason))));
}

void
mcp_start_stream(struct http_server_request *http)
{
	http_add_response_header(http, "X-Accel-Buffering", "no");
	http_stream_start(http, 200, "text/event-stream");
}

void
mcp_write_event(struct http_server_request *http, struct bytes message)
{
	[[gnu::cleanup(buffer_free)]] struct buffer event = {};

	stream_event_write(&event, NO_BYTES, message);
	http_stream_write(http, buffer_get_bytes(&event));
}

struct jsonrpc_batch *
jsonrpc_batch_new(struct request_context *request, bool is_array)
{
	struct jsonrpc_batch *batch = memory_calloc(sizeof(*batch));

	*batch = (struct jsonrpc_batch){
	    .request = request, .ref_count = 1, .is_array = is_array, .status = 200};
	return batch;
}

static void
close_response_array(struct jsonrpc_batch *batch)
{
	if (batch->is_array && batch->responses.len > 0)
		buffer_append_char(&batch->responses, ']');
}

void
jsonrpc_batch_release(struct jsonrpc_batch *batch)
{
	if (--batch->ref_count > 0)
		return;
	close_response_array(batch);
	if (batch->is_streaming)
		http_stream_end(request_detach(batch->request));
	else if (batch->responses.len > 0)
		request_send_json_text(batch->request, batch->is_array ? 200 : batch->status,
		                       &batch->responses);
	else if (batch->request)
		request_send_response(batch->request, 202, nullptr, NO_BYTES);
	buffer_free(&batch->responses);
	free(batch);
}

void
jsonrpc_batch_send_event(struct jsonrpc_batch *batch, struct bytes message)
{
	struct http_server_request *http = batch->request->http;

	if (!batch->is_streaming)
		mcp_start_stream(http);
	batch->is_streaming = true;
	close_response_array(batch);
	if (batch->responses.len > 0)
		mcp_write_event(http, buffer_get_bytes(&batch->responses));
	batch->responses.len = 0;
	mcp_write_event(http, message);
}

struct jsonrpc_request *
jsonrpc_request_new(struct jsonrpc_batch *batch, const struct message *message,
                    const struct client_info *client)
{
	struct jsonrpc_request *rpc = memory_calloc(sizeof(*rpc));

	*rpc = (struct jsonrpc_request){batch, batch->request, *message, *client};
	batch->ref_count++;
	return rpc;
}

void
jsonrpc_request_free(struct jsonrpc_request *rpc)
{
	jsonrpc_batch_release(rpc->batch);
	free(rpc);
}

static struct buffer
begin_response(const struct jsonrpc_request *rpc, const char *member)
{
	struct span id = rpc->message.id;
	struct buffer response = {};

	jsonrpc_write_response_head(
	    &response, id.type == SPAN_STRING || id.type == SPAN_NUMBER ? id.raw : NO_BYTES,
	    member);
	return response;
}

/* Takes ownership of `response`, which can be large, to avoid a copy. Frees `rpc`. */
static void
send_response(struct jsonrpc_request *rpc, struct buffer *response)
{
	struct jsonrpc_batch *batch = rpc->batch;

	if (batch->is_streaming) {
		jsonrpc_batch_send_event(batch, buffer_get_bytes(response));
	} else if (batch->is_array) {
		buffer_append_char(&batch->responses, batch->responses.len ? ',' : '[');
		buffer_append(&batch->responses, buffer_get_bytes(response));
	} else {
		batch->responses = *response;
		*response = (struct buffer){};
	}
	buffer_free(response);
	jsonrpc_request_free(rpc);
}

void
jsonrpc_send_raw(struct jsonrpc_request *rpc, const char *member, struct bytes json)
{
	struct buffer response = begin_response(rpc, member);

	buffer_append(&response, json);
	buffer_append_char(&response, '}');
	send_response(rpc, &response);
}

struct buffer
jsonrpc_begin_result(const struct jsonrpc_request *rpc)
{
	return begin_response(rpc, "result");
}

static void
end_result(const struct jsonrpc_request *rpc, struct buffer *response, struct bytes meta)
{
	if (jsonrpc_is_stateless(rpc))
		json_write_raw(response, "resultType", BYTES("\"complete\""));
	if (jsonrpc_is_stateless(rpc) || meta.len > 0) {
		json_write_raw(response, "_meta", BYTES("{"));
		buffer_append(response, meta);
		if (jsonrpc_is_stateless(rpc))
			json_write_value(response, MCP_META "serverInfo", mcp_build_server_info());
		buffer_append_char(response, '}');
	}
	buffer_append_string(response, "}}");
}

void
jsonrpc_send_result(struct jsonrpc_request *rpc, struct buffer *response, struct bytes meta)
{
	end_result(rpc, response, meta);
	send_response(rpc, response);
}

void
jsonrpc_end_list(const struct jsonrpc_request *rpc, struct buffer *response)
{
	if (jsonrpc_is_stateless(rpc)) {
		json_write_raw(response, "ttlMs", BYTES("0"));
		json_write_raw(response, "cacheScope", BYTES("\"private\""));
	}
	end_result(rpc, response, NO_BYTES);
}

void
jsonrpc_send_list(struct jsonrpc_request *rpc, struct buffer *response)
{
	jsonrpc_end_list(rpc, response);
	send_response(rpc, response);
}

void
mcp_on_list_job_done(struct background_job *job)
{
	if (job->succeeded)
		jsonrpc_send_list(job->context, &job->output);
	else
		jsonrpc_send_error(job->context, RPC_RATE_LIMITED, job->api_err.error.message);
}

static void
send_list_in_batch(struct jsonrpc_request *rpc, struct buffer *response,
                   append_item_fn *append_item)
{
	size_t *payload_bytes = &rpc->batch->payload_bytes, initial_bytes = *payload_bytes;

	for (const struct connection *connection =
	         map_get_first(&rpc->request->gateway->connections);
	     connection && *payload_bytes <= BATCH_RESPONSES_MAX_BYTES;
	     connection = map_get_next(connection)) {
		if (connection_may_read(connection, &rpc->request->actor))
			append_item(rpc, connection, response);
		*payload_bytes = initial_bytes + response->len;
	}
	if (*payload_bytes > BATCH_RESPONSES_MAX_BYTES) {
		buffer_free(response);
		jsonrpc_send_error(rpc, RPC_INVALID_REQUEST, BATCH_TOO_LARGE);
		return;
	}
	append_item(rpc, nullptr, response);
	send_response(rpc, response);
}

void
jsonrpc_stream_list(struct jsonrpc_request *rpc, struct buffer *response,
                    append_item_fn *append_item)
{
	if (rpc->batch->is_array) {
		send_list_in_batch(rpc, response, append_item);
		return;
	}
	struct jsonrpc_request *copy = arena_alloc(&rpc->request->arena, sizeof(*copy));

	*copy = *rpc;
	copy->batch = nullptr;
	rpc->batch->request = nullptr;
	jsonrpc_request_free(rpc);
	list_stream_send(copy->request, response, append_item, copy);
}

void
jsonrpc_send_error_data(struct jsonrpc_request *rpc, enum rpc_code code, const char *reason,
                        json_t *data)
{
	[[gnu::cleanup(buffer_free)]] struct buffer error = {};

	jansson_append(&error,
	               json_pack("{s:i, s:o, s:o*}", "code", code, "message",
	                         jansson_new_string(bytes_from_string(reason)), "data", data),
	               JSON_COMPACT);
	jsonrpc_send_raw(rpc, "error", buffer_get_bytes(&error));
}

void
jsonrpc_send_error(struct jsonrpc_request *rpc, enum rpc_code code, const char *reason)
{
	jsonrpc_send_error_data(rpc, code, reason, nullptr);
}

/* The challenge includes the token's current scopes, so that step-up authorization keeps them. */
void
jsonrpc_send_scope_error(struct jsonrpc_request *rpc, enum token_scope scope)
{
	AUTO_FREE char *name = scopes_format(scope);
	AUTO_FREE char *reason =
	    memory_printf("insufficient_scope: the scope %s is required", name);

	if (!rpc->batch->is_array) {
		auth_add_challenge(rpc->request, "insufficient_scope",
		                   rpc->request->actor.scopes | scope);
		rpc->batch->status = 403;
	}
	jsonrpc_send_error(rpc, RPC_INSUFFICIENT_SCOPE, reason);
}

bool
jsonrpc_require_scope(struct jsonrpc_request *rpc, enum token_scope scope)
{
	if (rpc->request->actor.scopes & scope)
		return true;
	jsonrpc_send_scope_error(rpc, scope);
	return false;
}
