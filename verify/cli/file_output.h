/* An output that writes to a file descriptor. */
#ifndef VERIFY_CLI_FILE_OUTPUT_H
#define VERIFY_CLI_FILE_OUTPUT_H

#include "verify/report/output.h"

/* Borrows `name`, for error messages. If `fd` is -1, all output stays in the buffer. */
struct output output_from_fd(int fd, const char *name);
/*
 * Flushes and frees `output`, and closes its descriptor unless it is a standard stream. Returns
 * false if a write or close() failed.
 */
[[nodiscard]] bool output_close(struct output *output, struct error *err);

#endif
