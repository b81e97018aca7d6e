/* The `ardyn-audit heads` command. */
#ifndef AUDIT_COMMANDS_HEADS_H
#define AUDIT_COMMANDS_HEADS_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_heads;

#endif
