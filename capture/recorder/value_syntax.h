/* Recognizes assigned values that are source code or prose, and therefore not secrets. */
#ifndef CAPTURE_RECORDER_VALUE_SYNTAX_H
#define CAPTURE_RECORDER_VALUE_SYNTAX_H

#include "formats/base/bytes.h"

static inline bool
is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

/* Returns true if `value` has the syntax of a call, subscript, member access or statement. */
bool value_is_expression(struct bytes value);
/* Returns true if `value` is letters and underscores, so that it can be a variable or prose. */
bool value_is_plain_word(struct bytes value);

#endif
