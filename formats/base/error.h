/* An error message that a function returns for its caller to print. */
#ifndef FORMATS_BASE_ERROR_H
#define FORMATS_BASE_ERROR_H

#include "formats/base/bytes.h"

/* `message` may contain untrusted input: print it with log_error(), which escapes it. */
struct error {
	char message[1024];
};

void error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prepends the formatted context and ": " to err->message. */
void error_add_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool
error_return_false(void)
{
	return false;
}

/* Calls error_set() and evaluates to false, for use as `return FAIL(err, ...)`. */
#define FAIL(err, ...) (error_set(err, __VA_ARGS__), error_return_false())

#endif
