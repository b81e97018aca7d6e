#include "capture/proxy/stdio_http_adapter.h"

#include "capture/mcp_client/mcp_headers.h"
#include "capture/proxy/from_client.h"
#include "capture/proxy/http_exchange.h"
#include "capture/proxy/session_metadata.h"
#include "formats/mcp/jsonrpc_writer.h"

/* Each exchange uses a connection, and the default RLIMIT_NOFILE is 1,024. */
constexpr size_t CONNECTIONS_MAX = 512;

struct stdio_http_adapter {
	struct buffer initialize_request; /* the client's, replayed for a new session */
	struct exchange *handshake;       /* the handshake message that blocks the queue */
	struct exchange *long_lived_stream;
	struct map queue; /* struct exchange *, referenced, FIFO */
	size_t connection_count;
	void (*on_ready)(struct exchange *exchange);
};

void
stdio_http_adapter_open(struct session *session, void (*on_ready)(struct exchange *))
{
	session->adapter = memory_calloc(sizeof(*session->adapter));
	session->adapter->queue = MAP_OF(struct exchange *);
	session->adapter->on_ready = on_ready;
}

/* The session id in the headers of `exchange` stays masked even after the session's id changes. */
static void
set_headers(struct exchange *exchange, const struct message *message)
{
	struct session *session = exchange->session;
	bool is_stateless = span_is_set(mcp_get_request_version(message));
	/* The stream of `initialize` is resumed with the session id. */
	bool starts_session = exchange->is_initialize && strcmp(exchange->method, "POST") == 0;
	bool has_session = !is_stateless && !starts_session;
	HTTP_HEADERS(headers);

	mcp_request_set_headers(http_exchange_get_state(exchange)->request, &headers,
	                        exchange->method, has_session ? session->id : nullptr,
	                        has_session ? session->protocol_version : nullptr);
	if (is_stateless)
		mcp_headers_add(&headers, message,
		                session_metadata_get_descriptor(session, message));
	exchange_set_headers(exchange, &headers);
	evhttp_clear_headers(&headers);
}

void
stdio_http_adapter_set_headers(struct exchange *exchange)
{
	set_headers(exchange, &(struct message){});
}

static void
start_exchange(struct exchange *exchange, const struct message *message)
{
	struct stdio_http_adapter *adapter = exchange->session->adapter;

	if (exchange->is_initialize) {
		adapter->initialize_request.len = 0;
		buffer_append(&adapter->initialize_request,
		              buffer_get_bytes(&exchange->upstream->body));
		session_set_id(exchange->session, nullptr);
	}
	if (exchange->is_initialize ||
	    span_equals_string(message->method, "notifications/initialized"))
		adapter->handshake = exchange;
	adapter->connection_count += !exchange->upstream->is_counted;
	exchange->upstream->is_counted = true;
	set_headers(exchange, message);
	adapter->on_ready(exchange);
}

static void
start_queued_exchanges(struct session *session)
{
	struct stdio_http_adapter *adapter = session->adapter;
	struct message message;

	while ((session->has_ended ||
	        (!adapter->handshake && adapter->connection_count < CONNECTIONS_MAX)) &&
	       adapter->queue.count > 0) {
		struct exchange **first = map_get_first(&adapter->queue);
		struct exchange *exchange = *first;

		map_remove(&adapter->queue, first);
		if (exchange->is_aborted) {
			exchange_abort(exchange, NO_REPLY_NOT_SENT,
			               "another request in the same batch was aborted");
		} else if (!exchange->is_completed && !session->has_ended) {
			message_read(buffer_get_bytes(&exchange->upstream->body), &message);
			start_exchange(exchange, &message);
		}
		exchange_unref(exchange);
	}
}

void
stdio_http_adapter_send_exchange(struct exchange *exchange)
{
	struct session *session = exchange->session;
	struct stdio_http_adapter *adapter = session->adapter;
	struct message message;
	uint64_t queue_key = ++session->proxy->sequence_number;

	message_read(buffer_get_bytes(&exchange->upstream->body), &message);
	/* A response bypasses the queue, since a call in flight may be waiting for it. */
	bool is_response = !exchange->is_batch && !span_is_set(message.method);
	if (is_response || adapter->handshake == exchange ||
	    (!adapter->handshake && adapter->queue.count == 0 &&
	     adapter->connection_count < CONNECTIONS_MAX))
		start_exchange(exchange, &message);
	else
		*(struct exchange **)map_put(
		    &adapter->queue, (struct bytes){(const char *)&queue_key, sizeof(queue_key)},
		    nullptr) = exchange_ref(exchange);
}

