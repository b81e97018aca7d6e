/* --format and --output: which reports a run writes, and where. */
#ifndef VERIFY_CLI_REPORTS_H
#define VERIFY_CLI_REPORTS_H

#include "verify/cli/options.h"
#include "verify/report/report.h"

struct report_target {
	report_open_fn *open;
	const char *path; /* nullptr for standard output */
	struct output output;
};

/* Must be zero-initialized. Borrows the strings of argv. */
struct reports {
	report_open_fn *format;
	char *working_directory;
	struct report_target *items;
	size_t count, capacity;
	struct stat *files;
};

/* --format and --output, which fill a struct reports. */
extern const struct command_option reports_option_table[];

/*
 * Opens the report files, excludes them from the input of the loaded `options`, and returns the
 * list of sinks, whose `end` callbacks must be called. Returns nullptr if a file cannot be written
 * or would overwrite an input.
 */
struct sink *reports_open(struct reports *reports, struct verify_options *options,
                          struct error *err);
/* Closes and frees `reports`. Logs an error and returns false if a write failed. */
[[nodiscard]] bool reports_close(struct reports *reports);

#endif
