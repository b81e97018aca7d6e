/* The `ardyn-audit redact` command. */
#ifndef AUDIT_COMMANDS_REDACT_H
#define AUDIT_COMMANDS_REDACT_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_redact;

#endif
