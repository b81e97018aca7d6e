/* Detects typos that make a valid regular expression, or a branch of it, unmatchable. */
#ifndef FORMATS_POLICY_PATTERN_CHECK_H
#define FORMATS_POLICY_PATTERN_CHECK_H

#include "formats/base/error.h"

/*
 * Returns false, with the cause in `err`, if `pattern` has outside brackets a backspace or a form
 * feed (JSON's `\b` and `\f`), a literal directly after `$`, or a literal directly before `^`.
 */
[[nodiscard]] bool pattern_check_can_match(const char *pattern, struct error *err);

#endif
