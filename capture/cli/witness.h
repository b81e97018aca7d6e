/* The `witness` command, which cosigns the checkpoints of ledgers. */
#ifndef CAPTURE_CLI_WITNESS_H
#define CAPTURE_CLI_WITNESS_H

#include "formats/os/options.h"

extern const struct command witness_command;

#endif
