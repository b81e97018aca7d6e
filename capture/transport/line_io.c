#include "capture/transport/line_io.h"

#include <errno.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/evidence/limits.h"

constexpr size_t READ_CHUNK_BYTES = 256 * KIB;
/* Bytes retained from each end of an oversized line, enough to find its id. */
constexpr size_t EDGE_BYTES = 4 * KIB;
constexpr size_t RETAINED_BUFFER_BYTES = MIB;
/* Exceeds any pipe's capacity. Bounds a drain while another process continues to write. */
constexpr int DRAIN_READS_MAX = 64;

struct line_reader {
	int fd;
	struct event *read_event;
	const struct line_events *events;
	void *context;
	struct buffer pending; /* the incomplete line */
	bool is_oversized, has_ended;
};

struct line_writer {
	int fd;
	struct event *write_event;
	void (*on_drain)(void *context);
	void *context;
	struct buffer queued;
	size_t write_offset;
	bool is_broken;
};

static void
report_line(struct line_reader *reader, struct bytes line)
{
	if (line.len > 0 && line.ptr[line.len - 1] == '\r')
		line.len--;
	if (reader->is_oversized || line.len > MESSAGE_MAX_BYTES)
		reader->events->on_oversized(reader->context, (struct bytes){line.ptr, EDGE_BYTES},
		                             bytes_skip(line, line.len - EDGE_BYTES));
	else if (bytes_trim(line).len > 0)
		reader->events->on_line(reader->context, line);
	reader->is_oversized = false;
}

/* Retains `rest`, which is within reader->pending, or only its two ends if it is oversized. */
static void
retain_partial_line(struct line_reader *reader, struct bytes rest)
{
	struct buffer *pending = &reader->pending;
	bool shrinks = rest.ptr != pending->ptr;

	if (shrinks)
		memmove(pending->ptr, rest.ptr, rest.len);
	pending->len = rest.len;
	if (reader->is_oversized || pending->len > MESSAGE_MAX_BYTES + 1) {
		memmove(pending->ptr + EDGE_BYTES, pending->ptr + pending->len - EDGE_BYTES,
		        EDGE_BYTES);
		pending->len = 2 * EDGE_BYTES;
		shrinks = reader->is_oversized = true;
	}
	if (shrinks && pending->capacity > RETAINED_BUFFER_BYTES) {
		struct buffer smaller = {};

		buffer_append(&smaller, buffer_get_bytes(pending));
		buffer_free(pending);
		*pending = smaller;
	}
}

static void
end_reading(struct line_reader *reader)
{
	reader->has_ended = true;
	event_del(reader->read_event);
	if (reader->pending.len > 0)
		report_line(reader, buffer_get_bytes(&reader->pending));
	buffer_free(&reader->pending);
	reader->events->on_end(reader->context);
}

/* Returns false if no data was read. */
static bool
read_chunk(struct line_reader *reader)
{
	char *chunk = buffer_reserve(&reader->pending, READ_CHUNK_BYTES);
	ssize_t bytes_read = TEMP_FAILURE_RETRY(read(reader->fd, chunk, READ_CHUNK_BYTES));

	if (bytes_read <= 0) {
		if (bytes_read == 0 || errno != EAGAIN)
			end_reading(reader);
		return false;
	}
	const char *start = reader->pending.ptr, *cursor = chunk, *end = chunk + bytes_read;
	while ((cursor = memchr(cursor, '\n', (size_t)(end - cursor)))) {
		report_line(reader, bytes_from_range(start, cursor));
		start = ++cursor;
	}
	retain_partial_line(reader, bytes_from_range(start, end));
	return true;
}

static void
on_readable(evutil_socket_t, short, void *reader)
{
	read_chunk(reader);
}

struct line_reader *
line_reader_new(struct event_base *base, int fd, const struct line_events *events, void *context)
{
	struct line_reader *reader = memory_calloc(sizeof(*reader));

	*reader = (struct line_reader){.fd = fd, .events = events, .context = context};
	reader->read_event = loop_create_event(base, fd, EV_READ | EV_PERSIST, on_readable, reader);
	event_add(reader->read_event, nullptr);
	return reader;
}

void
line_reader_set_paused(struct line_reader *reader, bool paused)
{
	if (paused || reader->has_ended)
		event_del(reader->read_event);
	else
		event_add(reader->read_event, nullptr);
}

void
line_reader_drain(struct line_reader *reader)
{
	for (int i = 0; i < DRAIN_READS_MAX && !reader->has_ended && read_chunk(reader); i++)
		continue;
	if (!reader->has_ended)
		end_reading(reader);
}

void
line_reader_free(struct line_reader *reader)
{
	if (!reader)
		return;
	event_free(reader->read_event);
	buffer_free(&reader->pending);
	free(reader);
}

static void
on_writable(evutil_socket_t, short, void *context)
{
	struct line_writer *writer = context;
	struct buffer *queued = &writer->queued;

	while (!writer->is_broken && writer->write_offset < queued->len) {
		ssize_t bytes_written =
		    TEMP_FAILURE_RETRY(write(writer->fd, queued->ptr + writer->write_offset,
		                             queued->len - writer->write_offset));

		if (bytes_written < 0 && errno == EAGAIN) {
			event_add(writer->write_event, nullptr);
			return;
		}
		if (bytes_written < 0)
			writer->is_broken = true;
		else
			writer->write_offset += (size_t)bytes_written;
	}
	writer->write_offset = queued->len = 0;
	if (queued->capacity > RETAINED_BUFFER_BYTES)
		buffer_free(queued);
	writer->on_drain(writer->context);
}

struct line_writer *
line_writer_new(struct event_base *base, int fd, void (*on_drain)(void *context), void *context)
{
	struct line_writer *writer = memory_calloc(sizeof(*writer));

	*writer = (struct line_writer){.fd = fd, .on_drain = on_drain, .context = context};
	writer->write_event = loop_create_event(base, fd, EV_WRITE, on_writable, writer);
	return writer;
}

void
line_writer_send(struct line_writer *writer, struct bytes line)
{
	struct buffer *queued = &writer->queued;

	if (queued->len == 0)
		loop_schedule_now(writer->write_event);
	/*
	 * Compact the buffer, which would otherwise grow if the peer never empties it completely.
	 */
	if (writer->write_offset > queued->len / 2) {
		queued->len -= writer->write_offset;
		memmove(queued->ptr, queued->ptr + writer->write_offset, queued->len);
		writer->write_offset = 0;
	}
	buffer_reserve(queued, line.len + 1);
	buffer_append(queued, line);
	buffer_append_char(queued, '\n');
}

void
line_writer_send_buffer(struct line_writer *writer, struct buffer *line)
{
	if (writer->queued.len > 0 || line->len < writer->queued.capacity) {
		line_writer_send(writer, buffer_get_bytes(line));
		return;
	}
	buffer_free(&writer->queued);
	writer->queued = *line;
	*line = (struct buffer){};
	buffer_append_char(&writer->queued, '\n');
	loop_schedule_now(writer->write_event);
}

size_t
line_writer_get_backlog(const struct line_writer *writer)
{
	return writer->queued.len - writer->write_offset;
}

bool
line_writer_is_broken(const struct line_writer *writer)
{
	return writer->is_broken;
}

void
line_writer_free(struct line_writer *writer)
{
	if (!writer)
		return;
	event_free(writer->write_event);
	buffer_free(&writer->queued);
	free(writer);
}
