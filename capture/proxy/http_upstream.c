#include "capture/proxy/http_upstream.h"

#include "capture/proxy/client_response.h"
#include "capture/proxy/from_server.h"
#include "capture/proxy/http_exchange.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/requests.h"
#include "capture/proxy/session_log.h"
#include "capture/proxy/stdio_http_adapter.h"
#include "capture/proxy/stream_resume.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"

/* Timeout for a client to resume a stream, or for the reply to a disconnected client. */
constexpr int64_t DETACHED_TIMEOUT_US = SECOND_US * 60 * 15;
/* Timeout for a server to end a completed stream, so that the connection can be reused. */
constexpr int64_t LINGER_TIMEOUT_US = SECOND_US;

static void
fail_lost_connection(struct exchange *exchange)
{
	exchange_abort(exchange, NO_REPLY_CONNECTION_LOST,
	               "the server's SSE stream ended before the reply");
}

/* Aborts `exchange` after a timeout, unless a reply arrives or a client resumes its stream. */
static void
wait_for_client(struct exchange *exchange)
{
	http_exchange_set_timer(exchange, DETACHED_TIMEOUT_US, fail_lost_connection);
}

static void
on_event(void *context, const struct stream_event *event)
{
	struct exchange *exchange = exchange_ref(context);
	struct session *session = exchange->session;
	struct bytes raw = session->proxy->client_ops->is_stdio ? NO_BYTES : event->raw;
	struct buffer copy = {};

	stream_resume_track_event(exchange, event);
	if (stream_event_is_message(event)) {
		relay_handle_server_message(session, exchange, event->data, raw);
	} else if (event->data.ptr && bytes_trim(event->data).len > 0) {
		/* Other event types are not forwarded: `endpoint` would bypass the proxy. */
		session_record_message(session, "server", NO_SPAN, event->data);
	} else if (raw.ptr && !session_refuse_private_key(session, raw)) {
		buffer_append(&copy, raw);
		output_queue_add_for_client(session, exchange, OUTPUT_RAW_EVENT, &copy, nullptr);
	}
	exchange_unref(exchange);
}

static void
update_session_id(struct exchange *exchange, const struct http_response *response)
{
	struct session *session = exchange->session;
	const char *id = evhttp_find_header(response->headers, "Mcp-Session-Id");
	bool succeeded = response->status / 100 == 2;

	if (exchange->is_initialize && succeeded && id && !session->is_registered &&
	    !session->is_shared)
		session_set_id(session, id);
	else if (session->is_registered && (response->status == 404 ||
	                                    (succeeded && strcmp(exchange->method, "DELETE") == 0)))
		session_unregister(session);
}

static void
on_head(void *context, const struct http_response *response)
{
	struct exchange *exchange = context;

	exchange->is_sent = true;
	update_session_id(exchange, response);
	if (!exchange->upstream->request->is_streaming)
		return;
	buffer_free(&exchange->upstream->body);
	client_response_copy_head(exchange, response->status, response->headers);
	output_queue_add_marker(exchange, OUTPUT_STREAM_START);
	/* The notification was accepted, so a handshake need not wait for the stream to end. */
	if (exchange->request_count == 0 && strcmp(exchange->method, "POST") == 0)
		exchange_try_complete(exchange, false);
}

static void
handle_transport_error(struct exchange *exchange, const struct http_response *response)
{
	bool is_unsent = response->result == HTTP_RESULT_NOT_SENT;
	AUTO_FREE char *detail =
	    memory_printf("%s %s: %s", is_unsent ? "cannot reach" : "lost the connection to",
	                  exchange->session->proxy->options->url.origin, response->detail);

	if (!exchange->is_completed && strcmp(exchange->method, "POST") == 0)
		log_error("%s", detail);
	if (response->result == HTTP_RESULT_TOO_LARGE)
		exchange_abort(exchange, NO_REPLY_TOO_LARGE, "the reply is larger than 64 MiB");
	else
		exchange_abort(exchange,
		               exchange->is_sent ? NO_REPLY_CONNECTION_LOST : NO_REPLY_NOT_SENT,
		               detail);
}

