/* The `user` command, which manages the gateway's users. */
#ifndef CAPTURE_CLI_USER_H
#define CAPTURE_CLI_USER_H

#include "formats/os/options.h"

extern const struct command user_command;

#endif
