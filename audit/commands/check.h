/* The `ardyn-audit check` command. */
#ifndef AUDIT_COMMANDS_CHECK_H
#define AUDIT_COMMANDS_CHECK_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_check;

#endif
