#include "capture/proxy/http_clients.h"

#include <signal.h>
#include <sodium.h>

#include "capture/mcp_client/mcp_headers.h"
#include "capture/proxy/client_response.h"
#include "capture/proxy/from_client.h"
#include "capture/proxy/http_upstream.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/stream_resume.h"
#include "formats/base/timestamp.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

/* Many clients never end their session. At --max-sessions, one idle for this long is evicted. */
constexpr int64_t EVICTION_IDLE_US = 60 * SECOND_US;
/* Exceeds MESSAGE_MAX_BYTES, so that an oversized message is read and its refusal is recorded. */
constexpr size_t BODY_MAX_BYTES = MESSAGE_MAX_BYTES + 32 * MIB;

static bool
has_client_token(const struct proxy *proxy, const struct http_server_request *request)
{
	struct digest expected = digest_compute(bytes_from_string(proxy->options->client_token));
	struct bytes token = http_get_bearer_token(request);
	struct digest actual = digest_compute(token.ptr ? token : BYTES(""));

	return sodium_memcmp(expected.hex, actual.hex, sizeof(expected.hex)) == 0;
}

/*
 * With another charset or content encoding, the server would decode other text than was recorded.
 */
static bool
is_plain_json(const struct http_server_request *request)
{
	const char *type = http_get_header(request, "Content-Type");
	const char *encoding = http_get_header(request, "Content-Encoding");

	for (struct bytes rest = bytes_from_string(type), part; bytes_split(&rest, ';', &part);) {
		part = bytes_trim(part);
		if (part.len > strlen("charset") &&
		    strncasecmp(part.ptr, "charset", strlen("charset")) == 0 &&
		    !bytes_ends_with_nocase(part, "=utf-8") &&
		    !bytes_ends_with_nocase(part, "=\"utf-8\"") &&
		    !bytes_ends_with_nocase(part, "=utf8"))
			return false;
	}
	return http_media_type_is(type, "application/json") &&
	       (!encoding || strcasecmp(encoding, "identity") == 0);
}

static void
on_idle_timeout(evutil_socket_t, short, void *context)
{
	struct session *session = context;

	if (session->attached_client_count == 0)
		session->proxy->server_ops->finish(session);
}

static bool
reserve_session_slot(struct proxy *proxy)
{
	bool has_processes = proxy->server_ops->is_stdio;
	struct session **oldest = map_get_first(&proxy->sessions_by_id);

	if ((has_processes ? proxy->shutdown_wait_count : proxy->sessions_by_id.count) <
	    proxy->options->max_sessions)
		return true;
	/* An HTTP server stores its own sessions; only the proxy's metadata is lost. */
	if (!has_processes) {
		session_unregister(*oldest);
		return true;
	}
	for (; oldest; oldest = map_get_next(oldest)) {
		struct session *session = *oldest;

		if (session->attached_client_count == 0 && session->active_exchange_count == 0 &&
		    session->tasks.count == 0 &&
		    timestamp_get_monotonic() - session->idle_since_us > EVICTION_IDLE_US) {
			proxy->server_ops->stop(session, SIGTERM);
			session_unregister(session);
			return true;
		}
	}
	return false;
}

/*
 * Returns a new session, which the caller unrefs, or nullptr after responding to `request` with an
 * error.
 */
static struct session *
open_session(struct proxy *proxy, struct http_server_request *request, bool is_shared)
{
	struct error err;

	if (!reserve_session_slot(proxy)) {
		http_add_response_header(request, "Retry-After", "5");
		client_response_reject(request, 503, "too_many_sessions",
		                       "too many sessions are open; see --max-sessions");
		return nullptr;
	}
	struct session *session = session_new(proxy, is_shared);
	if (!proxy->server_ops->open(session, &err)) {
		log_error("%s", err.message);
		client_response_reject(request, 502, "not_sent", "the server cannot be started");
		session_unref(session);
		return nullptr;
	}
	if (proxy->server_ops->is_stdio)
		session->idle_timer =
		    loop_create_event(proxy->base, -1, 0, on_idle_timeout, session);
	return session;
}

