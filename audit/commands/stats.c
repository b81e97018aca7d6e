#include "audit/commands/stats.h"

#include "audit/commands/command_output.h"
#include "audit/render/overview.h"
#include "formats/os/usage.h"

static const struct overview_table *const tables[] = {
    &overview_stores,   &overview_logs,           &overview_coverage_gaps, &overview_entries,
    &overview_verdicts, &overview_reconciliation, &overview_calls,
};

struct stats_command {
	struct sink sink;
	struct command_output output;
	struct call_stats stats;
	const struct overview_table *selected_table;
};

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct stats_command *command = (struct stats_command *)sink;

	call_stats_add_receipt(&command->stats, receipt, command->output.query.is_selected);
}

/* Text output omits the logs table by default, because its length would hide the other tables. */
static bool
is_table_printed(const struct stats_command *command, const struct overview_table *table)
{
	return command->selected_table
	           ? table == command->selected_table
	           : table != &overview_logs || command->output.format != FORMAT_TEXT;
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct stats_command *command = (struct stats_command *)sink;
	struct overview overview = {&command->output.query.log_index, &command->stats, summary};
	[[gnu::cleanup(buffer_free)]] struct buffer completeness = {};

	call_stats_finish(&command->stats);
	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		if (!is_table_printed(command, tables[i]))
			continue;
		command_output_begin_table(&command->output, &tables[i]->schema, tables[i]->title);
		tables[i]->add_rows(&command->output.table, &overview);
		table_end(&command->output.table);
	}
	command_output_add_member(&command->output, "whole",
	                          json_boolean(overview_is_complete(&overview)));
	overview_append_completeness(&completeness, &overview);
	if (command->output.format != FORMAT_JSON)
		command_output_add_note(&command->output, "%s", buffer_get_string(&completeness));
}

static int
run_stats(struct command_args *args)
{
	struct stats_command command = {.sink = {.receipt = on_receipt, .end = on_end},
	                                .stats = call_stats_init()};
	const char *name = options_get_value(&args->options, "table");

	if (!name && args->format == FORMAT_CSV)
		name = overview_calls.schema.name;
	for (size_t i = 0; name && i < COUNT_OF(tables); i++)
		if (strcmp(name, tables[i]->schema.name) == 0)
			command.selected_table = tables[i];
	if (name && !command.selected_table)
		return usage_report_error("--table: \"%s\" is not one of stores, logs, unrecorded, "
		                          "entries, verdicts, reconciliation and calls",
		                          name);
	command_output_init(&command.output, args->format, args);
	int status = command_output_run(&command.output, &command.sink);

	call_stats_free(&command.stats);
	return status;
}

static const struct command_option option_table[] = {
    {"table", "NAME", "Print only this table. CSV output has one table (default: calls).",
     .choices = "stores, logs, unrecorded, entries, verdicts, reconciliation, calls",
     .rejects_repeat = true},
    {},
};

const struct audit_command audit_stats = {
    .command.name = "stats",
    .command.summary = "Check that the logs are complete, and count the calls.",
    .command.usage = "[OPTION]... PATH...",
    .command.description =
        "Shows each store's log numbers, missing logs, open logs and unrecorded periods. "
        "Reconciles entries with receipts, and counts calls by server, tool and actor.",
    .command.examples = "  ardyn-audit stats --since 2026-10-01 --until 2027-01-01 q4.tar.gz\n"
                        "  ardyn-audit stats --table logs --format csv store/ > logs.csv\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_stats,
};
