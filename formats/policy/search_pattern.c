#include "formats/policy/search_pattern.h"

#include "formats/base/ascii.h"
#include "formats/base/memory.h"
#include "formats/base/unicode.h"
#include "formats/base/utf8.h"
#include "formats/json/span.h"

/* A reply's text often contains JSON, whose strings can contain JSON again. */
constexpr size_t DECODING_MAX_DEPTH = 4;

struct search_pattern {
	struct regex_matcher *regex; /* nullptr for a literal pattern */
	struct buffer folded_literal, folded_text;
	struct buffer decoded[DECODING_MAX_DEPTH];
};

/* Sets `out` to `text` in lower case, with each tag character replaced by its ASCII equivalent. */
static void
fold_text(struct buffer *out, struct bytes text)
{
	out->len = 0;
	/* A few letters are longer in lower case. */
	char *output = buffer_reserve(out, 2 * text.len + 1);

	while (text.len > 0) {
		uint32_t code_point;
		size_t len = (uint8_t)text.ptr[0] >= 0x80 ? utf8_decode(text, &code_point) : 0;

		if (len == 0) {
			*output++ = ascii_to_lower(text.ptr[0]);
			len = 1;
		} else {
			code_point -= is_tag_character(code_point) ? UNICODE_TAG_BASE : 0;
			output += utf8_encode(output, unicode_to_lower(code_point));
		}
		text = bytes_skip(text, len);
	}
	out->len = (size_t)(output - out->ptr);
}

struct search_pattern *
search_pattern_new(const char *source, enum pattern_syntax syntax, struct error *err)
{
	struct search_pattern *pattern = memory_calloc(sizeof(*pattern));

	if (syntax == PATTERN_LITERAL_IGNORE_CASE) {
		fold_text(&pattern->folded_literal, bytes_from_string(source));
		return pattern;
	}
	pattern->regex =
	    regex_matcher_new(bytes_from_string(source), syntax == PATTERN_REGEX_IGNORE_CASE, err);
	if (pattern->regex)
		return pattern;
	free(pattern);
	return nullptr;
}

enum match_result
search_pattern_match(struct search_pattern *pattern, struct bytes text)
{
	if (pattern->regex)
		return regex_matcher_search(pattern->regex, text);
	fold_text(&pattern->folded_text, text);
	return bytes_contains(buffer_get_bytes(&pattern->folded_text),
	                      buffer_get_bytes(&pattern->folded_literal))
	           ? MATCH_FOUND
	           : MATCH_NOT_FOUND;
}

/* Strings are found by their quotes, so that a malformed message is searched as well. */
static enum match_result
search_recursively(struct search_pattern *pattern, struct bytes text, size_t depth)
{
	enum match_result result = search_pattern_match(pattern, text);

	if (depth == DECODING_MAX_DEPTH || text.len == 0 || !memchr(text.ptr, '\\', text.len))
		return result;
	const char *end = text.ptr + text.len, *quote = memchr(text.ptr, '"', text.len);

	while (quote && result != MATCH_FOUND) {
		struct scanner scanner = scanner_create(bytes_from_range(quote, end));
		struct buffer *decoded = &pattern->decoded[depth];
		struct span string;

		if (scanner_read_value(&scanner, &string) && string.escaped) {
			decoded->len = 0;
			span_append_decoded(decoded, string);
			struct bytes inner_text = {buffer_get_string(decoded), decoded->len};
			enum match_result inner_result =
			    search_recursively(pattern, inner_text, depth + 1);

			result = inner_result == MATCH_NOT_FOUND ? result : inner_result;
		}
		const char *next = scanner.cursor > quote ? scanner.cursor : quote + 1;

		quote = memchr(next, '"', (size_t)(end - next));
	}
	return result;
}

enum match_result
search_pattern_match_decoded(struct search_pattern *pattern, struct bytes text)
{
	return search_recursively(pattern, text, 0);
}

void
search_pattern_free(struct search_pattern *pattern)
{
	if (!pattern)
		return;
	for (size_t i = 0; i < DECODING_MAX_DEPTH; i++)
		buffer_free(&pattern->decoded[i]);
	regex_matcher_free(pattern->regex);
	buffer_free(&pattern->folded_literal);
	buffer_free(&pattern->folded_text);
	free(pattern);
}
