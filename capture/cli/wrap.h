/* The `wrap` and `unwrap` commands, which edit an MCP client's configuration. */
#ifndef CAPTURE_CLI_WRAP_H
#define CAPTURE_CLI_WRAP_H

#include "formats/os/options.h"

extern const struct command wrap_command;
extern const struct command unwrap_command;

#endif
