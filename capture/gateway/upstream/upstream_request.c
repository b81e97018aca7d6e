#include "capture/gateway/upstream/upstream_request.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/upstream/upstream_http.h"
#include "capture/transport/child.h"
#include "capture/transport/loop.h"
#include "formats/json/number.h"
#include "formats/mcp/jsonrpc_writer.h"
#include "formats/mcp/message_util.h"
#include "formats/os/clock.h"

static constexpr int64_t ONE_WAY_TIMEOUT_US = 10 * SECOND_US;
/* Limits the HTTP connections that a flood of server requests can open for responses. */
static constexpr int ONE_WAY_MESSAGES_MAX = 64;
/* Limits the disk space used by one session's messages that belong to no call. */
static constexpr int UNMATCHED_RECORDED_MAX = 1000;
/* If a stream ends within this time after its reply, its HTTP connection can be reused. */
static constexpr int64_t DRAIN_TIMEOUT_US = SECOND_US;
static constexpr int64_t ABANDONED_CALL_TTL_US = 600 * SECOND_US;
static constexpr uint64_t MULTIPLE_CLIENTS = UINT64_MAX;
/* No more is queued for a child process that has stopped reading. */
static constexpr size_t BACKLOG_MAX_BYTES = 64 * MIB;

static void
free_request(struct upstream_request *request)
{
	struct upstream_session *session = request->session;

	TAILQ_REMOVE(&session->requests, request, link);
	session->one_way_count -= request->is_one_way;
	upstream_session_unref(session);
	mcp_request_free(request->mcp_request);
	buffer_free(&request->queued_message);
	loop_free_event(&request->resume_timer);
	event_free(request->timer);
	json_decref(request->credential);
	buffer_free(&request->body);
	free(request);
}

/* Freeing is deferred to the event loop, because the request's stream may be being parsed. */
void
upstream_request_cancel(struct upstream_request *request)
{
	if (!request)
		return;
	if (request->session->listener == request)
		request->session->listener = nullptr;
	if (request->mcp_request)
		mcp_request_cancel(request->mcp_request);
	buffer_free(&request->queued_message);
	request->events = nullptr;
	request->is_finished = true;
	loop_free_event(&request->resume_timer);
	loop_schedule_now(request->timer);
}

static void
finish_request(struct upstream_request *request, struct upstream_response *response)
{
	const struct upstream_request_events *events = request->events;
	bool is_in_flight = request->mcp_request && request->mcp_request->http;

	response->id = request->id;
	if (events && is_in_flight && response->result.reply.ptr) {
		request->events = nullptr;
		loop_schedule_after(request->timer, DRAIN_TIMEOUT_US);
	} else {
		upstream_request_cancel(request);
	}
	if (events)
		events->on_done(request->context, response);
}

bool
upstream_request_was_sent(const struct upstream_request *request)
{
	return !request->start_error && request->queued_message.len == 0 &&
	       (!request->mcp_request || mcp_request_was_sent(request->mcp_request));
}

/* Sends `message`, a notification or a response, and ignores the result. */
static void
send_one_way_message(struct upstream_session *session, struct bytes message)
{
	struct upstream_request_options options = {.message = message,
	                                           .timeout_us = ONE_WAY_TIMEOUT_US};

	if (session->one_way_count >= ONE_WAY_MESSAGES_MAX && !session->child)
		return;
	upstream_request_start(session, &options)->is_one_way = true;
	session->one_way_count++;
}

static void
abandon_call(struct upstream_request *request, const char *detail)
{
	struct upstream_session *session = request->session;
	int64_t now = timestamp_get_monotonic();
	bool has_other_client =
	    now < session->abandoned_until_us && session->abandoned_client_id != request->client_id;
	[[gnu::cleanup(buffer_free)]] struct buffer notification = {};

	session->abandoned_client_id = has_other_client ? MULTIPLE_CLIENTS : request->client_id;
	session->abandoned_until_us = now + ABANDONED_CALL_TTL_US;
	/* From 2026-07-28 on, closing the HTTP response cancels the call. */
	if (session->revision >= REVISION_2026_07_28 && !session->child)
		return;
	jsonrpc_write_request_head(&notification, 0, "notifications/cancelled");
	json_write_value(&notification, "requestId", json_integer((json_int_t)request->id));
	json_write_string(&notification, "reason", bytes_from_string(detail));
	buffer_append_string(&notification, "}}");
	send_one_way_message(session, buffer_get_bytes(&notification));
}

