/* Reports command-line errors. */
#ifndef FORMATS_OS_USAGE_H
#define FORMATS_OS_USAGE_H

#include "formats/base/bytes.h"

/* Logs a usage error and a hint to run --help. Returns EXIT_ERROR. */
int usage_report_error(const char *format, ...) PRINTF_LIKE(1, 2);
/*
 * Logs a usage error for `result`, the '?' or ':' that getopt_long() has just returned for `argv`.
 * The option string must start with ':'. Returns EXIT_ERROR.
 */
int usage_report_option_error(int result, char *const *argv);

#endif
