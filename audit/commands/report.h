/* The `ardyn-audit report` command. */
#ifndef AUDIT_COMMANDS_REPORT_H
#define AUDIT_COMMANDS_REPORT_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_report;

#endif