static struct session *
get_session_by_id(struct proxy *proxy, struct http_server_request *request, const char *id)
{
	struct session *session = session_find(proxy, id);

	if (session) {
		session->ref_count++;
		return session;
	}
	if (proxy->server_ops->is_stdio) {
		client_response_reject(request, 404, "no_such_session",
		                       "Mcp-Session-Id is unknown, or its session has ended");
		return nullptr;
	}
	session = open_session(proxy, request, false);
	if (session)
		session_set_id(session, id);
	return session;
}

/* Records the refusal of `request` without starting a server process. */
static void
refuse_sessionless_request(struct proxy *proxy, struct http_server_request *request)
{
	struct session *session = session_new(proxy, true);
	struct exchange *exchange = exchange_new(session);

	client_response_attach(exchange, request);
	relay_refuse_message(
	    exchange, http_get_body(request),
	    &(struct rpc_error){RPC_INVALID_REQUEST, "no_session",
	                        "Mcp-Session-Id is missing; send initialize first"});
	exchange_unref(exchange);
	session_unref(session);
}

static struct session *
get_session_without_id(struct proxy *proxy, struct http_server_request *request, bool is_post)
{
	struct message message = {};
	char id[ID_HEX_LEN + 1];

	if (is_post)
		message_read(http_get_body(request), &message);
	if (span_equals_string(message.method, "initialize") && message.parse_error == MESSAGE_OK &&
	    span_is_set(message.id)) {
		struct session *session = open_session(proxy, request, false);

		if (session && proxy->server_ops->is_stdio) {
			store_log_generate_id(id);
			session_set_id(session, id);
		}
		return session;
	}
	if (proxy->server_ops->is_stdio && !span_is_set(mcp_get_request_version(&message))) {
		if (is_post) {
			refuse_sessionless_request(proxy, request);
		} else {
			http_add_response_header(request, "Allow", "POST");
			client_response_reject(request, 405, "no_session",
			                       "GET and DELETE require the Mcp-Session-Id header");
		}
		return nullptr;
	}
	if (!proxy->default_session)
		proxy->default_session = open_session(proxy, request, true);
	if (proxy->default_session)
		proxy->default_session->ref_count++;
	return proxy->default_session;
}

/* GET and DELETE have no message to validate, or to send to a stdio server. */
static void
handle_get_or_delete(struct exchange *exchange, bool is_get)
{
	struct session *session = exchange->session;

	exchange->method = is_get ? "GET" : "DELETE";
	if (!session->proxy->server_ops->is_stdio) {
		http_upstream_start_request(exchange);
	} else if (is_get) {
		exchange_set_long_lived(exchange);
		output_queue_add_marker(exchange, OUTPUT_STREAM_START);
	} else {
		exchange->http_status = 200;
		exchange_try_complete(exchange, false);
		session->proxy->server_ops->finish(session);
	}
}

static void
handle_post(struct exchange *exchange, struct bytes body)
{
	if (body.len <= MESSAGE_MAX_BYTES) {
		relay_handle_client_message(exchange, body);
		return;
	}
	exchange->http_status = 413;
	relay_handle_oversized_client_message(exchange, body, BYTES(""));
}

static void
handle_request(struct session *session, struct http_server_request *request, const char *method)
{
	struct proxy *proxy = session->proxy;
	bool is_get = strcmp(method, "GET") == 0;
	const char *last_event_id = is_get ? http_get_header(request, "Last-Event-ID") : nullptr;
	struct exchange *exchange =
	    last_event_id ? stream_resume_claim_exchange(session, last_event_id) : nullptr;

	if (!exchange) {
		exchange = exchange_new(session);
		exchange->id_scope = proxy->server_ops->is_stdio ? 0 : ++proxy->sequence_number;
	}
	exchange_set_headers(exchange, http_get_headers(request));
	client_response_attach(exchange, request);
	if (strcmp(method, "POST") == 0)
		handle_post(exchange, http_get_body(request));
	else
		handle_get_or_delete(exchange, is_get);
	http_discard_body(request);
	exchange_unref(exchange);
}

/*
 * Adds CORS headers for the Origin of `request`, which the listener has already allowed. Returns
 * true after responding to a preflight request.
 */
