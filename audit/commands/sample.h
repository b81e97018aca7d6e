/* The `ardyn-audit sample` command. */
#ifndef AUDIT_COMMANDS_SAMPLE_H
#define AUDIT_COMMANDS_SAMPLE_H

#include "audit/commands/command_line.h"

extern const struct audit_command audit_sample;

#endif
