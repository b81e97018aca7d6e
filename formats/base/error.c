#include "formats/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void
error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
}

void
error_add_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	/* Half of the message is reserved for the cause, so that a long path cannot truncate it. */
	char context[sizeof(err->message) / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	error_set(err, "%s: %s", context, cause.message);
}
