/* Validates and writes output paths. No input, evidence or key is ever overwritten. */
#ifndef AUDIT_COPY_DESTINATION_H
#define AUDIT_COPY_DESTINATION_H

#include "verify/cli/options.h"

#define NOTHING_WRITTEN                                                                            \
	"Nothing was written: a copy could hide the verification errors in the input."

/*
 * Returns true if `summary` has no failure or error. A copy contains only complete entries, so it
 * would drop corrupt data between and around them.
 */
static inline bool
destination_is_copy_allowed(const struct summary *summary)
{
	return summary->exit_status == STATUS_PASSED || summary->exit_status == STATUS_INCOMPLETE;
}

/* Returns true if the existing file `path`, whose first bytes are `start`, may be overwritten. */
typedef bool replaceable_fn(const char *path, struct bytes start);

/*
 * Checks that the file `path`, or "-", may be written, and is not in `inputs`. If `is_replaceable`
 * is nullptr, a non-empty file is rejected.
 */
[[nodiscard]] bool destination_check_file(const char *path, const struct verify_options *inputs,
                                          replaceable_fn *is_replaceable, struct error *err);
/* Checks that the output directory `path` does not exist, or is empty and replaceable. */
[[nodiscard]] bool destination_check_directory(const char *path, struct error *err);
/* Checks that the output `path` is not inside a directory of `inputs`. */
[[nodiscard]] bool destination_check_outside_inputs(const char *path,
                                                    const struct verify_options *inputs,
                                                    struct error *err);
/*
 * Writes `data` to `path` atomically; "-" is standard output. A new file gets mode 0600, and a
 * replaced file keeps the bits of its mode that are in `mode_mask`.
 */
[[nodiscard]] bool destination_write(const char *path, struct bytes data, mode_t mode_mask,
                                     struct error *err);

#endif
