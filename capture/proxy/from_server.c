#include "capture/proxy/from_server.h"

#include "capture/proxy/from_client.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/routing.h"
#include "capture/proxy/session_log.h"
#include "capture/proxy/session_metadata.h"
#include "capture/proxy/stream_resume.h"
#include "capture/proxy/tasks.h"
#include "formats/mcp/jsonrpc_writer.h"
#include "formats/mcp/message_util.h"

/* The state of handling one message from the server. */
struct server_message_context {
	struct session *session;
	struct exchange *source;
	struct bytes text;
	struct message message;
	unsigned http_status;

	struct buffer out, reply_ids; /* the client's output, and the ids that it answers */
	struct exchange *target;      /* referenced, if set */
	enum output_type output_type;
	bool is_modified;
};

/*
 * Returns true if every JSON parser would read `message` as the same request, notification or
 * reply.
 */
static bool
is_unambiguous(const struct message *message)
{
	return message->parse_error == MESSAGE_OK &&
	       !(span_is_set(message->method) &&
	         (span_is_set(message->result) || span_is_set(message->error)));
}

static void
record_message(struct server_message_context *context)
{
	session_record_message(context->session, "server", context->message.method, context->text);
}

static void
set_target(struct server_message_context *context, struct exchange *target,
           enum output_type output_type)
{
	if (target && !context->target)
		context->target = exchange_ref(target);
	context->output_type = output_type;
}

static void
address_reply(struct server_message_context *context, const struct proxy_request *request)
{
	set_target(context, request->exchange, OUTPUT_REPLY);
	buffer_append(&context->reply_ids, request_get_client_id(request));
	buffer_append_char(&context->reply_ids, '\n');
}

static void
write_error_reply(struct server_message_context *context, const struct proxy_request *request,
                  const char *reason, const char *message)
{
	address_reply(context, request);
	rpc_error_write(&context->out, request_get_client_id(request),
	                &(struct rpc_error){RPC_NO_REPLY, reason, message});
	context->is_modified = true;
}

static enum reply_class
classify_reply(const struct server_message_context *context, const struct proxy_request *request)
{
	return reply_classify(context->text, NO_BYTES, bytes_from_string(request->id));
}

static void
handle_valid_reply(struct server_message_context *context, struct proxy_request *request)
{
	enum reply_class class = request->call ? classify_reply(context, request) : REPLY_MALFORMED;

	address_reply(context, request);
	routing_restore_client_id(&context->out, context->text, &context->message, request);
	if (request->call && class == REPLY_TASK) {
		tasks_track_call(context->session, request->call, context->text, &context->message);
		request->call = nullptr;
	} else if (!request->call && !tasks_handle_reply(context->session, request, context->text,
	                                                 &context->message)) {
		record_message(context);
		session_metadata_update_server(context->session, request->type,
		                               context->message.result);
	}
	if (context->source)
		stream_resume_track_reply(context->source, context->text);
	request_close(context->session, request,
	              &(struct call_result){.reply = context->text,
	                                    .reply_class = &class,
	                                    .http_status = context->http_status});
}

/* Closes `request` with context->text, which responds to it but is not a valid reply. */
static void
close_with_invalid_reply(struct server_message_context *context, struct proxy_request *request)
{
	enum reply_class class = classify_reply(context, request);
	struct call_result result = {
	    .reply = context->text, .reply_class = &class, .http_status = context->http_status};

	/* The client never receives the reply, so the receipt must not claim a result. */
	if (class != REPLY_MALFORMED && class != REPLY_PROTOCOL_ERROR)
		result = (struct call_result){.no_reply_reason = NO_REPLY_AMBIGUOUS,
		                              .http_status = context->http_status};
	if ((!request->call || !result.reply.ptr) && context->text.len > 0)
		record_message(context);
	request_close(context->session, request, &result);
}

static void
handle_reply(struct server_message_context *context)
{
	struct proxy_request *request =
	    request_find(context->session, context->source, context->message.id);

	if (request && request->exchange && is_unambiguous(&context->message)) {
		handle_valid_reply(context, request);
	} else if (request && request->exchange) {
		write_error_reply(context, request, "malformed_reply",
		                  "the server's reply is malformed");
		close_with_invalid_reply(context, request);
	} else {
		record_message(context);
		if (request)
			request_close(context->session, request, nullptr);
		else if (context->source && stream_resume_is_replay(context->source, context->text))
			buffer_append(&context->out, context->text);
	}
}

static void
handle_server_initiated(struct server_message_context *context)
{
	struct exchange *target = context->source;

	if (!tasks_handle_notification(context->session, context->text, &context->message))
		record_message(context);
	if (routing_is_needed(context->session->proxy))
		target = routing_select_exchange(context->session, &context->out, context->text,
		                                 &context->message);
	else
		buffer_append(&context->out, context->text);
	set_target(context, target, OUTPUT_SERVER_INITIATED);
}

/*
 * Writes the client's reply to `request` if the server's response does not match its id. Servers
 * report HTTP-level errors with no id, or with an id that they choose.
 */
