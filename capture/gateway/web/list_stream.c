#include "capture/gateway/web/list_stream.h"

#include "formats/os/clock.h"

/* A chunk ends after the first item that exceeds its time limit or its size limit. */
static constexpr int64_t CHUNK_MAX_US = 1000;
static constexpr size_t CHUNK_MAX_BYTES = 256 * KIB;

struct list_stream {
	struct request_context *request; /* its arena owns this struct */
	append_item_fn *append_item;
	void *context;
	const struct connection *next_connection;
	struct buffer out;
	struct event *resume_timer;
	LIST_ENTRY(list_stream) link;
};

/* Appends one chunk to stream->out. Returns false once the end of the list has been appended. */
static bool
append_items(struct list_stream *stream)
{
	for (int64_t deadline_us = timestamp_get_monotonic() + CHUNK_MAX_US;
	     stream->next_connection;
	     stream->next_connection = map_get_next(stream->next_connection)) {
		if (!connection_may_read(stream->next_connection, &stream->request->actor))
			continue;
		stream->append_item(stream->context, stream->next_connection, &stream->out);
		if (map_get_next(stream->next_connection) &&
		    (stream->out.len > CHUNK_MAX_BYTES ||
		     timestamp_get_monotonic() > deadline_us)) {
			stream->next_connection = map_get_next(stream->next_connection);
			return true;
		}
	}
	stream->append_item(stream->context, nullptr, &stream->out);
	return false;
}

static struct http_server_request *
close_stream(struct list_stream *stream)
{
	LIST_REMOVE(stream, link);
	event_free(stream->resume_timer);
	buffer_free(&stream->out);
	return request_detach(stream->request);
}

static void
abort_stream(void *stream)
{
	http_abort_request(close_stream(stream));
}

/* Uses a zero-delay timer, so that the event loop polls for input first. */
static void
schedule_next_chunk(void *context)
{
	loop_schedule_after(((struct list_stream *)context)->resume_timer, 0);
}

/* Retains the last byte, from which the next item determines whether it needs a comma. */
static void
send_chunk(struct list_stream *stream)
{
	struct buffer *out = &stream->out;

	http_stream_write(stream->request->http, (struct bytes){out->ptr, out->len - 1});
	out->ptr[0] = out->ptr[out->len - 1];
	out->len = 1;
	if (http_stream_get_backlog(stream->request->http) == 0)
		schedule_next_chunk(stream);
}

static void
on_resume_timer(evutil_socket_t, short, void *context)
{
	struct list_stream *stream = context;

	/* A slow client must not receive items that were added after its token was revoked. */
	if (!token_is_active(&stream->request->gateway->state, &stream->request->actor)) {
		abort_stream(stream);
		return;
	}
	if (append_items(stream)) {
		send_chunk(stream);
		return;
	}
	buffer_append_char(&stream->out, '\n');
	http_stream_write(stream->request->http, buffer_get_bytes(&stream->out));
	http_stream_end(close_stream(stream));
}

void
list_stream_send(struct request_context *request, struct buffer *prefix,
                 append_item_fn *append_item, void *context)
{
	static const struct http_server_request_events events = {.on_disconnect = abort_stream,
	                                                         .on_drain = schedule_next_chunk};
	struct list_stream *stream = arena_alloc(&request->arena, sizeof(*stream));

	*stream =
	    (struct list_stream){.request = request,
	                         .append_item = append_item,
	                         .context = context,
	                         .next_connection = map_get_first(&request->gateway->connections),
	                         .out = *prefix};
	if (!append_items(stream)) {
		*prefix = stream->out;
		request_send_json_text(request, 200, prefix);
		return;
	}
	*prefix = (struct buffer){};
	stream->resume_timer =
	    loop_create_event(request->gateway->base, -1, 0, on_resume_timer, stream);
	LIST_INSERT_HEAD(&request->server->list_streams, stream, link);
	http_set_callbacks(request->http, &events, stream);
	http_stream_start(request->http, 200, "application/json");
	send_chunk(stream);
}

void
list_stream_abort_all(struct gateway_server *server)
{
	for (struct list_stream *stream = LIST_FIRST(&server->list_streams), *next_stream; stream;
	     stream = next_stream) {
		next_stream = LIST_NEXT(stream, link);
		abort_stream(stream);
	}
}