static void
close_long_lived_stream(struct stdio_http_adapter *adapter)
{
	if (!adapter->long_lived_stream)
		return;
	http_exchange_cancel_request(adapter->long_lived_stream);
	exchange_unref(adapter->long_lived_stream);
	adapter->long_lived_stream = nullptr;
}

static void
open_long_lived_stream(struct session *session)
{
	close_long_lived_stream(session->adapter);

	struct exchange *exchange = session->adapter->long_lived_stream = exchange_new(session);
	exchange->method = "GET";
	exchange_set_long_lived(exchange);
	stdio_http_adapter_set_headers(exchange);
	session->adapter->on_ready(exchange);
}

void
stdio_http_adapter_on_completed(struct exchange *exchange)
{
	struct session *session = exchange->session;
	struct stdio_http_adapter *adapter = session->adapter;

	adapter->connection_count -= exchange->upstream->is_counted;
	exchange->upstream->is_counted = false;
	if (adapter->handshake == exchange) {
		adapter->handshake = nullptr;
		if (!exchange->is_initialize && !session->has_ended)
			open_long_lived_stream(session);
	}
	/*
	 * session_end() is iterating over the exchanges; stdio_http_adapter_stop() empties the
	 * queue.
	 */
	if (!session->has_ended)
		start_queued_exchanges(session);
}

static void
send_internal_message(struct session *session, struct bytes text)
{
	struct exchange *exchange = exchange_new(session);

	exchange->is_internal = true;
	exchange->id_scope = ++session->proxy->sequence_number;
	relay_handle_client_message(exchange, text);
	exchange_unref(exchange);
}

bool
stdio_http_adapter_renew_session(struct exchange *exchange)
{
	struct session *session = exchange->session;
	const char *expired_id = evhttp_find_header(&exchange->headers, "Mcp-Session-Id");

	if (!session->adapter || !expired_id || exchange->request_count == 0 ||
	    strcmp(exchange->method, "POST") != 0)
		return false;
	/* Flush, so that no queued message is sent between the two sessions, without an id. */
	journal_flush(recorder_get_journal(session->proxy->recorder));
	/* Another request's 404 may have renewed the session already. */
	if (session->id && strcmp(session->id, expired_id) == 0) {
		session_set_id(session, nullptr);
		send_internal_message(session,
		                      buffer_get_bytes(&session->adapter->initialize_request));
		send_internal_message(session,
		                      BYTES(JSONRPC_NOTIFICATION("notifications/initialized")));
	}
	return true;
}

bool
stdio_http_adapter_is_congested(const struct session *session)
{
	return session->adapter && session->adapter->queue.count >= CONNECTIONS_MAX;
}

static void
on_deleted(void *context, const struct http_response *response)
{
	struct exchange *exchange = context;

	if (http_exchange_accept_redirect(exchange, response))
		http_exchange_send_request(exchange, MCP_DELETE_TIMEOUT_US,
		                           exchange->upstream->request->events);
	else
		exchange->session->proxy->shutdown_wait_count--;
	exchange_unref(exchange);
}

static void
delete_session(struct session *session)
{
	static const struct mcp_request_events events = {.on_done = on_deleted};
	struct exchange *exchange = exchange_new(session);

	exchange->method = "DELETE";
	stdio_http_adapter_set_headers(exchange);
	http_exchange_send_request(exchange, MCP_DELETE_TIMEOUT_US, &events);
	session->proxy->shutdown_wait_count++;
	exchange_unref(exchange);
}

void
stdio_http_adapter_stop(struct session *session, int)
{
	struct stdio_http_adapter *adapter = session->adapter;

	if (!adapter)
		return;
	start_queued_exchanges(session);
	close_long_lived_stream(adapter);
	if (session->id)
		delete_session(session);
	map_clear(&adapter->queue);
	buffer_free(&adapter->initialize_request);
	free(adapter);
	session->adapter = nullptr;
}