static void
resume_stream(struct exchange *exchange)
{
	exchange->method = "GET";
	stdio_http_adapter_set_headers(exchange);
	http_upstream_start_request(exchange);
}

/* Returns true if `exchange` stays open for the proxy or its client to resume its stream. */
static bool
schedule_resume(struct exchange *exchange, const struct http_response *response)
{
	struct mcp_request *request = exchange->upstream->request;
	bool is_standalone = strcmp(exchange->method, "GET") == 0 && exchange->request_count == 0;
	bool is_resumable = !TAILQ_EMPTY(&exchange->pending_requests) && request->last_event_id &&
	                    !exchange->is_stateless && response->result != HTTP_RESULT_TOO_LARGE;

	if (!exchange->session->adapter) {
		if (is_resumable)
			wait_for_client(exchange);
		return is_resumable;
	}
	if (!is_resumable && !is_standalone)
		return false;
	int64_t delay_us = mcp_request_prepare_resume(request, response, is_standalone);

	if (delay_us > 0)
		http_exchange_set_timer(exchange, delay_us, resume_stream);
	return delay_us > 0;
}

/* Relays `response`, which is not retried, and then resumes or completes `exchange`. */
static void
finish_request(struct exchange *exchange, const struct http_response *response)
{
	bool is_complete = response->result == HTTP_RESULT_COMPLETE;

	if (is_complete && !exchange->upstream->request->is_streaming) {
		client_response_copy_head(exchange, response->status, response->headers);
		/* The response to a resume attempt is not the call's reply. */
		if (strcmp(exchange->method, "POST") == 0 ||
		    (exchange->request_count == 0 && exchange->response))
			relay_handle_http_response(exchange, response->status, response->body);
	}
	if (schedule_resume(exchange, response)) {
		if (!is_complete && !exchange->http_status)
			exchange->http_status = 502;
	} else {
		if (!is_complete)
			handle_transport_error(exchange, response);
		else if (!TAILQ_EMPTY(&exchange->pending_requests))
			fail_lost_connection(exchange);
		exchange_try_complete(exchange, false);
	}
	output_queue_add_marker(exchange, OUTPUT_END);
}

static void
resend_request(struct exchange *exchange, unsigned status, struct bytes body)
{
	if (strcmp(exchange->method, "POST") == 0)
		relay_resend_message(exchange, status, body,
		                     buffer_get_bytes(&exchange->upstream->body));
	else
		http_upstream_start_request(exchange);
}

static void
on_token_refreshed(void *context, bool refreshed)
{
	struct exchange *exchange = context;
	struct proxy_upstream *upstream = exchange->upstream;
	HTTP_HEADERS(no_headers);
	struct http_response response = {.status = 401,
	                                 .headers = &no_headers,
	                                 .body = buffer_get_bytes(&upstream->unauthorized_body)};
	/* During the refresh, the exchange may have timed out or been resumed by its client. */
	bool is_pending = !exchange->is_completed && !upstream->request->http;

	exchange->session->proxy->shutdown_wait_count--;
	if (is_pending && refreshed)
		resend_request(exchange, response.status, response.body);
	else if (is_pending)
		finish_request(exchange, &response);
	exchange_unref(exchange);
}

static bool
refresh_token(struct exchange *exchange, struct bytes body)
{
	struct proxy *proxy = exchange->session->proxy;
	const struct proxy_authorizer *authorizer = proxy->options->authorizer;
	struct proxy_upstream *upstream = exchange->upstream;

	if (!authorizer || upstream->has_refreshed_token ||
	    !authorizer->refresh_token(authorizer->context, upstream->authorization,
	                               on_token_refreshed, exchange))
		return false;
	upstream->has_refreshed_token = true;
	buffer_append(&upstream->unauthorized_body, body);
	exchange_ref(exchange);
	proxy->shutdown_wait_count++;
	return true;
}

