#include "capture/transport/event_stream.h"

#include "formats/base/utf8.h"
#include "formats/evidence/limits.h"

/* MESSAGE_MAX_BYTES, plus field names, the event id and line terminators. */
constexpr size_t EVENT_MAX_BYTES = MESSAGE_MAX_BYTES + 64 * KIB;
constexpr size_t RETAINED_BUFFER_BYTES = MIB;
/* Searching in chunks keeps the time linear if a stream has only CR or only LF. */
constexpr size_t SEARCH_CHUNK_BYTES = 512;

/* Returns the first CR or LF at or after `cursor`, or `end`. */
static const char *
find_line_end(const char *cursor, const char *end)
{
	for (; cursor < end; cursor += SEARCH_CHUNK_BYTES) {
		size_t remaining = (size_t)(end - cursor);
		size_t len = remaining < SEARCH_CHUNK_BYTES ? remaining : SEARCH_CHUNK_BYTES;
		const char *lf = memchr(cursor, '\n', len),
		           *cr = memchr(cursor, '\r', lf ? (size_t)(lf - cursor) : len);

		if (cr || lf)
			return cr ? cr : lf;
		if (len < SEARCH_CHUNK_BYTES)
			break;
	}
	return end;
}

static bool
split_line(struct bytes *rest, struct bytes *line)
{
	if (rest->len == 0)
		return false;
	const char *end = rest->ptr + rest->len, *cursor = find_line_end(rest->ptr, end);
	*line = bytes_from_range(rest->ptr, cursor);
	if (cursor < end)
		cursor += cursor[0] == '\r' && cursor + 1 < end && cursor[1] == '\n' ? 2 : 1;
	*rest = bytes_from_range(cursor, end);
	return true;
}

static void
append_data(struct stream_event *event, struct buffer *joined_data, struct bytes value)
{
	if (!event->data.ptr) {
		event->data = value;
		return;
	}
	if (joined_data->len == 0)
		buffer_append(joined_data, event->data);
	buffer_append_char(joined_data, '\n');
	buffer_append(joined_data, value);
	event->data = buffer_get_bytes(joined_data);
}

/*
 * Overwrites `line`, an unknown field in the reader's own buffer, with a comment. A client could
 * parse it as a known field, for example by dropping a byte order mark before "data".
 */
static void
comment_out_line(struct bytes line)
{
	char *text = (char *)(uintptr_t)line.ptr;

	text[0] = ':';
	memset(text + 1, ' ', line.len - 1);
}

static void
parse_fields(struct stream_event *event, struct buffer *joined_data)
{
	for (struct bytes rest = event->raw, line; split_line(&rest, &line);) {
		const char *colon = memchr(line.ptr, ':', line.len);
		struct bytes name = colon ? bytes_from_range(line.ptr, colon) : line;
		struct bytes value = bytes_skip(line, name.len + (colon != nullptr));

		if (value.len > 0 && value.ptr[0] == ' ')
			value = bytes_skip(value, 1);
		if (bytes_equal_string(name, "data"))
			append_data(event, joined_data, value);
		else if (bytes_equal_string(name, "event"))
			event->type = value;
		else if (bytes_equal_string(name, "id") && !memchr(value.ptr, '\0', value.len))
			event->id = value;
		else if (bytes_equal_string(name, "retry"))
			event->retry = value;
		else if (name.len > 0)
			comment_out_line(line);
	}
}

/* Stores the next line in *line and advances `reader`. Returns false if the line is incomplete. */
static bool
consume_line(struct event_reader *reader, struct bytes *line)
{
	const char *text = reader->pending.ptr, *end = text + reader->pending.len;
	const char *cursor = find_line_end(text + reader->scan_offset, end);

	reader->scan_offset = (size_t)(cursor - text);
	if (cursor == end)
		return false;
	*line = bytes_from_range(text + reader->line_start, cursor);
	reader->after_cr = cursor[0] == '\r' && cursor + 1 == end;
	reader->scan_offset += cursor[0] == '\r' && cursor + 1 < end && cursor[1] == '\n' ? 2 : 1;
	reader->line_start = reader->scan_offset;
	return true;
}

static void
discard_prefix(struct event_reader *reader, size_t count)
{
	if (count == 0)
		return;
	reader->pending.len -= count;
	reader->line_start -= count;
	reader->scan_offset -= count;
	memmove(reader->pending.ptr, reader->pending.ptr + count, reader->pending.len);
	if (reader->pending.len == 0 && reader->pending.capacity > RETAINED_BUFFER_BYTES)
		buffer_free(&reader->pending);
}

/* Returns false while the buffered bytes are a proper prefix of a byte order mark. */
static bool
skip_bom(struct event_reader *reader)
{
	struct bytes pending = buffer_get_bytes(&reader->pending);

	if (reader->bom_checked)
		return true;
	if (pending.len < strlen(UTF8_BOM) && bytes_starts_with(BYTES(UTF8_BOM), pending))
		return false;
	reader->bom_checked = true;
	reader->line_start = reader->scan_offset = pending.len - utf8_strip_bom(pending).len;
	discard_prefix(reader, reader->scan_offset);
	return true;
}

bool
event_reader_feed(struct event_reader *reader, struct bytes data, stream_event_fn *on_event,
                  void *context)
{
	size_t start = 0;
	bool should_continue = true;

	buffer_append(&reader->pending, data);
	if (data.len == 0 || !skip_bom(reader))
		return true;
	if (reader->after_cr && data.ptr[0] == '\n')
		reader->line_start = ++reader->scan_offset;
	reader->after_cr = false;

	for (struct bytes line; should_continue && consume_line(reader, &line);) {
		if (line.len > 0) {
			reader->has_fields |= line.ptr[0] != ':';
			continue;
		}
		struct stream_event event = {
		    .raw = {reader->pending.ptr + start, reader->scan_offset - start}};
		parse_fields(&event, &reader->joined_data);
		if (event.data.len > MESSAGE_MAX_BYTES)
			return false;
		should_continue = on_event(context, &event);
		buffer_free(&reader->joined_data);
		reader->has_fields = false;
		start = reader->scan_offset;
	}
	/*
	 * Keep-alive comments, and the LF of a CRLF split across reads, are reported immediately.
	 */
	if (should_continue && !reader->has_fields && reader->line_start > start) {
		on_event(context, &(struct stream_event){.raw = {reader->pending.ptr + start,
		                                                 reader->line_start - start}});
		start = reader->line_start;
	}
	discard_prefix(reader, start);
	return !should_continue || reader->pending.len <= EVENT_MAX_BYTES;
}

void
event_reader_free(struct event_reader *reader)
{
	buffer_free(&reader->pending);
	buffer_free(&reader->joined_data);
	*reader = (struct event_reader){};
}

bool
stream_event_is_message(const struct stream_event *event)
{
	return event->data.ptr && bytes_trim(event->data).len > 0 &&
	       (event->type.len == 0 || bytes_equal_string(event->type, "message"));
}

void
stream_event_write(struct buffer *out, struct bytes id, struct bytes data)
{
	buffer_append_string(out, "event: message\n");
	if (id.ptr)
		buffer_printf(out, "id: %.*s\n", BYTES_ARG(id));
	for (struct bytes line; split_line(&data, &line);) {
		buffer_append_string(out, "data: ");
		buffer_append(out, line);
		buffer_append_char(out, '\n');
	}
	buffer_append_char(out, '\n');
}
