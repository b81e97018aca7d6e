/* Reads and writes one message per line. The caller owns and closes the file descriptors. */
#ifndef CAPTURE_TRANSPORT_LINE_IO_H
#define CAPTURE_TRANSPORT_LINE_IO_H

#include "capture/transport/loop.h"
#include "formats/base/buffer.h"

/* Above this many unwritten bytes, the producer of a writer's input should be paused. */
constexpr size_t BACKLOG_HIGH_BYTES = MIB;

/* The bytes are valid only during the callback. No callback may free the reader. */
struct line_events {
	/* `line` excludes its LF or CRLF. Blank lines are skipped. */
	void (*on_line)(void *context, struct bytes on_line);
	/* Called for a line above MESSAGE_MAX_BYTES, with only its first and last bytes. */
	void (*on_oversized)(void *context, struct bytes head, struct bytes tail);
	void (*on_end)(void *context);
};

struct line_reader;

/* `fd` may be blocking: it is read once each time it becomes readable. Borrows `events`. */
struct line_reader *line_reader_new(struct event_base *base, int fd,
                                    const struct line_events *events, void *context);
void line_reader_set_paused(struct line_reader *reader, bool paused);
/* Reads the remaining input of a non-blocking descriptor, even if paused, and calls `on_end`. */
void line_reader_drain(struct line_reader *reader);
void line_reader_free(struct line_reader *reader);

struct line_writer;

/*
 * `on_drain` runs from the event loop when all output is written, or discarded after a write error.
 */
struct line_writer *line_writer_new(struct event_base *base, int fd,
                                    void (*on_drain)(void *context), void *context);
/* Queues a copy of `line` and an LF. The lines of one event loop iteration are written together. */
void line_writer_send(struct line_writer *writer, struct bytes line);
/* Queues `line` and an LF. May take the memory of `line` instead of copying it. */
void line_writer_send_buffer(struct line_writer *writer, struct buffer *line);
size_t line_writer_get_backlog(const struct line_writer *writer);
bool line_writer_is_broken(const struct line_writer *writer);
void line_writer_free(struct line_writer *writer);

#endif
