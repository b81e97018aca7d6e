#include "capture/proxy/client_response.h"

#include "capture/proxy/session_log.h"
#include "capture/transport/event_stream.h"
#include "capture/transport/line_io.h"
#include "formats/base/timestamp.h"
#include "formats/json/number.h"
#include "formats/os/clock.h"

/* Clients and reverse proxies time out on a response that sends no data. */
constexpr int64_t KEEP_ALIVE_INTERVAL_US = 15 * SECOND_US;
/* Limit on the events buffered from a stdio server while its session has no open SSE stream. */
constexpr size_t UNROUTED_MAX_BYTES = MIB;
/* A shared server is never paused, so a client with a larger backlog is disconnected. */
constexpr size_t SHARED_BACKLOG_MAX_BYTES = 16 * MIB;

struct client_response {
	struct http_server_request *request;
	struct event *keep_alive_timer;
	struct {
		struct buffer *items;
		size_t count, capacity;
	} replies; /* buffered until JSON or SSE is chosen */
	char *content_type;
	bool accepts_events, is_streaming;
};

void
client_response_reject(struct http_server_request *request, int status, const char *reason,
                       const char *message)
{
	[[gnu::cleanup(buffer_free)]] struct buffer body = {};

	rpc_error_write(&body, NO_BYTES, &(struct rpc_error){RPC_INVALID_REQUEST, reason, message});
	http_send_response(request, status, "application/json", buffer_get_bytes(&body));
}

static void
set_congested(struct exchange *exchange, bool congested)
{
	struct session *session = exchange->session;

	if (exchange->is_congested == congested)
		return;
	exchange->is_congested = congested;
	session->congested_stream_count =
	    congested ? session->congested_stream_count + 1 : session->congested_stream_count - 1;
	session->proxy->server_ops->update_backpressure(session, exchange);
}

static void
clear_replies(struct client_response *response)
{
	for (size_t i = 0; i < response->replies.count; i++)
		buffer_free(&response->replies.items[i]);
	response->replies.count = 0;
}

/* Frees exchange->response, whose HTTP request has ended. The caller unrefs `exchange`. */
static void
detach_response(struct exchange *exchange)
{
	struct client_response *response = exchange->response;
	struct session *session = exchange->session;

	exchange->response = nullptr;
	set_congested(exchange, false);
	if (--session->attached_client_count == 0) {
		session->idle_since_us = timestamp_get_monotonic();
		if (session->idle_timer)
			loop_schedule_after(session->idle_timer,
			                    session->proxy->options->idle_timeout_us);
	}
	clear_replies(response);
	loop_free_event(&response->keep_alive_timer);
	free(response->replies.items);
	free(response->content_type);
	free(response);
}

static void
on_disconnect(void *context)
{
	struct exchange *exchange = context;

	http_abort_request(exchange->response->request);
	detach_response(exchange);
	exchange->session->proxy->server_ops->on_client_disconnect(exchange);
	exchange_unref(exchange);
}

static void
on_drain(void *exchange)
{
	set_congested(exchange, false);
}

static void
write_events(struct exchange *exchange, struct bytes events)
{
	struct http_server_request *request = exchange->response->request;

	http_stream_write(request, events);
	if (http_stream_get_backlog(request) > BACKLOG_HIGH_BYTES)
		set_congested(exchange, true);
}

static void
write_message(struct exchange *exchange, const struct buffer *text)
{
	[[gnu::cleanup(buffer_free)]] struct buffer event = {};

	stream_event_write(&event, NO_BYTES, buffer_get_bytes(text));
	write_events(exchange, buffer_get_bytes(&event));
}

/* For a stdio server, the proxy assigns the session ids. */
static void
add_session_header(struct exchange *exchange)
{
	struct session *session = exchange->session;

	if (session->proxy->server_ops->is_stdio && session->is_registered)
		http_add_response_header(exchange->response->request, "Mcp-Session-Id",
		                         session->id);
}

