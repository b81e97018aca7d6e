#include "web/explorer/body_view.h"

#include "formats/base/escape.h"
#include "formats/base/utf8.h"
#include "formats/json/pretty_printer.h"
#include "web/explorer/json_values.h"

constexpr unsigned INDENT_DEPTH_MAX = 24;
/* These bound the output, which repeats a member name for each string below it. */
constexpr size_t DECODED_STRINGS_MAX = 1000;
constexpr size_t POINTER_MAX_BYTES = 500;

/* Appends `text` to `out`, escaped except for its tabs and its LF or CRLF line breaks. */
static void
append_multiline_text(struct buffer *out, struct bytes text)
{
	size_t start = 0;

	for (size_t i = 0; i < text.len; i++) {
		bool is_crlf = bytes_starts_with(bytes_skip(text, i), BYTES("\r\n"));

		if (text.ptr[i] != '\n' && text.ptr[i] != '\t' && !is_crlf)
			continue;
		escape_terminal(out, bytes_from_range(text.ptr + start, text.ptr + i));
		if (!is_crlf)
			buffer_append_char(out, text.ptr[i]);
		start = i + 1;
	}
	escape_terminal(out, bytes_skip(text, start));
}

/* Appends `token` to the buffer `out`, with the \u escapes of printable characters decoded. */
static void
append_token(void *out, struct span token, bool, unsigned)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (token.type != SPAN_STRING || !token.escaped) {
		escape_terminal(out, token.raw);
		return;
	}
	for (struct bytes rest = span_strip_quotes(token); rest.len > 0;) {
		const char *start = rest.ptr;
		uint32_t code_point = span_next_code_point(&rest);
		bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;

		if (code_point < ' ' || code_point == '"' || code_point == '\\' || is_surrogate)
			buffer_append(&text, bytes_from_range(start, rest.ptr));
		else
			text.len += utf8_encode(buffer_reserve(&text, 4), code_point);
	}
	buffer_append_char(out, '"');
	escape_terminal(out, buffer_get_bytes(&text));
	buffer_append_char(out, '"');
}

static json_t *
build_text(struct bytes content)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct pretty_printer printer = {&text, INDENT_DEPTH_MAX, append_token, &text};

	if (!pretty_printer_append(&printer, content, 0))
		append_multiline_text(&text, content);
	return json_values_take_string(&text);
}

static bool
is_json_container(struct bytes text)
{
	struct span value;

	return span_parse(text, &value, nullptr) && value.type >= SPAN_ARRAY && value.raw.len > 2;
}

static void
add_decoded_string(json_t *list, struct span string, struct bytes pointer)
{
	[[gnu::cleanup(buffer_free)]] struct buffer decoded = {}, escaped_pointer = {};

	span_append_decoded(&decoded, string);
	struct bytes text = buffer_get_bytes(&decoded);

	if (!bytes_contains(text, BYTES("\n")) && !is_json_container(text))
		return;
	escape_terminal(&escaped_pointer, utf8_truncate(pointer, POINTER_MAX_BYTES));
	json_array_append_new(list, json_pack("{s:o,s:o}", "pointer",
	                                      json_values_take_string(&escaped_pointer), "text",
	                                      build_text(text)));
}

static void
append_pointer_segment(struct buffer *pointer, struct span name)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct bytes text = span_decode_string(name, &arena);

	for (size_t i = 0; i < text.len; i++) {
		if (text.ptr[i] == '~' || text.ptr[i] == '/')
			buffer_append_string(pointer, text.ptr[i] == '~' ? "~0" : "~1");
		else
			buffer_append_char(pointer, text.ptr[i]);
	}
}

/* Adds the strings in `value` that are hard to read in JSON syntax to `list`. */
static void
collect_decoded_strings(json_t *list, struct span value, struct buffer *pointer, unsigned depth)
{
	size_t pointer_len = pointer->len;
	struct span name, item;

	if (value.type == SPAN_STRING)
		add_decoded_string(list, value, buffer_get_bytes(pointer));
	if (value.type < SPAN_ARRAY || depth == INDENT_DEPTH_MAX)
		return;
	struct scanner items = span_iterate(value);

	for (uint64_t index = 0; json_array_size(list) < DECODED_STRINGS_MAX; index++) {
		bool has_item = value.type == SPAN_OBJECT ? span_next_member(&items, &name, &item)
		                                          : span_next_element(&items, &item);

		if (!has_item)
			return;
		buffer_append_char(pointer, '/');
		if (value.type == SPAN_OBJECT)
			append_pointer_segment(pointer, name);
		else
			buffer_append_uint(pointer, index);
		collect_decoded_strings(list, item, pointer, depth + 1);
		pointer->len = pointer_len;
	}
}

static json_t *
build_body(const char *status, struct bytes content, uint64_t byte_count, uint64_t masked_count)
{
	[[gnu::cleanup(buffer_free)]] struct buffer pointer = {};
	json_t *decoded_strings = json_array();
	struct span root;

	if (content.ptr && span_parse(content, &root, nullptr))
		collect_decoded_strings(decoded_strings, root, &pointer, 0);
	return json_pack("{s:s,s:o?,s:o,s:o,s:o}", "status", status, "text",
	                 content.ptr ? build_text(content) : nullptr, "decodedStrings",
	                 decoded_strings, "byteCount", json_values_build_count(byte_count),
	                 "maskedCount", json_values_build_count(masked_count));
}

json_t *
body_view_build_for_entry(const struct checked_entry *checked)
{
	if (!checked || !checked->entry.record.body_digest.ptr)
		return build_body("not-recorded", NO_BYTES, 0, 0);
	const char *status = checked->content_differs ? "altered"
	                     : checked->is_withheld   ? "withheld"
	                                              : "present";

	return build_body(status, checked->content_differs ? NO_BYTES : checked->entry.content,
	                  checked->entry.record.body_bytes, checked->entry.record.body_masked);
}

json_t *
body_view_build_for_tool(const struct tool_version *version)
{
	if (!version)
		return build_body("not-recorded", NO_BYTES, 0, 0);
	return build_body(version->descriptor.ptr ? "present" : "withheld", version->descriptor,
	                  version->descriptor.len, version->is_masked);
}
