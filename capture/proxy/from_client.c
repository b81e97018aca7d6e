#include "capture/proxy/from_client.h"

#include "capture/mcp_client/mcp_headers.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/request_validation.h"
#include "capture/proxy/routing.h"
#include "capture/proxy/session_log.h"
#include "capture/proxy/session_metadata.h"
#include "formats/mcp/message_util.h"

static const struct rpc_error too_large_error = {RPC_INVALID_REQUEST, "too_large",
                                                 "the message is larger than 64 MiB"};

static const struct rpc_error private_key_error = {
    RPC_INVALID_REQUEST, "private_key",
    "the message contains a private key of the recorder, and was not forwarded"};

struct queued_message {
	struct exchange *exchange; /* referenced */
	struct buffer text;
};

static void
on_durable(void *context, bool written)
{
	struct queued_message *queued = context;
	struct exchange *exchange = queued->exchange;

	if (!written)
		exchange_abort(exchange, NO_REPLY_NOT_SENT, "the log cannot be written");
	else if (exchange->is_aborted)
		exchange_abort(exchange, NO_REPLY_NOT_SENT,
		               "another request in the same batch was aborted");
	else if (!exchange->session->has_ended && !exchange->is_completed)
		exchange->session->proxy->server_ops->send(exchange, &queued->text);
	buffer_free(&queued->text);
	exchange_unref(exchange);
	free(queued);
}

void
relay_send_to_server(struct exchange *exchange, struct buffer *text)
{
	struct queued_message *queued = memory_realloc(nullptr, 1, sizeof(*queued));

	*queued = (struct queued_message){exchange_ref(exchange), *text};
	*text = (struct buffer){};
	recorder_on_durable(exchange->session->proxy->recorder, on_durable, queued);
}

struct bytes
relay_make_single_line(struct bytes text, struct buffer *copy)
{
	struct span root;

	if ((!memchr(text.ptr, '\n', text.len) && !memchr(text.ptr, '\r', text.len)) ||
	    !span_parse(text, &root, nullptr))
		return text;
	buffer_append(copy, text);
	message_replace_newlines(copy);
	return buffer_get_bytes(copy);
}

size_t
relay_get_batch_size(struct bytes text, struct span *batch)
{
	struct span element;
	size_t count = 0;

	if (!bytes_starts_with(bytes_trim(text), BYTES("[")) || !span_parse(text, batch, nullptr))
		return 0;
	for (struct scanner items = span_iterate(*batch); span_next_element(&items, &element);)
		if (++count > BATCH_MAX_MESSAGES)
			return 0;
	return count;
}

static void
refuse_message(struct exchange *exchange, struct bytes text, const struct message *message,
               const struct rpc_error *error)
{
	struct record record = session_make_record(exchange->session, KIND_REFUSAL);
	[[gnu::cleanup(arena_free)]] struct arena arena = {};

	record.code = bytes_from_string(error->reason);
	if (span_equals_string(message->method, "tools/call"))
		record.tool = span_decode_string(message->name, &arena);
	recorder_append_entry(exchange->session->proxy->recorder, &record, text, nullptr);
	output_queue_add_error(exchange, request_validation_get_refusal_id(message), error);
}

/*
 * Checks `message` against the HTTP headers and the requests in flight. On failure, returns false
 * and sets *error, whose message may point into `detail`.
 */
static bool
validate_in_session(struct exchange *exchange, const struct message *message,
                    struct rpc_error *error, struct error *detail)
{
	struct session *session = exchange->session;
	bool is_request = request_validation_expects_reply(message),
	     is_routed = routing_is_needed(session->proxy);
	bool is_renumbered = is_routed && session->is_shared;

