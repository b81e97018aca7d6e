/* The `ardyn-audit trust` command. */
#ifndef AUDIT_COMMANDS_TRUST_H
#define AUDIT_COMMANDS_TRUST_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_trust;

#endif
