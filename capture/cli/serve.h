/* The `serve` command, which runs the gateway. */
#ifndef CAPTURE_CLI_SERVE_H
#define CAPTURE_CLI_SERVE_H

#include "formats/os/options.h"

extern const struct command serve_command;

#endif