static void
start_stream(struct exchange *exchange)
{
	struct client_response *response = exchange->response;
	struct session *session = exchange->session;

	if (response->is_streaming)
		return;
	response->is_streaming = true;
	add_session_header(exchange);
	if (session->proxy->server_ops->is_stdio) {
		http_add_response_header(response->request, "Cache-Control", "no-cache");
		http_add_response_header(response->request, "X-Accel-Buffering", "no");
	}
	http_stream_start(response->request, 200, "text/event-stream");
	write_events(exchange, buffer_get_bytes(&session->unrouted_events));
	buffer_free(&session->unrouted_events);
	for (size_t i = 0; i < response->replies.count; i++)
		write_message(exchange, &response->replies.items[i]);
	clear_replies(response);
}

static void
on_keep_alive(evutil_socket_t, short, void *context)
{
	struct exchange *exchange = context;

	start_stream(exchange);
	if (!exchange->is_congested)
		write_events(exchange, BYTES(": waiting\n\n"));
}

/* Returns the HTTP status for `reply`. From MCP 2026-07-28, some error codes have their own. */
static int
get_error_status(struct bytes reply)
{
	struct message message;
	int64_t code_value = 0;

	message_read(reply, &message);
	struct span code = span_get_member(message.error, "code");
	if (code.type != SPAN_NUMBER || !number_to_integer(code.raw, &code_value))
		return 200;
	if (code_value == RPC_METHOD_NOT_FOUND)
		return 404;
	return code_value <= RPC_HEADER_MISMATCH && code_value >= RPC_UNSUPPORTED_VERSION ? 400
	                                                                                  : 200;
}

static int
get_response_status(const struct exchange *exchange, struct bytes body)
{
	/* The server accepted part of the batch, but the client must read the refusals. */
	if (exchange->http_status == 202 && exchange->is_batch && body.len > 0)
		return 200;
	if (exchange->http_status)
		return (int)exchange->http_status;
	if (body.len == 0)
		return 202;
	return exchange->is_stateless && exchange->session->proxy->server_ops->is_stdio &&
	               bytes_contains(body, BYTES("\"error\""))
	           ? get_error_status(body)
	           : 200;
}

/* Appends the buffered errors and replies of `response` to `out` as one JSON array. */
static void
join_replies(struct buffer *out, const struct client_response *response)
{
	for (size_t i = 0; i < response->replies.count; i++) {
		struct bytes reply = bytes_trim(buffer_get_bytes(&response->replies.items[i]));
		bool is_array = reply.len >= 2 && reply.ptr[0] == '[';

		buffer_append_char(out, i == 0 ? '[' : ',');
		buffer_append(out, is_array ? (struct bytes){reply.ptr + 1, reply.len - 2} : reply);
	}
	buffer_append_char(out, ']');
}

static void
send_buffered_response(struct exchange *exchange)
{
	struct client_response *response = exchange->response;
	[[gnu::cleanup(buffer_free)]] struct buffer joined = {};
	struct bytes body =
	    response->replies.count ? buffer_get_bytes(response->replies.items) : BYTES("");
	bool has_rpc_replies = exchange->request_count > 0 && strcmp(exchange->method, "POST") == 0;

	if (response->replies.count > 1 || (exchange->is_batch && body.len > 0 &&
	                                    body.ptr[0] == '{' && exchange->http_status < 400)) {
		join_replies(&joined, response);
		body = buffer_get_bytes(&joined);
	}
	/* With the server's media type or charset, a client could decode a reply differently. */
	bool keeps_type =
	    response->content_type && exchange->http_status >= 400 && !has_rpc_replies;
	const char *type = keeps_type ? response->content_type
	                   : body.len ? "application/json"
	                              : nullptr;

	add_session_header(exchange);
	http_send_response(response->request, get_response_status(exchange, body), type, body);
}

static void
end_response(struct exchange *exchange)
{
	struct client_response *response = exchange->response;

	/* A cancelled request has no reply, and only an SSE stream can end without one. */
	if (exchange->request_count > 0 && response->replies.count == 0 && !exchange->http_status &&
	    response->accepts_events)
		start_stream(exchange);
	if (response->is_streaming)
		http_stream_end(response->request);
	else
		send_buffered_response(exchange);
	detach_response(exchange);
	exchange_unref(exchange);
}

