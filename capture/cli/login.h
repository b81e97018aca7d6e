/* The `login` and `logout` commands, which manage OAuth sign-ins. */
#ifndef CAPTURE_CLI_LOGIN_H
#define CAPTURE_CLI_LOGIN_H

#include "formats/os/options.h"

extern const struct command login_command;
extern const struct command logout_command;

#endif
