/* Property: SSE parsing is independent of the chunk size, which the first input byte selects. */
#include "tests/fuzz/fuzz.h"

#include "capture/transport/event_stream.h"

static bool
on_event(void *events, const struct stream_event *event)
{
	if (event->data.ptr) {
		buffer_printf(events, "%zu %zu %zu:", event->id.len, event->type.len,
		              event->data.len);
		buffer_append(events, event->data);
	}
	return true;
}

static void
parse_in_chunks(struct bytes stream, size_t chunk_len, struct buffer *events)
{
	struct event_reader reader = {};

	for (; stream.len > 0; stream = bytes_skip(stream, chunk_len)) {
		chunk_len = chunk_len < stream.len ? chunk_len : stream.len;
		REQUIRE(event_reader_feed(&reader, (struct bytes){stream.ptr, chunk_len}, on_event,
		                          events));
	}
	event_reader_free(&reader);
}

static void
fuzz_input(struct bytes input)
{
	[[gnu::cleanup(buffer_free)]] struct buffer expected = {};
	[[gnu::cleanup(buffer_free)]] struct buffer actual = {};

	if (input.len == 0)
		return;
	parse_in_chunks(bytes_skip(input, 1), input.len, &expected);
	parse_in_chunks(bytes_skip(input, 1), 1 + (uint8_t)input.ptr[0] % 16, &actual);
	REQUIRE(bytes_equal(buffer_get_bytes(&expected), buffer_get_bytes(&actual)));
}
