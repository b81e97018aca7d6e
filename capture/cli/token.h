/* The `token` command, which manages the gateway's tokens. */
#ifndef CAPTURE_CLI_TOKEN_H
#define CAPTURE_CLI_TOKEN_H

#include "formats/os/options.h"

extern const struct command token_command;

#endif