void
client_response_attach(struct exchange *exchange, struct http_server_request *request)
{
	static const struct http_server_request_events events = {on_disconnect, on_drain};
	struct session *session = exchange->session;
	struct client_response *response = memory_calloc(sizeof(*response));
	const char *accept = http_get_header(request, "Accept");

	exchange_ref(exchange);
	session->attached_client_count++;
	if (exchange->response)
		end_response(exchange);
	exchange->response = response;
	exchange->http_status = 0;
	response->request = request;
	response->accepts_events = !accept || http_list_contains(accept, "text/event-stream") ||
	                           http_list_contains(accept, "*/*");
	if (session->proxy->server_ops->is_stdio && response->accepts_events) {
		response->keep_alive_timer = loop_create_event(session->proxy->base, -1, EV_PERSIST,
		                                               on_keep_alive, exchange);
		loop_schedule_after(response->keep_alive_timer, KEEP_ALIVE_INTERVAL_US);
	}
	http_set_callbacks(request, &events, exchange);
}

/*
 * Returns true if the response header `name` is not forwarded: it could make the client bypass the
 * recorder, or it overrides the proxy's Content-Type or CORS policy.
 */
static bool
is_filtered_header(const char *name)
{
	static const char *const names[] = {"Location", "Content-Location", "Alt-Svc", "Refresh",
	                                    "Content-Type"};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcasecmp(name, names[i]) == 0)
			return true;
	return strncasecmp(name, "Access-Control-", strlen("Access-Control-")) == 0;
}

void
client_response_copy_head(struct exchange *exchange, unsigned status,
                          const struct evkeyvalq *headers)
{
	struct client_response *response = exchange->response;
	const char *type = evhttp_find_header(headers, "Content-Type");
	const struct evkeyval *header;

	if (!response)
		return;
	exchange->http_status = status >= 300 && status < 400 ? 502 : status;
	free(response->content_type);
	response->content_type = type ? memory_copy_string(bytes_from_string(type)) : nullptr;
	TAILQ_FOREACH (header, headers, next)
		if (!http_header_is_hop_by_hop(headers, header->key) &&
		    !is_filtered_header(header->key) &&
		    !session_refuse_private_key(exchange->session,
		                                bytes_from_string(header->value)))
			http_add_response_header(response->request, header->key, header->value);
}

bool
client_response_accepts_events(const struct exchange *exchange)
{
	return exchange->response && exchange->response->accepts_events;
}

static bool
exceeds_shared_backlog(const struct exchange *exchange)
{
	return exchange->session->is_shared && exchange->session->proxy->server_ops->is_stdio &&
	       http_stream_get_backlog(exchange->response->request) > SHARED_BACKLOG_MAX_BYTES;
}

void
client_response_deliver(struct session *session, struct exchange *exchange,
                        enum output_type output_type, struct buffer *text)
{
	struct client_response *response = exchange ? exchange->response : nullptr;

	if (!response) {
		if (output_type == OUTPUT_SERVER_INITIATED && !exchange && !session->is_shared &&
		    session->unrouted_events.len + text->len <= UNROUTED_MAX_BYTES)
			stream_event_write(&session->unrouted_events, NO_BYTES,
			                   buffer_get_bytes(text));
	} else if (output_type == OUTPUT_END) {
		end_response(exchange);
	} else if (output_type == OUTPUT_SERVER_INITIATED && exceeds_shared_backlog(exchange)) {
		on_disconnect(exchange);
	} else if (!response->is_streaming &&
	           (output_type == OUTPUT_REPLY ||
	            (output_type == OUTPUT_SERVER_INITIATED && exchange->http_status))) {
		*LIST_APPEND(&response->replies) = *text;
		*text = (struct buffer){};
	} else if (output_type != OUTPUT_SERVER_INITIATED || response->accepts_events) {
		start_stream(exchange);
		if (output_type == OUTPUT_RAW_EVENT)
			write_events(exchange, buffer_get_bytes(text));
		else if (output_type != OUTPUT_STREAM_START)
			write_message(exchange, text);
	}
}