static void
finish_without_reply(struct upstream_request *request, enum no_reply_reason reason,
                     const char *detail)
{
	finish_request(request, &(struct upstream_response){.result.no_reply_reason =
	                                                        upstream_request_was_sent(request)
	                                                            ? reason
	                                                            : NO_REPLY_NOT_SENT,
	                                                    .detail = detail});
}

void
upstream_request_abort(struct upstream_request *request, enum no_reply_reason reason,
                       const char *detail)
{
	if (request->client_id && request->events && upstream_request_was_sent(request))
		abandon_call(request, detail);
	finish_without_reply(request, reason, detail);
}

static void
on_timer(evutil_socket_t, short, void *context)
{
	struct upstream_request *request = context;

	if (request->is_finished)
		free_request(request);
	else if (request->start_error)
		finish_without_reply(request, NO_REPLY_NOT_SENT, request->start_error);
	else if (request->id == 0 && connection_is_command(request->session->connection))
		finish_request(request, &(struct upstream_response){.result.reply = BYTES("")});
	else
		upstream_request_abort(request, NO_REPLY_TIMEOUT, "the request timed out");
}

static struct upstream_request *
create_request(struct upstream_session *session)
{
	static const struct upstream_http_events http_events = {
	    .on_message = upstream_handle_message,
	    .on_done = finish_request,
	    .on_interrupted = upstream_request_abort,
	    .on_session_expired = upstream_session_drain,
	};
	struct upstream_request *request = memory_calloc(sizeof(*request));

	request->session = session;
	request->http_events = &http_events;
	if (!connection_is_command(session->connection))
		request->mcp_request = mcp_request_new();
	request->timer =
	    loop_create_event(session->connection->gateway->base, -1, 0, on_timer, request);
	TAILQ_INSERT_TAIL(&session->requests, request, link);
	upstream_session_ref(session);
	return request;
}

struct upstream_request *
upstream_request_start(struct upstream_session *session,
                       const struct upstream_request_options *options)
{
	struct upstream_request *request = create_request(session);
	bool is_command = connection_is_command(session->connection);

	request->id = options->id;
	request->client_id = options->client_id;
	request->events = options->events;
	request->context = options->context;
	if (options->redirect_url.ptr)
		request->mcp_request->redirect_url = memory_copy_string(options->redirect_url);
	if (session->connection->is_revoked || session->connection->gateway->is_stopping)
		request->start_error = "the upstream session was closed";
	else if (session->has_stale_credential)
		request->start_error = "the credential was changed";
	else if (!credentials_check_manager(session->connection, session->user_id,
	                                    &(struct api_error){}))
		request->start_error = "the connection's manager is disabled";
	else if (!is_command)
		upstream_http_post(request, options->message, options->descriptor);
	else if (request->client_id && session->child && child_get_backlog(session->child) > 0)
		buffer_append(&request->queued_message, options->message);
	else if (!session->child || child_get_backlog(session->child) > BACKLOG_MAX_BYTES ||
	         !child_send_line(session->child, options->message))
		request->start_error = "the server process is not reading its standard input";
	if (request->start_error || (is_command && request->id == 0))
		loop_schedule_now(request->timer);
	else
		loop_schedule_after(request->timer, options->timeout_us);
	return request;
}

/* Calls are written one at a time, because a call in the stdin backlog cannot be cancelled. */
void
upstream_requests_send_queued(void *context)
{
	struct upstream_session *session = context;
	struct upstream_request *request;

	TAILQ_FOREACH (request, &session->requests, link) {
		if (request->queued_message.len == 0 || child_get_backlog(session->child) > 0)
			continue;
		if (child_send_line(session->child, buffer_get_bytes(&request->queued_message)))
			buffer_free(&request->queued_message);
		else
			finish_without_reply(
			    request, NO_REPLY_NOT_SENT,
			    "the server process is not reading its standard input");
	}
}

