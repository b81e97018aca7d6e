#include "formats/mcp/message_util.h"

#include "formats/base/memory.h"
#include "formats/base/utf8.h"

char *
message_format_peer_name(struct span info)
{
	struct span name = span_get_member(info, "name"),
	            version = span_get_member(info, "version");
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (name.type != SPAN_STRING)
		return nullptr;
	span_append_decoded(&text, name);
	if (version.type == SPAN_STRING) {
		buffer_append_char(&text, '/');
		span_append_decoded(&text, version);
	}
	return memory_copy_string(utf8_truncate(buffer_get_bytes(&text), PEER_TEXT_MAX_BYTES));
}

void
message_replace_newlines(struct buffer *json)
{
	for (size_t i = 0; i < json->len; i++)
		if (json->ptr[i] == '\n' || json->ptr[i] == '\r')
			json->ptr[i] = ' ';
}

/*
 * The TypeScript SDK writes the id after the result, so `tail` is searched too. The id is used only
 * to record an unknown outcome.
 */
void
message_read_truncated(struct bytes head, struct bytes tail, struct message *out)
{
	message_read(head, out);
	for (size_t offset = tail.len; out->id.type == SPAN_ABSENT && offset-- > 0;) {
		if (tail.ptr[offset] != ',')
			continue;
		struct scanner scanner = scanner_create(bytes_skip(tail, offset));
		struct span name, value, id = NO_SPAN;

		scanner.depth = 1;
		while (scanner_next_member(&scanner, &name) && scanner_read_value(&scanner, &value))
			if (span_equals_string(name, "id"))
				id = value;
		if (scanner_finish(&scanner))
			out->id = id;
	}
}
