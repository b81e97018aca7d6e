#include "capture/proxy/stdio_upstream.h"

#include "capture/proxy/from_client.h"
#include "capture/proxy/from_server.h"
#include "capture/proxy/output_queue.h"
#include "capture/proxy/session_log.h"
#include "capture/proxy/session_teardown.h"
#include "capture/transport/child.h"
#include "formats/mcp/jsonrpc_writer.h"

static void
on_line(void *session, struct bytes line)
{
	relay_handle_server_message(session, nullptr, line, NO_BYTES);
}

static void
on_oversized(void *session, struct bytes head, struct bytes tail)
{
	relay_handle_oversized_server_message(session, head, tail);
}

static void
on_drain(void *context)
{
	struct session *session = context;

	session->proxy->client_ops->update_flow_control(session);
}

static void
on_exited(void *context, int status, bool signalled)
{
	struct session *session = context;
	struct proxy *proxy = session->proxy;
	AUTO_FREE char *detail = memory_printf("the server exited with status %d", status);

	child_free(session->child);
	session->child = nullptr;
	proxy->shutdown_wait_count--;
	session_end(session, signalled ? NO_REPLY_RECORDER_STOPPED : NO_REPLY_SERVER_EXITED,
	            signalled ? "the server was stopped" : detail);
	if (proxy->client_ops->is_stdio) {
		proxy_stop(proxy, "server_exited", 0);
		/* Signalling the server after the end of input is not a failure. */
		proxy->exit_status = signalled && !proxy->stop_signal ? 0 : status;
	}
	session_unref(session);
}

static bool
open_session(struct session *session, struct error *err)
{
	static const struct child_events events = {on_line, on_oversized, on_drain, on_exited};
	struct proxy *proxy = session->proxy;

	session->child =
	    child_start(proxy->base, proxy->options->command, nullptr, &events, session, err);
	if (!session->child)
		return false;
	session->ref_count++;
	proxy->shutdown_wait_count++;
	return true;
}

static void
send_message(struct exchange *exchange, struct buffer *text)
{
	struct session *session = exchange->session;

	exchange->is_sent = child_send_line(session->child, buffer_get_bytes(text));
	if (!exchange->is_sent)
		exchange_abort(exchange, NO_REPLY_NOT_SENT, "the server's stdin is closed");
	exchange_try_complete(exchange, false);
	session->proxy->client_ops->update_flow_control(session);
}

static void
finish_session(struct session *session)
{
	if (session->child)
		child_stop(session->child);
	session_unregister(session);
}

static void
on_completed(struct exchange *exchange, bool)
{
	struct session *session = exchange->session;

	if (session->proxy->client_ops->is_stdio)
		return;
	output_queue_add_marker(exchange, OUTPUT_END);
	/* After a failed handshake, no client can use the process. */
	if (exchange->is_initialize && !session->protocol_version && !session->is_shared)
		finish_session(session);
}

/*
 * From MCP 2026-07-28 an HTTP client cancels by disconnecting; a stdio server needs a notification.
 */
static void
on_client_disconnect(struct exchange *exchange)
{
	struct session *session = exchange->session;
	struct proxy_request *request;

	if (!exchange->is_stateless)
		return;
	TAILQ_FOREACH (request, &exchange->pending_requests, link) {
		struct exchange *cancellation = exchange_new(session);
		struct buffer text = {};
		struct message message;

		jsonrpc_write_request_head(&text, 0, "notifications/cancelled");
		json_write_raw(&text, "requestId", bytes_from_string(request->id));
		json_write_string(&text, "reason", BYTES("the client disconnected"));
		buffer_append_string(&text, "}}");
		message_read(buffer_get_bytes(&text), &message);
		session_record_message(session, "client", message.method, buffer_get_bytes(&text));
		relay_send_to_server(cancellation, &text);
		exchange_unref(cancellation);
		request_cancel(request);
	}
}

static void
update_backpressure(struct session *session, struct exchange *)
{
	/* One slow client must not block the other clients of a shared server. */
	if (session->child && !session->is_shared)
		child_set_paused(session->child, session->congested_stream_count > 0);
}

static bool
is_congested(const struct session *session)
{
	/* HTTP clients can only be rejected, not paused, so their limit is higher. */
	size_t limit =
	    session->proxy->client_ops->is_stdio ? BACKLOG_HIGH_BYTES : MESSAGE_MAX_BYTES;

	return session->child && child_get_backlog(session->child) > limit;
}

static void
stop_server(struct session *session, int signal_number)
{
	if (session->child)
		child_send_signal(session->child, signal_number);
}

const struct server_transport_ops stdio_upstream_ops = {
    .is_stdio = true,
    .open = open_session,
    .send = send_message,
    .on_completed = on_completed,
    .on_client_disconnect = on_client_disconnect,
    .update_backpressure = update_backpressure,
    .is_congested = is_congested,
    .finish = finish_session,
    .stop = stop_server,
};
