/* The `ardyn-audit show` command. */
#ifndef AUDIT_COMMANDS_SHOW_H
#define AUDIT_COMMANDS_SHOW_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_show;

#endif
