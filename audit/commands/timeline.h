/* The `ardyn-audit timeline` command. */
#ifndef AUDIT_COMMANDS_TIMELINE_H
#define AUDIT_COMMANDS_TIMELINE_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_timeline;

#endif
