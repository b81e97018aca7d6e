/* The `keygen` command, which creates a signing key. */
#ifndef CAPTURE_CLI_KEYGEN_H
#define CAPTURE_CLI_KEYGEN_H

#include "formats/os/options.h"

extern const struct command keygen_command;

#endif
