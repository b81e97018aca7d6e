#include "audit/commands/bundle.h"
#include "audit/commands/check.h"
#include "audit/commands/contracts.h"
#include "audit/commands/export.h"
#include "audit/commands/heads.h"
#include "audit/commands/list.h"
#include "audit/commands/redact.h"
#include "audit/commands/report.h"
#include "audit/commands/sample.h"
#include "audit/commands/show.h"
#include "audit/commands/stats.h"
#include "audit/commands/timeline.h"
#include "audit/commands/trust.h"
#include "formats/base/program.h"
#include "formats/os/log.h"
#include "formats/os/usage.h"

static const struct command *const commands[] = {
    &audit_stats.command,     &audit_list.command,
    &audit_show.command,      &audit_sample.command,
    &audit_report.command,    &audit_timeline.command,
    &audit_contracts.command, &audit_check.command,
    &audit_heads.command,     &audit_export.command,
    &audit_bundle.command,    &audit_redact.command,
    &audit_trust.command,     nullptr,
};

static const struct command program = {
    .usage = "COMMAND [OPTION]... PATH...",
    .description = "Answers questions about receipts of MCP tool calls, offline. Each command "
                   "first verifies all its input like ardyn-verify, and marks the evidence that "
                   "fails. A PATH is a log, a receipt document, a directory, an archive, or - for "
                   "standard input. Run `ardyn-audit COMMAND --help` for the options of a command.",
    .epilogue = "Exit codes:\n"
                "  0: success\n"
                "  1: verification failed; for check, also a policy violation\n"
                "  2: usage error, or the command could not be completed\n"
                "  3: a log is missing, or an entry was not witnessed in time; for check, any\n"
                "     gap that is not allowed\n",
    .examples = "  ardyn-audit stats --since 2026-10-01 --until 2027-01-01 q4.tar.gz\n"
                "  ardyn-audit timeline --since 2h --grep id_rsa ~/.local/state/ardyn/store\n"
                "  ardyn-audit check --trust ci.jwk --policy policy.json logs/\n",
    .commands = commands,
};

int
main(int argc, char **argv)
{
	program_init("ardyn-audit");
	return options_dispatch_command(&program, argc, argv);
}
