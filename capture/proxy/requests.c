#include "capture/proxy/requests.h"

#include "capture/proxy/output_queue.h"
#include "formats/base/timestamp.h"
#include "formats/json/number.h"

constexpr int64_t CANCEL_GRACE_US = 3 * SECOND_US;

struct id_key {
	char text[sizeof(uint64_t) + 1 + NAME_MAX_BYTES];
	size_t len;
};

/*
 * Builds the map key of `id` in *key. Ids that any parser could confuse share a key: JavaScript
 * rounds numbers, and Go replaces lone surrogates.
 */
static struct bytes
make_key(struct id_key *key, uint64_t scope, struct span id)
{
	char *value = key->text + sizeof(scope) + 1;
	int64_t integer;

	memcpy(key->text, &scope, sizeof(scope));
	key->text[sizeof(scope)] = (char)id.type;
	key->len = sizeof(scope) + 1;
	if (id.type == SPAN_NUMBER) {
		/* Adding 0.0 normalizes -0 to 0. */
		double rounded = number_to_integer(id.raw, &integer)
		                     ? (double)integer
		                     : number_to_double(id.raw) + 0.0;

		memcpy(value, &rounded, sizeof(rounded));
		key->len += sizeof(rounded);
	} else if (id.type == SPAN_STRING && id.raw.len <= NAME_MAX_BYTES) {
		key->len += span_unescape(id, value);
	} else if (id.type == SPAN_STRING) {
		/* Escape sequences can make the token of a short id exceed NAME_MAX_BYTES. */
		[[gnu::cleanup(buffer_free)]] struct buffer text = {};

		span_append_decoded(&text, id);
		text.len = text.len < NAME_MAX_BYTES ? text.len : NAME_MAX_BYTES;
		memcpy(value, text.ptr, text.len);
		key->len += text.len;
	}
	return (struct bytes){key->text, key->len};
}

bool
request_id_is_in_use(struct exchange *exchange, struct span id)
{
	struct id_key key;

	return map_find(&exchange->session->requests, make_key(&key, exchange->id_scope, id)) !=
	       nullptr;
}

static enum request_type
get_request_type(struct span method)
{
	static const struct {
		const char *method;
		enum request_type type;
	} types[] = {
	    {"tools/call", REQUEST_TYPE_CALL},          {"initialize", REQUEST_TYPE_INITIALIZE},
	    {"server/discover", REQUEST_TYPE_DISCOVER}, {"tools/list", REQUEST_TYPE_LIST_TOOLS},
	    {"tasks/get", REQUEST_TYPE_TASK_POLL},      {"tasks/cancel", REQUEST_TYPE_TASK_POLL},
	    {"tasks/update", REQUEST_TYPE_TASK_POLL},   {"tasks/result", REQUEST_TYPE_TASK_RESULT},
	};

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (span_equals_string(method, types[i].method))
			return types[i].type;
	return REQUEST_TYPE_OTHER;
}

static void
on_timeout(evutil_socket_t, short, void *request)
{
	request_abort(request, NO_REPLY_TIMEOUT, "the server did not reply before the timeout");
}

static void
start_timer(struct proxy_request *request, int64_t delay_us)
{
	if (!request->timer)
		request->timer = loop_create_event(request->exchange->session->proxy->base, -1, 0,
		                                   on_timeout, request);
	loop_schedule_after(request->timer, delay_us);
}

struct proxy_request *
request_open(struct exchange *exchange, const struct message *message, struct call *call)
{
	struct session *session = exchange->session;
	struct id_key key;
	struct proxy_request *request =
	    map_put(&session->requests, make_key(&key, exchange->id_scope, message->id), nullptr);

	request->exchange = exchange_ref(exchange);
	request->type = get_request_type(message->method);
	request->id = memory_copy_string(message->id.raw);
	request->call = call;
	if (request->type == REQUEST_TYPE_TASK_POLL || request->type == REQUEST_TYPE_TASK_RESULT) {
		struct span task_id = span_get_member(message->params, "taskId");

		if (task_id.type == SPAN_STRING)
			request->task_id = memory_copy_string(task_id.raw);
	}
	if (call && session->proxy->options->timeout_us > 0)
		start_timer(request, session->proxy->options->timeout_us);
	TAILQ_INSERT_TAIL(&exchange->pending_requests, request, link);
	exchange->request_count++;
	return request;
}

struct proxy_request *
request_find(struct session *session, struct exchange *source, struct span id)
{
	struct id_key key;
	struct proxy_request *request =
	    map_find(&session->requests, make_key(&key, source ? source->id_scope : 0, id));

	if (!request || !message_id_equals_token(id, bytes_from_string(request->id)))
		return nullptr;
	return !source || request->exchange == source ? request : nullptr;
}

