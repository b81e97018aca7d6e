/* Server-sent events (SSE), as specified in the WHATWG HTML standard. */
#ifndef CAPTURE_TRANSPORT_EVENT_STREAM_H
#define CAPTURE_TRANSPORT_EVENT_STREAM_H

#include "formats/base/buffer.h"

/* An event, or comment lines between events. Valid only during the callback. */
struct stream_event {
	struct bytes raw; /* as received, with unknown fields replaced with comments */
	/* Absent if the event has no such field. */
	struct bytes type, data, id, retry;
};

/* An incremental SSE parser. Initialize it with {}. */
struct event_reader {
	struct buffer pending, joined_data;
	size_t line_start, scan_offset; /* offsets in `pending` */
	bool has_fields, after_cr, bom_checked;
};

/* Returns false to stop parsing. Must not free the reader. */
typedef bool stream_event_fn(void *context, const struct stream_event *event);

/*
 * Appends `data` and calls `on_event` for each complete event. Returns false if an event exceeds
 * MESSAGE_MAX_BYTES.
 */
[[nodiscard]] bool event_reader_feed(struct event_reader *reader, struct bytes data,
                                     stream_event_fn *on_event, void *context);
/* Discards any incomplete event and resets `reader` for another stream. */
void event_reader_free(struct event_reader *reader);
/* Returns true if `event` has a JSON-RPC message, unlike a comment or a priming event. */
bool stream_event_is_message(const struct stream_event *event);
/* Appends a `message` event to `out`. `id` may be absent, and must not contain CR or LF. */
void stream_event_write(struct buffer *out, struct bytes id, struct bytes data);

#endif