void
upstream_normalize_message(const struct upstream_session *session, struct buffer *message)
{
	if (connection_is_command(session->connection))
		message_replace_newlines(message);
}

void
upstream_record_message(struct upstream_session *session, const json_t *secrets, const char *from,
                        struct span method, struct bytes text)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct record record = {
	    .kind = KIND_MESSAGE,
	    .server = bytes_from_string(session->connection->name),
	    .from = bytes_from_string(from),
	    .method = span_decode_string(method, &arena),
	    .session = bytes_from_string(session->label),
	};

	masking_append_entry(session->connection->gateway, secrets, &record, text);
}

void
upstream_send_response(struct upstream_session *session, const json_t *secrets, struct bytes id,
                       const char *member, struct bytes value)
{
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};

	jsonrpc_write_response(&message, id, member, value);
	upstream_normalize_message(session, &message);
	if (secrets)
		upstream_record_message(session, secrets, "client", NO_SPAN,
		                        buffer_get_bytes(&message));
	send_one_way_message(session, buffer_get_bytes(&message));
}

void
upstream_send_error(struct upstream_session *session, const json_t *secrets, struct bytes id,
                    const char *reason)
{
	[[gnu::cleanup(buffer_free)]] struct buffer error = {};

	jansson_append(&error,
	               json_pack("{s:i, s:s}", "code", RPC_METHOD_NOT_FOUND, "message", reason),
	               JSON_COMPACT);
	upstream_send_response(session, secrets, id, "error", buffer_get_bytes(&error));
}

static struct upstream_request *
find_pending_request(struct upstream_session *session, struct upstream_request *parent_request,
                     struct span id)
{
	struct upstream_request *request;
	int64_t number;

	if (id.type != SPAN_NUMBER || !number_to_integer(id.raw, &number) || number <= 0)
		return nullptr;
	if (parent_request && parent_request->id)
		return parent_request->events && parent_request->id == (uint64_t)number
		           ? parent_request
		           : nullptr;
	TAILQ_FOREACH (request, &session->requests, link)
		if (request->events && request->id == (uint64_t)number)
			return request;
	return nullptr;
}

/*
 * Returns the tool call that a server request belongs to, or nullptr. Outside a call's response
 * stream, that is known only if all active and recently abandoned calls are from one client.
 */
static struct upstream_request *
find_originating_call(struct upstream_session *session, struct upstream_request *parent_request)
{
	struct upstream_request *request, *found = nullptr;

	if (parent_request && parent_request->id)
		return parent_request->events && parent_request->client_id ? parent_request
		                                                           : nullptr;
	TAILQ_FOREACH (request, &session->requests, link) {
		if (!request->events || !request->client_id)
			continue;
		if (found && found->client_id != request->client_id)
			return nullptr;
		found = request;
	}
	return found && (timestamp_get_monotonic() >= session->abandoned_until_us ||
	                 session->abandoned_client_id == found->client_id)
	           ? found
	           : nullptr;
}

/*
 * Records `text` and returns a new array of the secrets to mask in a response. Returns nullptr if
 * neither is to be recorded.
 */
static json_t *
record_unmatched_message(struct upstream_session *session, const struct message *message,
                         struct bytes text)
{
	if (session->is_draining || ++session->unmatched_count > UNMATCHED_RECORDED_MAX)
		return nullptr;
	json_t *secrets = credentials_list_secrets(session->connection, session->user_id);

	upstream_record_message(session, secrets, "server", message->method, text);
	return secrets;
}

