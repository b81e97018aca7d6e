/* Iterates over a file's top-level JSON values, for both the splitter and the checker. */
#ifndef VERIFY_ENGINE_VALUE_ITERATOR_H
#define VERIFY_ENGINE_VALUE_ITERATOR_H

#include "formats/json/scanner.h"

struct value_iterator {
	struct scanner scanner; /* the caller reads each value with it */
	const char *end;
	const char *start; /* of the current value */
	/* The caller sets it after a parse error. It stays set if no resync point follows. */
	bool is_resyncing;
};

struct value_iterator value_iterator_init(struct bytes text, bool is_resyncing);
/*
 * Advances to the next value or, if `is_resyncing`, to the next resync point: a line that starts
 * with a brace. Returns false at the end of the text.
 */
bool value_iterator_next(struct value_iterator *iterator);

#endif
