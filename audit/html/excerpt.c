#include "audit/html/excerpt.h"

#include "audit/html/page.h"
#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/json/span.h"

/* Both ends are retained: an error message is often at the end, after a stack trace or output. */
constexpr size_t REQUEST_END_BYTES = 150;
constexpr size_t REPLY_END_BYTES = 300;

/* Appends the first and the last `end_len` bytes of `text`, split at character boundaries. */
static void
append_excerpt(struct buffer *out, const char *term, struct bytes text, size_t end_len)
{
	buffer_printf(out, "<dt>%s<dd>", term);
	if (text.len > 2 * end_len) {
		size_t prefix_len = utf8_truncate(text, end_len).len;
		size_t suffix_offset = utf8_truncate(text, text.len - end_len).len;

		escape_markup(out, (struct bytes){text.ptr, prefix_len});
		buffer_append_string(out, " <i class=omitted>[");
		page_append_count(out, suffix_offset - prefix_len);
		buffer_append_string(out, " bytes omitted: see ardyn-audit show]</i> ");
		text = bytes_skip(text, suffix_offset);
	}
	escape_markup(out, text);
	buffer_append_char(out, '\n');
}

static struct span
parse_message(struct bytes text)
{
	struct span message;

	return span_parse(text, &message, nullptr) ? message : NO_SPAN;
}

void
excerpt_append_request(struct buffer *out, struct bytes request)
{
	struct span params = span_get_member(parse_message(request), "params");
	struct span arguments = span_get_member(params, "arguments");

	if (span_is_set(arguments))
		append_excerpt(out, "Arguments", arguments.raw, REQUEST_END_BYTES);
	else
		append_excerpt(out, "Request", request, REQUEST_END_BYTES);
}

static void
append_text_blocks(struct buffer *text, struct span content)
{
	struct span block;

	for (struct scanner blocks = span_iterate(content); span_next_element(&blocks, &block);) {
		struct span block_text = span_get_member(block, "text");

		if (block_text.type == SPAN_STRING && text->len > 0)
			buffer_append_char(text, '\n');
		span_append_decoded(text, block_text);
	}
}

void
excerpt_append_reply(struct buffer *out, struct bytes reply)
{
	struct span message = parse_message(reply);
	struct span error = span_get_member(message, "error");
	struct span content = span_get_member(span_get_member(message, "result"), "content");
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (span_is_set(error)) {
		/* A separate term, because a long `data` member can precede and follow `message`.
		 */
		span_append_decoded(&text, span_get_member(error, "message"));
		if (text.len > 0)
			append_excerpt(out, "Error", buffer_get_bytes(&text), REPLY_END_BYTES);
		append_excerpt(out, "Error object", error.raw, REQUEST_END_BYTES);
		return;
	}
	if (content.type == SPAN_ARRAY)
		append_text_blocks(&text, content);
	if (text.len > 0)
		append_excerpt(out, "Reply text", buffer_get_bytes(&text), REPLY_END_BYTES);
	else
		append_excerpt(out, "Reply", reply, REPLY_END_BYTES);
}
