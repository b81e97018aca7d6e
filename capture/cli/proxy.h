/* The `proxy` command, which records the calls between one client and one server. */
#ifndef CAPTURE_CLI_PROXY_H
#define CAPTURE_CLI_PROXY_H

#include "formats/os/options.h"

extern const struct command proxy_command;

#endif