	if (!session->proxy->client_ops->is_stdio &&
	    !mcp_headers_check(&exchange->headers, message,
	                       session_metadata_get_descriptor(session, message),
	                       is_renumbered && is_request, detail))
		*error =
		    (struct rpc_error){RPC_HEADER_MISMATCH, "header_mismatch", detail->message};
	else if (is_request && !is_renumbered && request_id_is_in_use(exchange, message->id))
		*error = (struct rpc_error){RPC_INVALID_REQUEST, "id_in_flight",
		                            "the id collides with the id of a request in flight"};
	else if (is_request && session->requests.count >= REQUESTS_MAX)
		*error =
		    (struct rpc_error){RPC_INVALID_REQUEST, "too_many_requests",
		                       "the session has too many pending requests (limit 262144)"};
	else if (is_renumbered && span_equals_string(message->method, "notifications/cancelled"))
		*error = (struct rpc_error){
		    RPC_INVALID_REQUEST, "cancel_by_closing",
		    "without a session, cancel a request by closing its connection"};
	else
		return true;
	return false;
}

/* Returns false if the proxy cancels the request itself and `notification` is not forwarded. */
static bool
handle_cancellation(struct session *session, const struct message *notification)
{
	struct proxy_request *request =
	    session->is_shared ? nullptr
	                       : request_find_by_client_id(
	                             session, span_get_member(notification->params, "requestId"));

	if (!request)
		return true;
	if (!request->exchange->is_stateless || session->proxy->server_ops->is_stdio) {
		request_cancel(request);
		return true;
	}
	request_abort(request, NO_REPLY_CANCELLED, "cancelled");
	return false;
}

/* Records and opens a request. Returns nullptr if masking makes a call exceed the size limit. */
static struct proxy_request *
record_request(struct exchange *exchange, struct bytes text, const struct message *message)
{
	struct session *session = exchange->session;
	struct call *call = nullptr;

	if (span_equals_string(message->method, "tools/call")) {
		[[gnu::cleanup(arena_free)]] struct arena arena = {};
		struct record record = session_metadata_make_call_record(exchange, message, &arena);

		call = recorder_begin_call(session->proxy->recorder, &record, text);
		if (!call)
			return nullptr;
	} else {
		session_record_message(session, "client", message->method, text);
	}
	struct proxy_request *request = request_open(exchange, message, call);
	exchange->is_stateless |= span_is_set(mcp_get_request_version(message));
	if (request->type == REQUEST_TYPE_INITIALIZE) {
		exchange->is_initialize = true;
		session_metadata_update_client(session, message);
	}
	if (span_equals_string(message->method, "subscriptions/listen"))
		exchange_set_long_lived(exchange);
	return request;
}

static bool
admit_request(struct exchange *exchange, struct bytes text, const struct message *message,
              struct buffer *out)
{
	struct proxy *proxy = exchange->session->proxy;
	struct message forwarded = *message;
	size_t start = out->len;

	if (routing_is_needed(proxy) && exchange->session->is_shared) {
		routing_renumber_request(proxy, out, text, message);
		message_read(bytes_skip(buffer_get_bytes(out), start), &forwarded);
	} else {
		buffer_append(out, text);
	}
	struct proxy_request *request =
	    record_request(exchange, bytes_skip(buffer_get_bytes(out), start), &forwarded);
	if (!request) {
		out->len = start;
		refuse_message(exchange, NO_BYTES, message, &too_large_error);
	} else if (routing_is_needed(proxy)) {
		routing_save_client_ids(request, message);
	}
	return request != nullptr;
}

void
relay_write_private_key_error(struct session *session, struct span id, struct buffer *out)
{
	size_t start = out->len;

	if (id.type != SPAN_STRING && id.type != SPAN_NUMBER)
		return;
	if (recorder_detect_private_key(session->proxy->recorder, id.raw))
		return;
	rpc_error_write(out, id.raw, &private_key_error);
	session_record_message(session, "client", NO_SPAN,
	                       bytes_skip(buffer_get_bytes(out), start));
}

/*
 * Refuses `message`. A response is replaced with an error in `out`, since the server waits for one.
 * Returns true if `out` was appended to.
 */
