/* Matches a POSIX extended regular expression with PCRE2, in time linear in the subject. */
#ifndef FORMATS_POLICY_REGEX_MATCHER_H
#define FORMATS_POLICY_REGEX_MATCHER_H

#include "formats/base/error.h"

enum match_result {
	MATCH_LIMIT_EXCEEDED, /* the result is unknown */
	MATCH_NOT_FOUND,
	MATCH_FOUND,
};

/* Compiles `source`. Returns nullptr on error. One thread at a time may use the result. */
[[nodiscard]] struct regex_matcher *regex_matcher_new(struct bytes source, bool ignore_case,
                                                      struct error *err);
/* Searches `text`, in which a NUL counts as U+0001 and each invalid byte as U+FFFD. */
enum match_result regex_matcher_search(struct regex_matcher *matcher, struct bytes text);
void regex_matcher_free(struct regex_matcher *matcher);

/* Returns true if `name` is a POSIX class, such as "alpha", that contains `code_point`. */
bool regex_class_contains(struct bytes name, uint32_t code_point);

#endif
