/* The `ardyn-audit list` command. */
#ifndef AUDIT_COMMANDS_LIST_H
#define AUDIT_COMMANDS_LIST_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_list;

#endif