static void
write_substitute_reply(struct server_message_context *context, const struct proxy_request *request)
{
	const struct message *message = &context->message;
	bool is_error = is_unambiguous(message) && message->error.type == SPAN_OBJECT &&
	                !span_is_set(message->result) &&
	                span_equals_string(message->jsonrpc, "2.0");
	bool is_failure = context->http_status >= 400;

	if (is_error && is_failure && !context->session->proxy->client_ops->is_stdio &&
	    context->source->request_count == 1) {
		address_reply(context, request);
		buffer_append(&context->out, context->text);
	} else if (is_error && (is_failure || !span_is_set(message->id))) {
		address_reply(context, request);
		context->is_modified = true;
		jsonrpc_write_response(&context->out, request_get_client_id(request), "error",
		                       message->error.raw);
	} else if (context->http_status == 200) {
		write_error_reply(context, request, "malformed_reply",
		                  "the server's reply is malformed");
	} else {
		AUTO_FREE char *text =
		    memory_printf("the server responded with HTTP status %u", context->http_status);

		write_error_reply(context, request, "http_error", text);
		/* A client does not read the body of a 202 response. */
		if (!is_failure && context->source->http_status < 400)
			context->source->http_status = 200;
	}
}

/*
 * Attributes an error without an id to the only request of its stream. Returns false if the message
 * is not such an error.
 */
static bool
handle_error_without_id(struct server_message_context *context)
{
	struct proxy_request *request = context->source && context->source->request_count == 1
	                                    ? TAILQ_FIRST(&context->source->pending_requests)
	                                    : nullptr;

	if (!request || span_is_set(context->message.method) ||
	    !span_is_set(context->message.error))
		return false;
	write_substitute_reply(context, request);
	close_with_invalid_reply(context, request);
	return true;
}

static void
close_with_private_key(struct server_message_context *context, struct proxy_request *request)
{
	if (request->exchange)
		write_error_reply(context, request, no_reply_get_name(NO_REPLY_PRIVATE_KEY),
		                  "the reply contains a private key of the recorder, and is "
		                  "withheld; the request may have taken effect");
	request_close(context->session, request,
	              &(struct call_result){.no_reply_reason = NO_REPLY_PRIVATE_KEY,
	                                    .http_status = context->http_status});
}

/* Responds to a server request that contains a private key, since the client never receives it. */
static void
reject_server_request(struct server_message_context *context)
{
	struct buffer response = {};

	relay_write_private_key_error(context->session, context->message.id, &response);
	if (response.len == 0)
		return;
	struct exchange *exchange = exchange_new(context->session);

	exchange->is_internal = true;
	if (context->source)
		exchange_set_headers(exchange, &context->source->headers);
	relay_send_to_server(exchange, &response);
	exchange_unref(exchange);
}

static void
withhold_message(struct server_message_context *context)
{
	if (span_is_set(context->message.method)) {
		reject_server_request(context);
		return;
	}
	struct proxy_request *request =
	    request_find(context->session, context->source, context->message.id);

	if (request)
		close_with_private_key(context, request);
}

static void
handle_message(struct server_message_context *context, struct bytes text)
{
	const struct message *message = &context->message;

	context->text = text;
	message_read(text, &context->message);
	if (session_refuse_private_key(context->session, text))
		withhold_message(context);
	else if (!span_is_set(message->method) && span_is_set(message->id))
		handle_reply(context);
	else if (handle_error_without_id(context))
		return;
	else if (is_unambiguous(message) &&
	         (span_is_set(message->method) || span_is_set(message->error)))
		handle_server_initiated(context);
	else
		record_message(context);
}

/*
 * Queues context->out for the client, or the raw SSE `event` if it is present and the message is
 * unmodified.
 */
static void
flush_output(struct server_message_context *context, struct bytes event)
{
	struct exchange *target = context->target ? context->target : context->source;

	if (context->out.len > 0 && event.ptr && !context->is_modified) {
		context->out.len = 0;
		buffer_append(&context->out, event);
		context->output_type = OUTPUT_RAW_EVENT;
	}
	if (context->out.len > 0)
		output_queue_add_for_client(context->session, target, context->output_type,
		                            &context->out, &context->reply_ids);
	if (context->target && context->target->request_count > 0)
		exchange_try_complete(context->target, false);
	if (context->target)
		exchange_unref(context->target);
	context->target = nullptr;
	context->is_modified = false;
	buffer_free(&context->out);
	buffer_free(&context->reply_ids);
}

/*
 * Completes and unrefs context->target. A stdio server's batch may reply to several exchanges, and
 * `context` references only one.
 */
static void
release_target(struct server_message_context *context)
{
	if (!context->target || context->source)
		return;
	exchange_try_complete(context->target, false);
	exchange_unref(context->target);
	context->target = nullptr;
}

