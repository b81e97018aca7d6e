/* A schema's regular expressions, matched by PCRE2 within a budget. */
#ifndef FORMATS_SCHEMA_PATTERN_H
#define FORMATS_SCHEMA_PATTERN_H

#include "formats/base/error.h"
#include "formats/schema/budget.h"

struct schema_pattern;
/* Match data that one thread reuses between searches. */
struct pattern_matcher;

enum pattern_result {
	PATTERN_NO_MATCH,
	PATTERN_MATCH,
	PATTERN_LIMIT_EXCEEDED,
	PATTERN_INVALID_UTF8, /* the subject has a lone surrogate */
};

/*
 * Compiles the ECMA-262 expression `source`. Returns nullptr, with `err` set, if it is invalid or
 * unsupported. The caller frees the result with pattern_free().
 */
struct schema_pattern *pattern_compile(struct bytes source, struct error *err);
size_t pattern_get_size(const struct schema_pattern *pattern);
void pattern_free(struct schema_pattern *pattern);

/*
 * Searches `subject` for `pattern` within `budget`. Creates *cached_matcher if it is nullptr; the
 * caller frees it with pattern_matcher_free().
 */
enum pattern_result pattern_search(const struct schema_pattern *pattern, struct bytes subject,
                                   struct pattern_matcher **cached_matcher,
                                   struct step_budget *budget);
void pattern_matcher_free(struct pattern_matcher *matcher);

#endif
