/* The process-wide progress bar on standard error, for long runs on a terminal. */
#ifndef VERIFY_CLI_PROGRESS_H
#define VERIFY_CLI_PROGRESS_H

#include "formats/source/source.h"

/* Enables the bar if standard error is a terminal. Borrows `input`. */
void progress_start(const struct source_options *input);
void progress_update(uint64_t input_bytes);
/* Erases the bar until the next update. Call it before other output to the terminal. */
void progress_hide(void);

#endif
