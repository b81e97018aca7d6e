/* The `checkpoint` command, which has the logs under a directory witnessed. */
#ifndef CAPTURE_CLI_CHECKPOINT_H
#define CAPTURE_CLI_CHECKPOINT_H

#include "formats/os/options.h"

extern const struct command checkpoint_command;

#endif
