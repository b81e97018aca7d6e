/* Rewrites an ECMA-262 expression (with the `u` flag) so that PCRE2 gives it the same meaning. */
#ifndef FORMATS_SCHEMA_ECMA_REGEX_H
#define FORMATS_SCHEMA_ECMA_REGEX_H

#include "formats/base/buffer.h"

struct ecma_regex {
	struct buffer pcre;
	size_t max_repeat_count; /* the largest n of any {n}, {n,} or {n,m} */
	size_t max_class_size;   /* in characters, ranges and properties */
};

/*
 * Translates `source` into the zero-initialized `out`. Returns nullptr, or a description of the
 * construct that cannot be translated. The caller frees out->pcre in both cases.
 */
[[nodiscard]] const char *ecma_regex_translate(struct bytes source, struct ecma_regex *out);

#endif