static bool
handle_cors(struct http_server_request *request)
{
	const char *origin = http_get_header(request, "Origin");
	const char *requested_headers = http_get_header(request, "Access-Control-Request-Headers");

	if (!origin)
		return false;
	http_add_response_header(request, "Access-Control-Allow-Origin", origin);
	http_add_response_header(request, "Access-Control-Expose-Headers",
	                         "Mcp-Session-Id, WWW-Authenticate");
	http_add_response_header(request, "Vary", "Origin");
	if (strcmp(http_get_method(request), "OPTIONS") != 0)
		return false;
	http_add_response_header(request, "Access-Control-Allow-Methods", "GET, POST, DELETE");
	if (requested_headers)
		http_add_response_header(request, "Access-Control-Allow-Headers",
		                         requested_headers);
	http_send_response(request, 204, nullptr, NO_BYTES);
	return true;
}

/* Returns true if `request` was rejected with an error response. */
static bool
reject_invalid_request(struct proxy *proxy, struct http_server_request *request, const char *method)
{
	bool is_post = strcmp(method, "POST") == 0;

	if (proxy->options->client_token && !has_client_token(proxy, request)) {
		http_add_response_header(request, "WWW-Authenticate",
		                         "Bearer realm=\"ardyn-capture\"");
		client_response_reject(request, 401, "unauthorized",
		                       "the bearer token is missing or invalid");
	} else if (strcmp(http_get_path(request), "/mcp") != 0 &&
	           strcmp(http_get_path(request), "/mcp/") != 0) {
		client_response_reject(request, 404, "not_found", "the MCP endpoint is /mcp");
	} else if (!is_post && strcmp(method, "GET") != 0 && strcmp(method, "DELETE") != 0) {
		http_add_response_header(request, "Allow", "GET, POST, DELETE");
		client_response_reject(request, 405, "bad_method",
		                       "the HTTP method must be GET, POST or DELETE");
	} else if (is_post && !is_plain_json(request)) {
		client_response_reject(
		    request, 415, "bad_media_type",
		    "the body must be application/json in UTF-8, not compressed");
	} else if (proxy->stop_reason) {
		client_response_reject(request, 503, "recorder_stopped", "the proxy is stopping");
	} else {
		return false;
	}
	return true;
}

static void
on_request(void *context, struct http_server_request *request)
{
	struct proxy *proxy = context;
	const char *method = http_get_method(request),
	           *id = http_get_header(request, "Mcp-Session-Id");
	bool is_post = strcmp(method, "POST") == 0;

	if (handle_cors(request) || reject_invalid_request(proxy, request, method))
		return;
	struct session *session = id ? get_session_by_id(proxy, request, id)
	                             : get_session_without_id(proxy, request, is_post);
	if (!session)
		return;
	if (is_post && proxy->server_ops->is_congested(session))
		client_response_reject(request, 503, "server_busy",
		                       "the server is not reading its input");
	else
		handle_request(session, request, method);
	session_unref(session);
}

static bool
start_listener(struct proxy *proxy, struct error *err)
{
	struct http_server_options options = {
	    .listen = proxy->options->listen,
	    .allowlist = proxy->options->allowlist,
	    .max_body_bytes = BODY_MAX_BYTES,
	    .singleton_headers = mcp_singleton_headers,
	    .handle_request = on_request,
	    .reject_request = client_response_reject,
	    .context = proxy,
	};

	proxy->listener = http_server_start(proxy->base, &options, err);
	if (!proxy->listener)
		return false;
	http_server_print_address(proxy->listener);
	return true;
}

static void
update_flow_control(struct session *)
{
	/* Congestion is checked for each HTTP request, so there is no input to pause. */
}

static void
stop_listener(struct proxy *proxy)
{
	if (proxy->listener)
		http_server_stop_listening(proxy->listener);
}

static bool
is_writing(const struct proxy *proxy)
{
	return proxy->listener && http_server_is_writing(proxy->listener);
}

static void
free_listener(struct proxy *proxy)
{
	http_server_free(proxy->listener);
}

const struct client_transport_ops http_client_ops = {
    .start = start_listener,
    .deliver = client_response_deliver,
    .update_flow_control = update_flow_control,
    .stop = stop_listener,
    .is_writing = is_writing,
    .free = free_listener,
};
