/* The location of an issue for CI annotations: a path relative to the checkout, and a line. */
#ifndef VERIFY_REPORT_LOCATION_H
#define VERIFY_REPORT_LOCATION_H

#include "verify/report/issue_collector.h"

/*
 * Appends the on-disk path of `location`, relative to `working_directory`, and returns the line
 * number. For an archive member these are the archive's path and 1. Appends nothing if `location`
 * is the entire input.
 */
uint64_t location_append_path(struct buffer *out, const struct source_location *location,
                              const char *working_directory);
/*
 * Appends a one-line description of `issue`, escaped for a terminal. For an archive member it
 * includes the member's name and line.
 */
void location_append_message(struct buffer *out, const struct issue *issue);

#endif
