#include "capture/cli/command_line.h"

#include <math.h>
#include <sodium.h>
#include <stdio.h>

#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/os/log.h"

int
command_line_run(const struct command *command, int argc, char **argv, void *context,
                 int (*run)(void *context, const struct parsed_options *parsed))
{
	[[gnu::cleanup(options_free)]] struct parsed_options parsed = {};
	int status = options_parse(command, argc, argv, context, &parsed);

	return status == OPTIONS_CONTINUE ? run(context, &parsed) : status;
}

int
command_report_status(bool succeeded, const struct error *err)
{
	if (!succeeded)
		log_error("%s", err->message);
	return succeeded ? 0 : EXIT_ERROR;
}

void
command_print_json(json_t *value, size_t flags)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	jansson_append(&text, value, flags);
	puts(buffer_get_string(&text));
}

bool
command_line_parse_seconds(const struct command_option *option, char *value, void *field,
                           struct error *err)
{
	bool may_be_zero = option->min == 0;
	int max_seconds = (int)option->max;
	char *end;
	double seconds = strtod(value, &end);

	if (end == value || *end ||
	    !((may_be_zero ? seconds >= 0 : seconds > 0) && seconds <= max_seconds))
		return FAIL(
		    err, "--%s needs a number of seconds %sup to %d, such as 30 or 0.5, not '%s'",
		    option->name, may_be_zero ? "" : "above 0 and ", max_seconds, value);
	*(int64_t *)field = (int64_t)ceil(seconds * (double)SECOND_US);
	return true;
}

/* The error omits `variable`, in case the user passed the secret instead of its name. */
bool
command_line_read_secret(const char *name, const char *variable, char **secret, struct error *err)
{
	char *value = getenv(variable);

	if (!value || bytes_trim(bytes_from_string(value)).len == 0)
		return FAIL(err, "--%s: the variable is %s", name, value ? "empty" : "not set");
	free(*secret);
	*secret = memory_copy_string(bytes_trim(bytes_from_string(value)));
	/* unsetenv() alone would leave the value readable in /proc. */
	sodium_memzero(value, strlen(value));
	unsetenv(variable);
	return true;
}