static bool
refuse_private_key(struct exchange *exchange, const struct message *message, struct buffer *out)
{
	size_t start = out->len;

	refuse_message(exchange, NO_BYTES, message, &private_key_error);
	if (message->parse_error == MESSAGE_OK && !span_is_set(message->method))
		relay_write_private_key_error(exchange->session, message->id, out);
	return out->len > start;
}

/*
 * Records the message `text` and appends what to forward to `out`. Returns false if nothing is
 * forwarded.
 */
static bool
admit_message(struct exchange *exchange, struct bytes text, struct buffer *out)
{
	struct message message;
	struct rpc_error session_error;
	struct error detail;

	message_read(text, &message);
	if (recorder_detect_private_key(exchange->session->proxy->recorder, text))
		return refuse_private_key(exchange, &message, out);

	const struct rpc_error *error = request_validation_check_message(&message);
	if (error || !validate_in_session(exchange, &message, &session_error, &detail)) {
		refuse_message(exchange, text, &message, error ? error : &session_error);
		return false;
	}
	if (request_validation_expects_reply(&message))
		return admit_request(exchange, text, &message, out);

	session_record_message(exchange->session, "client", message.method, text);
	if (span_equals_string(message.method, "notifications/cancelled") &&
	    !handle_cancellation(exchange->session, &message)) {
		exchange->http_status = 202;
		return false;
	}
	buffer_append(out, text);
	return true;
}

/* Admits each element of `batch`. If none is refused or modified, `out` is exactly `text`. */
static void
admit_batch(struct exchange *exchange, struct bytes text, struct span batch, struct buffer *out)
{
	struct scanner items = span_iterate(batch);
	bool unchanged = true;

	exchange->is_batch = true;
	for (struct span element; span_next_element(&items, &element);) {
		size_t start = out->len;

		buffer_append_char(out, start == 0 ? '[' : ',');
		if (!admit_message(exchange, element.raw, out))
			out->len = start;
		unchanged = unchanged && out->len > start &&
		            bytes_equal(bytes_skip(buffer_get_bytes(out), start + 1), element.raw);
	}
	if (unchanged) {
		out->len = 0;
		buffer_append(out, text);
	} else if (out->len > 0) {
		buffer_append_char(out, ']');
	}
}

static void
end_unsent_exchange(struct exchange *exchange)
{
	if (!exchange->http_status)
		exchange->http_status = 400;
	exchange_try_complete(exchange, true);
}

void
relay_handle_client_message(struct exchange *exchange, struct bytes text)
{
	static const struct rpc_error invalid_batch_error = {
	    RPC_INVALID_REQUEST, "invalid_batch", "a batch must contain from 1 to 4096 messages"};
	[[gnu::cleanup(buffer_free)]] struct buffer copy = {}, out = {};
	struct span batch = NO_SPAN;

	if (exchange->session->proxy->server_ops->is_stdio)
		text = relay_make_single_line(text, &copy);
	if (relay_get_batch_size(text, &batch) > 0)
		admit_batch(exchange, text, batch, &out);
	else if (batch.type == SPAN_ARRAY && span_parse(text, &batch, nullptr))
		refuse_message(exchange, text, &(struct message){}, &invalid_batch_error);
	else
		admit_message(exchange, text, &out);

	if (out.len > 0)
		relay_send_to_server(exchange, &out);
	else
		end_unsent_exchange(exchange);
}

void
relay_refuse_message(struct exchange *exchange, struct bytes text, const struct rpc_error *error)
{
	struct message message;

	message_read(text, &message);
	const struct rpc_error *validation_error = request_validation_check_message(&message);
	refuse_message(exchange, text, &message, validation_error ? validation_error : error);
	end_unsent_exchange(exchange);
}

void
relay_handle_oversized_client_message(struct exchange *exchange, struct bytes head,
                                      struct bytes tail)
{
	struct message message;

	message_read_truncated(head, tail, &message);
	/* A truncated response may lack `result`, but only a request has a method. */
	if (!span_is_set(message.method))
		message.id = NO_SPAN;
	refuse_message(exchange, NO_BYTES, &message, &too_large_error);
	end_unsent_exchange(exchange);
}