static void
handle_server_request(struct upstream_session *session, struct upstream_request *parent_request,
                      const struct message *message, struct bytes text)
{
	const json_t *roots = session->connection->gateway->options->roots;
	struct upstream_request *call = find_originating_call(session, parent_request);
	[[gnu::cleanup(buffer_free)]] struct buffer result = {};

	if (span_equals_string(message->method, "ping")) {
		upstream_send_response(session, nullptr, message->id.raw, "result", BYTES("{}"));
	} else if (call) {
		call->events->on_request(call->context, text);
	} else if (span_equals_string(message->method, "roots/list") && roots) {
		jansson_append(&result, json_deep_copy(roots), JSON_COMPACT);
		upstream_send_response(session, nullptr, message->id.raw, "result",
		                       buffer_get_bytes(&result));
	} else {
		json_auto_t *secrets = record_unmatched_message(session, message, text);

		upstream_send_error(
		    session, secrets, message->id.raw,
		    "the gateway cannot determine which client's call this request belongs to");
	}
}

static void
handle_notification(struct upstream_session *session, struct upstream_request *parent_request,
                    const struct message *message, struct bytes text)
{
	if (!span_equals_string(message->method, "notifications/progress"))
		return;
	struct upstream_request *call = find_pending_request(
	    session, parent_request, span_get_member(message->params, "progressToken"));

	if (call && call->client_id)
		call->events->on_progress(call->context, text);
}

void
upstream_handle_message(struct upstream_session *session, struct upstream_request *parent_request,
                        struct bytes text)
{
	struct message message;

	message_read(text, &message);
	bool has_method = span_is_set(message.method), has_id = span_is_set(message.id);
	struct upstream_request *request =
	    has_method ? nullptr : find_pending_request(session, parent_request, message.id);

	if (!has_method && !has_id && span_is_set(message.error) && parent_request &&
	    parent_request->events)
		request = parent_request;
	if (request)
		finish_request(request, &(struct upstream_response){.result.reply = text,
		                                                    .result.http_status =
		                                                        parent_request ? 200 : 0});
	else if (!has_method || message.parse_error != MESSAGE_OK)
		json_decref(record_unmatched_message(session, &message, text));
	else if (has_id)
		handle_server_request(session, parent_request, &message, text);
	else
		handle_notification(session, parent_request, &message, text);
}

void
upstream_handle_oversized(struct upstream_session *session, struct bytes head, struct bytes tail)
{
	struct message message;

	message_read_truncated(head, tail, &message);
	struct upstream_request *request = span_is_set(message.method)
	                                       ? nullptr
	                                       : find_pending_request(session, nullptr, message.id);
	if (request)
		finish_without_reply(request, NO_REPLY_TOO_LARGE, "the reply is too large");
}

void
upstream_requests_fail(struct upstream_session *session, bool include_calls,
                       enum no_reply_reason reason, const char *detail)
{
	struct upstream_request *request;

	TAILQ_FOREACH (request, &session->requests, link)
		if (!request->is_finished && (include_calls || !request->client_id))
			finish_without_reply(request, reason, detail);
}

void
upstream_requests_free(struct upstream_session *session)
{
	for (struct upstream_request *request = TAILQ_FIRST(&session->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		free_request(request);
	}
}

void
upstream_session_ref(struct upstream_session *session)
{
	session->ref_count++;
}

void
upstream_session_unref(struct upstream_session *session)
{
	if (session && --session->ref_count == 0 && session->is_draining)
		loop_schedule_now(session->wake_event);
}

void
upstream_session_drain(struct upstream_session *session)
{
	session->is_draining = true;
	upstream_request_cancel(session->listener);
	loop_schedule_now(session->wake_event);
}

void
upstream_open_listener(struct upstream_session *session)
{
	if (!session->mcp_session_id || session->listener || session->has_no_stream ||
	    session->is_draining)
		return;
	session->listener = create_request(session);
	upstream_http_open_stream(session->listener);
}

bool
upstream_delete_session(struct upstream_session *session)
{
	if (!session->mcp_session_id || session->is_lost || !upstream_http_is_authorized(session))
		return false;
	struct upstream_request *request = create_request(session);
	upstream_http_delete(request);
	loop_schedule_after(request->timer, MCP_DELETE_TIMEOUT_US);
	session->is_lost = true;
	return true;
}
