/* The `ardyn-audit export` command. */
#ifndef AUDIT_COMMANDS_EXPORT_H
#define AUDIT_COMMANDS_EXPORT_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_export;

#endif
