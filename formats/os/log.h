/* Initialization and logging, shared by the three programs. */
#ifndef FORMATS_OS_LOG_H
#define FORMATS_OS_LOG_H

#include "formats/base/error.h"

/* The exit status for a usage error, or any other error that prevents a command from completing. */
constexpr int EXIT_ERROR = 2;

/* Initializes libsodium and jansson, and makes a failed allocation exit with EXIT_ERROR. Call it
 * before starting any thread. Borrows `name`. */
void program_init(const char *name);

enum log_severity {
	SEVERITY_ERROR,   /* an operation failed */
	SEVERITY_WARNING, /* the operation continues, but the user may need to act */
	SEVERITY_INFO,
};

/*
 * Writes one line to stderr, prefixed with the program name, with control characters escaped.
 * Every `severity` has the same output format.
 */
void log_write(enum log_severity severity, const char *format, ...) PRINTF_LIKE(2, 3);
#define log_error(...) log_write(SEVERITY_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(SEVERITY_WARNING, __VA_ARGS__)
#define log_info(...) log_write(SEVERITY_INFO, __VA_ARGS__)

/* Returns true if `fd` is a terminal, NO_COLOR is unset or empty, and TERM is not "dumb". */
bool terminal_supports_color(int fd);

#endif
