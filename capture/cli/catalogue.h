/* The `catalogue` command, which manages the local copy of the MCP registry. */
#ifndef CAPTURE_CLI_CATALOGUE_H
#define CAPTURE_CLI_CATALOGUE_H

#include "formats/os/options.h"

extern const struct command catalogue_command;

#endif
