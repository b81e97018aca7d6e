/* The `ardyn-audit bundle` command. */
#ifndef AUDIT_COMMANDS_BUNDLE_H
#define AUDIT_COMMANDS_BUNDLE_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_bundle;

#endif