static void
handle_batch(struct server_message_context *context, struct bytes text, struct span batch)
{
	struct scanner items = span_iterate(batch);

	for (struct span element; span_next_element(&items, &element);) {
		size_t start = context->out.len;

		if (routing_is_needed(context->session->proxy)) {
			handle_message(context, element.raw);
			flush_output(context, NO_BYTES);
			continue;
		}
		buffer_append_char(&context->out, start == 0 ? '[' : ',');
		handle_message(context, element.raw);
		release_target(context);
		if (context->out.len == start + 1) {
			context->out.len = start;
			context->is_modified = true;
		}
	}
	context->output_type = OUTPUT_REPLY;
	if (context->out.len > 0 && context->is_modified) {
		buffer_append_char(&context->out, ']');
	} else if (context->out.len > 0) {
		context->out.len = 0;
		buffer_append(&context->out, text);
	}
}

static struct bytes
normalize_for_transport(const struct proxy *proxy, struct bytes text, struct buffer *copy)
{
	bool uses_stdio = proxy->client_ops->is_stdio || proxy->server_ops->is_stdio;

	return uses_stdio ? relay_make_single_line(text, copy) : text;
}

void
relay_handle_server_message(struct session *session, struct exchange *source, struct bytes text,
                            struct bytes event)
{
	struct server_message_context context = {
	    .session = session, .source = source, .http_status = source ? 200 : 0};
	[[gnu::cleanup(buffer_free)]] struct buffer copy = {};
	struct span batch;

	if (session->has_ended)
		return;
	text = normalize_for_transport(session->proxy, text, &copy);
	if (relay_get_batch_size(text, &batch) > 0)
		handle_batch(&context, text, batch);
	else
		handle_message(&context, text);
	/* The other SSE fields and comments have not been searched for a private key yet. */
	if (event.ptr && context.out.len > 0 && !context.is_modified)
		context.is_modified = session_refuse_private_key(session, event);
	flush_output(&context, event);
}

void
relay_handle_oversized_server_message(struct session *session, struct bytes head, struct bytes tail)
{
	struct message message;

	if (session->has_ended)
		return;
	message_read_truncated(head, tail, &message);
	session_record_message(session, "server", message.method, NO_BYTES);

	struct proxy_request *request =
	    span_is_set(message.method) ? nullptr : request_find(session, nullptr, message.id);
	if (request && request->exchange)
		request_abort(request, NO_REPLY_TOO_LARGE, "the reply is larger than 64 MiB");
	else if (request)
		request_close(session, request, nullptr);
}

static void
handle_response_body(struct server_message_context *context)
{
	struct proxy_request *matched =
	    is_unambiguous(&context->message) && !span_is_set(context->message.method)
	        ? request_find(context->session, context->source, context->message.id)
	        : nullptr;

	if (matched) {
		handle_valid_reply(context, matched);
		flush_output(context, NO_BYTES);
		exchange_abort(context->source, NO_REPLY_CONNECTION_LOST,
		               "the server's response has no reply with this id");
	}
	for (struct proxy_request *request;
	     (request = TAILQ_FIRST(&context->source->pending_requests));) {
		write_substitute_reply(context, request);
		close_with_invalid_reply(context, request);
		flush_output(context, NO_BYTES);
	}
}

void
relay_handle_http_response(struct exchange *exchange, unsigned status, struct bytes body)
{
	struct server_message_context context = {
	    .session = exchange->session, .source = exchange, .http_status = status};
	[[gnu::cleanup(buffer_free)]] struct buffer copy = {};
	struct span batch;
	bool has_pending = !TAILQ_EMPTY(&exchange->pending_requests);

	if (body.len > 0 && status < 300 &&
	    (!has_pending || (exchange->is_batch && relay_get_batch_size(body, &batch) > 0))) {
		relay_handle_server_message(context.session, exchange, body, NO_BYTES);
		if (has_pending)
			exchange_abort(exchange, NO_REPLY_CONNECTION_LOST,
			               "the server's response has no reply with this id");
		return;
	}
	context.text = normalize_for_transport(context.session->proxy, body, &copy);
	message_read(context.text, &context.message);
	if (session_refuse_private_key(context.session, context.text)) {
		while (!TAILQ_EMPTY(&exchange->pending_requests)) {
			close_with_private_key(&context, TAILQ_FIRST(&exchange->pending_requests));
			flush_output(&context, NO_BYTES);
		}
	} else if (has_pending) {
		handle_response_body(&context);
	} else if (body.len > 0) {
		record_message(&context);
		if (status >= 400 && !context.session->proxy->client_ops->is_stdio)
			buffer_append(&context.out, body);
		flush_output(&context, NO_BYTES);
	}
}

void
relay_resend_message(struct exchange *exchange, unsigned status, struct bytes body,
                     struct bytes text)
{
	struct server_message_context context = {
	    .session = exchange->session, .text = body, .http_status = status};

	if (session_refuse_private_key(context.session, body))
		context.text = BYTES("");
	message_read(context.text, &context.message);
	while (!TAILQ_EMPTY(&exchange->pending_requests))
		close_with_invalid_reply(&context, TAILQ_FIRST(&exchange->pending_requests));
	exchange->request_count = 0;
	exchange->is_sent = false;
	relay_handle_client_message(exchange, text);
}
