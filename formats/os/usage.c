#include "formats/os/usage.h"

#include <getopt.h>
#include <stdio.h>

#include "formats/base/buffer.h"
#include "formats/base/program.h"
#include "formats/os/log.h"

int
usage_report_error(const char *format, ...)
{
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	va_list args;

	va_start(args, format);
	buffer_vprintf(&message, format, args);
	va_end(args);
	log_error("%s", buffer_get_string(&message));
	fprintf(stderr, "Try '%s --help'.\n", program_get_name());
	return EXIT_ERROR;
}

int
usage_report_option_error(int result, char *const *argv)
{
	const char *argument = argv[optind - 1];

	if (result == ':')
		return usage_report_error("option %s requires a value", argument);
	/* Inside a group of short options such as -xy, optind has not advanced yet. */
	if (optopt > ' ' && optopt <= '~' && strncmp(argument, "--", 2) != 0)
		return usage_report_error("unknown option -%c", optopt);
	/* The value of --name=value may be a credential. */
	size_t name_len = strcspn(argument, "=");

	return usage_report_error("unknown option %.*s%s", (int)name_len, argument,
	                          argument[name_len] == '=' ? "=VALUE" : "");
}