struct bytes
request_get_client_id(const struct proxy_request *request)
{
	return bytes_from_string(request->client_id ? request->client_id : request->id);
}

static void
finish_call(struct proxy_request *request, const struct call_result *result)
{
	if (request->call)
		call_finish(request->call, result, nullptr);
	request->call = nullptr;
}

/* Frees everything in `request` but its id, which stays reserved in the session. */
static void
abandon_request(struct proxy_request *request)
{
	struct exchange *exchange = request->exchange;

	loop_free_event(&request->timer);
	free(request->client_id);
	free(request->progress_token);
	free(request->task_id);
	if (exchange)
		TAILQ_REMOVE(&exchange->pending_requests, request, link);
	*request = (struct proxy_request){.id = request->id};
	if (exchange)
		exchange_unref(exchange);
}

void
request_close(struct session *session, struct proxy_request *request,
              const struct call_result *result)
{
	finish_call(request, result);
	abandon_request(request);
	free(request->id);
	map_remove(&session->requests, request);
}

static void
send_no_reply_error(struct exchange *exchange, struct bytes id, enum no_reply_reason reason,
                    const char *detail)
{
	AUTO_FREE char *message =
	    memory_printf("%s; %s", detail,
	                  reason == NO_REPLY_NOT_SENT ? "the request was not sent"
	                                              : "the request may have taken effect");

	output_queue_add_error(
	    exchange, id, &(struct rpc_error){RPC_NO_REPLY, no_reply_get_name(reason), message});
}

void
request_abort(struct proxy_request *request, enum no_reply_reason reason, const char *detail)
{
	struct exchange *exchange = exchange_ref(request->exchange);
	struct session *session = exchange->session;
	bool is_cancelled = request->is_cancelled || reason == NO_REPLY_CANCELLED;
	struct call_result result = {.no_reply_reason = !exchange->is_sent ? NO_REPLY_NOT_SENT
	                                                : is_cancelled     ? NO_REPLY_CANCELLED
	                                                                   : reason};
	/*
	 * Over HTTP a late reply has its own exchange, and a shared server's ids are never reused.
	 */
	bool may_reply_late = session->proxy->server_ops->is_stdio && !session->is_shared &&
	                      exchange->is_sent && reason != NO_REPLY_TOO_LARGE;

	exchange->is_aborted |= !exchange->is_sent;
	/* The outcome is appended first, so that the client's error waits until it is durable. */
	finish_call(request, &result);
	if (!is_cancelled)
		send_no_reply_error(exchange, request_get_client_id(request),
		                    result.no_reply_reason, detail);
	if (may_reply_late)
		abandon_request(request);
	else
		request_close(session, request, nullptr);
	exchange_try_complete(exchange, true);
	exchange_unref(exchange);
}

struct proxy_request *
request_find_by_client_id(struct session *session, struct span id)
{
	struct proxy_request *found = nullptr;

	if (session->proxy->client_ops->is_stdio || session->proxy->server_ops->is_stdio) {
		found = request_find(session, nullptr, id);
		return found && found->exchange ? found : nullptr;
	}
	for (struct proxy_request *request = map_get_first(&session->requests); request;
	     request = map_get_next(request)) {
		if (!message_id_equals_token(id, bytes_from_string(request->id)))
			continue;
		if (found)
			return nullptr;
		found = request;
	}
	return found;
}

void
request_cancel(struct proxy_request *request)
{
	if (!request->is_cancelled)
		start_timer(request, CANCEL_GRACE_US);
	request->is_cancelled = true;
}

void
exchange_abort(struct exchange *exchange, enum no_reply_reason reason, const char *detail)
{
	if (exchange->request_count == 0 && !exchange->is_completed && !exchange->http_status &&
	    !exchange->is_long_lived && !exchange->session->proxy->client_ops->is_stdio) {
		exchange->http_status = 502;
		send_no_reply_error(exchange, NO_BYTES, reason, detail);
	}
	for (struct proxy_request *request = TAILQ_FIRST(&exchange->pending_requests), *next;
	     request; request = next) {
		next = TAILQ_NEXT(request, link);
		request_abort(request, reason, detail);
	}
	exchange_try_complete(exchange, true);
}

void
exchange_try_complete(struct exchange *exchange, bool aborted)
{
	if (exchange->is_completed || !TAILQ_EMPTY(&exchange->pending_requests))
		return;
	exchange->is_completed = true;
	exchange->session->proxy->server_ops->on_completed(exchange, aborted);
}
