/* Searches content for a literal string or a regular expression. */
#ifndef FORMATS_POLICY_SEARCH_PATTERN_H
#define FORMATS_POLICY_SEARCH_PATTERN_H

#include "formats/base/buffer.h"
#include "formats/policy/regex_matcher.h"

/* Unicode tag characters mirror ASCII. They are invisible when rendered, but models read them. */
constexpr uint32_t UNICODE_TAG_BASE = 0xE0000u;

static inline bool
is_tag_character(uint32_t code_point)
{
	return code_point >= UNICODE_TAG_BASE + ' ' && code_point <= UNICODE_TAG_BASE + '~';
}

enum pattern_syntax {
	PATTERN_REGEX,
	PATTERN_REGEX_IGNORE_CASE,
	PATTERN_LITERAL_IGNORE_CASE,
};

/* Compiles `source`. Returns nullptr on error. One thread at a time may use the result. */
struct search_pattern *search_pattern_new(const char *source, enum pattern_syntax syntax,
                                          struct error *err);
/* Searches for `pattern` anywhere in `text`, which need not be valid UTF-8. */
enum match_result search_pattern_match(struct search_pattern *pattern, struct bytes text);
/* Searches `text`, each decoded JSON string in it, and JSON inside those strings. */
enum match_result search_pattern_match_decoded(struct search_pattern *pattern, struct bytes text);
void search_pattern_free(struct search_pattern *pattern);

#endif
