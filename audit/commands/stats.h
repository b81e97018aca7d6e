/* The `ardyn-audit stats` command. */
#ifndef AUDIT_COMMANDS_STATS_H
#define AUDIT_COMMANDS_STATS_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_stats;

#endif