/* Returns true if `response` starts a retry of `exchange`, which is recorded as a new call. */
static bool
start_retry(struct exchange *exchange, const struct http_response *response)
{
	struct proxy_upstream *upstream = exchange->upstream;
	struct message message;

	if (response->result != HTTP_RESULT_COMPLETE || response->status < 300 ||
	    exchange->is_completed)
		return false;
	message_read(response->body, &message);
	if (span_is_set(message.result))
		return false;
	if (response->status == 401)
		return refresh_token(exchange, response->body);
	if (response->status == 404) {
		if (upstream->has_renewed_session || upstream->request->redirect_count > 0)
			return false;
		if (!stdio_http_adapter_renew_session(exchange))
			return false;
		upstream->has_renewed_session = true;
	} else if (!http_exchange_accept_redirect(exchange, response)) {
		return false;
	}
	resend_request(exchange, response->status, response->body);
	return true;
}

static void
on_done(void *context, const struct http_response *response)
{
	struct exchange *exchange = context;

	exchange->is_sent = mcp_request_was_sent(exchange->upstream->request);
	http_exchange_clear_timer(exchange);
	if (!start_retry(exchange, response))
		finish_request(exchange, response);
	exchange_unref(exchange);
}

static bool
is_paused(const struct exchange *exchange)
{
	return exchange->is_congested ||
	       (exchange->session->adapter && exchange->session->congested_stream_count);
}

void
http_upstream_start_request(struct exchange *exchange)
{
	static const struct mcp_request_events events = {on_head, on_event, on_done};

	/* Assume that bytes were sent until the HTTP client reports otherwise. */
	exchange->is_sent = true;
	http_exchange_send_request(exchange, 0, &events);
	http_request_set_paused(exchange->upstream->request->http, is_paused(exchange));
}

static bool
open_session(struct session *session, struct error *)
{
	if (session->proxy->client_ops->is_stdio)
		stdio_http_adapter_open(session, http_upstream_start_request);
	return true;
}

static void
send_message(struct exchange *exchange, struct buffer *text)
{
	struct proxy_upstream *upstream = http_exchange_get_state(exchange);

	buffer_free(&upstream->body);
	upstream->body = *text;
	*text = (struct buffer){};
	if (exchange->session->adapter)
		stdio_http_adapter_send_exchange(exchange);
	else
		http_upstream_start_request(exchange);
}

static void
on_completed(struct exchange *exchange, bool aborted)
{
	struct proxy_upstream *upstream = http_exchange_get_state(exchange);

	if (aborted || !upstream->request->http) {
		http_exchange_cancel_request(exchange);
		output_queue_add_marker(exchange, OUTPUT_END);
	} else if (!exchange->response) {
		http_exchange_set_timer(exchange, LINGER_TIMEOUT_US, http_exchange_cancel_request);
	}
	if (exchange->session->adapter)
		stdio_http_adapter_on_completed(exchange);
}

/*
 * Before MCP 2026-07-28 a disconnect cancels nothing, so the reply is still awaited and recorded.
 */
static void
on_client_disconnect(struct exchange *exchange)
{
	if (exchange->is_stateless)
		exchange_abort(exchange, NO_REPLY_CANCELLED, "the client disconnected");
	if (exchange->request_count == 0 && strcmp(exchange->method, "GET") == 0)
		http_exchange_cancel_request(exchange);
	else if (!exchange->is_completed)
		wait_for_client(exchange);
	else if (http_exchange_get_state(exchange)->request->http)
		http_exchange_set_timer(exchange, LINGER_TIMEOUT_US, http_exchange_cancel_request);
}

static void
update_stream_pause(struct exchange *exchange)
{
	if (exchange->upstream && exchange->upstream->request->http)
		http_request_set_paused(exchange->upstream->request->http, is_paused(exchange));
}

static void
update_backpressure(struct session *session, struct exchange *exchange)
{
	if (exchange) {
		update_stream_pause(exchange);
		return;
	}
	TAILQ_FOREACH (exchange, &session->exchanges, link)
		update_stream_pause(exchange);
}

static void
finish_session(struct session *session)
{
	proxy_stop(session->proxy, "end_of_input", 0);
}

const struct server_transport_ops http_upstream_ops = {
    .open = open_session,
    .send = send_message,
    .on_completed = on_completed,
    .on_client_disconnect = on_client_disconnect,
    .free_exchange = http_exchange_free_state,
    .update_backpressure = update_backpressure,
    .is_congested = stdio_http_adapter_is_congested,
    .finish = finish_session,
    .stop = stdio_http_adapter_stop,
};
