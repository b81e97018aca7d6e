/* The `ardyn-audit contracts` command. */
#ifndef AUDIT_COMMANDS_CONTRACTS_H
#define AUDIT_COMMANDS_CONTRACTS_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_contracts;

#endif
