#include "capture/proxy/stdio_client.h"

#include <fcntl.h>
#include <unistd.h>

#include "capture/proxy/from_client.h"
#include "capture/transport/line_io.h"
#include "formats/base/timestamp.h"

/* Timeout for the calls in flight after the end of input. Each reply restarts it. */
constexpr int64_t DRAIN_TIMEOUT_US = 3 * SECOND_US;
/* Input is paused when the output that the client has not read exceeds this size. */
constexpr size_t OUTPUT_BACKLOG_MAX_BYTES = 2 * MESSAGE_MAX_BYTES;

struct stdio_streams {
	struct line_reader *reader;
	struct line_writer *writer;
	struct event *drain_timer;
	int output_flags;
	bool input_ended, input_paused, finished;
};

static void
on_line(void *context, struct bytes line)
{
	struct exchange *exchange = exchange_new(((struct proxy *)context)->default_session);

	relay_handle_client_message(exchange, line);
	exchange_unref(exchange);
}

static void
on_oversized(void *context, struct bytes head, struct bytes tail)
{
	struct exchange *exchange = exchange_new(((struct proxy *)context)->default_session);

	relay_handle_oversized_client_message(exchange, head, tail);
	exchange_unref(exchange);
}

static void
update_flow_control(struct session *session)
{
	struct stdio_streams *stdio = session->proxy->stdio;
	bool paused = stdio->input_ended || session->has_ended ||
	              session->proxy->server_ops->is_congested(session) ||
	              line_writer_get_backlog(stdio->writer) > OUTPUT_BACKLOG_MAX_BYTES;

	if (paused != stdio->input_paused)
		line_reader_set_paused(stdio->reader, paused);
	stdio->input_paused = paused;
	if (stdio->input_ended && session->active_exchange_count == 0 && !stdio->finished)
		loop_schedule_now(stdio->drain_timer);
}

static void
on_input_end(void *context)
{
	struct proxy *proxy = context;

	proxy->stdio->input_ended = true;
	/* Flush first, so that disk latency does not count towards the timeout. */
	journal_flush(recorder_get_journal(proxy->recorder));
	loop_schedule_after(proxy->stdio->drain_timer, DRAIN_TIMEOUT_US);
	update_flow_control(proxy->default_session);
}

static void
on_drain_timeout(evutil_socket_t, short, void *context)
{
	struct proxy *proxy = context;
	struct session *session = proxy->default_session;

	journal_flush(recorder_get_journal(proxy->recorder));
	if (evtimer_pending(proxy->stdio->drain_timer, nullptr))
		return;
	/* The delay is caused by the client, which is not reading, and not by the server. */
	if (session->active_exchange_count > 0 && session->congested_stream_count) {
		loop_schedule_after(proxy->stdio->drain_timer, DRAIN_TIMEOUT_US);
	} else if (!proxy->stdio->finished) {
		proxy->stdio->finished = true;
		proxy->close_reason = "end_of_input";
		proxy->server_ops->finish(session);
	}
}

static void
set_congested(struct session *session, bool congested)
{
	if (session->congested_stream_count == congested)
		return;
	session->congested_stream_count = congested;
	session->proxy->server_ops->update_backpressure(session, nullptr);
}

static void
on_output_drain(void *context)
{
	struct proxy *proxy = context;

	set_congested(proxy->default_session, false);
	if (line_writer_is_broken(proxy->stdio->writer) && !proxy->stdio->input_ended)
		on_input_end(proxy);
	update_flow_control(proxy->default_session);
}

static void
deliver_output(struct session *session, struct exchange *exchange, enum output_type output_type,
               struct buffer *text)
{
	struct stdio_streams *stdio = session->proxy->stdio;

	if (text->len == 0 || (exchange && exchange->is_internal && output_type == OUTPUT_REPLY))
		return;
	line_writer_send_buffer(stdio->writer, text);
	if (line_writer_get_backlog(stdio->writer) > BACKLOG_HIGH_BYTES)
		set_congested(session, true);
	if (stdio->input_ended && output_type == OUTPUT_REPLY && !stdio->finished)
		loop_schedule_after(stdio->drain_timer, DRAIN_TIMEOUT_US);
}

static bool
start_streams(struct proxy *proxy, struct error *err)
{
	static const struct line_events events = {on_line, on_oversized, on_input_end};
	struct stdio_streams *stdio = proxy->stdio = memory_calloc(sizeof(*stdio));

	/* A terminal's file status flags are shared with the shell and the server's stderr. */
	stdio->output_flags = isatty(STDOUT_FILENO) ? -1 : fcntl(STDOUT_FILENO, F_GETFL);
	if (stdio->output_flags >= 0)
		fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags | O_NONBLOCK);
	stdio->reader = line_reader_new(proxy->base, STDIN_FILENO, &events, proxy);
	stdio->writer = line_writer_new(proxy->base, STDOUT_FILENO, on_output_drain, proxy);
	stdio->drain_timer = loop_create_event(proxy->base, -1, 0, on_drain_timeout, proxy);
	proxy->default_session = session_new(proxy, false);
	return proxy->server_ops->open(proxy->default_session, err);
}

static void
stop_input(struct proxy *proxy)
{
	proxy->stdio->input_ended = proxy->stdio->finished = true;
	event_del(proxy->stdio->drain_timer);
	update_flow_control(proxy->default_session);
}

static bool
is_writing(const struct proxy *proxy)
{
	return line_writer_get_backlog(proxy->stdio->writer) > 0;
}

static void
free_streams(struct proxy *proxy)
{
	struct stdio_streams *stdio = proxy->stdio;

	session_unref(proxy->default_session);
	if (stdio->output_flags >= 0)
		fcntl(STDOUT_FILENO, F_SETFL, stdio->output_flags);
	line_reader_free(stdio->reader);
	line_writer_free(stdio->writer);
	event_free(stdio->drain_timer);
	free(stdio);
}

const struct client_transport_ops stdio_client_ops = {
    .is_stdio = true,
    .start = start_streams,
    .deliver = deliver_output,
    .update_flow_control = update_flow_control,
    .stop = stop_input,
    .is_writing = is_writing,
    .free = free_streams,
};
