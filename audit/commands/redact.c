#include "audit/commands/redact.h"

#include <inttypes.h>

#include "audit/commands/command_output.h"
#include "audit/copy/destination.h"
#include "audit/copy/ledger_copy.h"
#include "audit/copy/readback.h"
#include "audit/copy/redactor.h"
#include "audit/query/unmatched_globs.h"
#include "formats/os/log.h"

struct redact_command {
	struct sink sink;
	struct command_output output;
	const char *path;
	const struct engine_options *engine_options;
	struct redactor redactor;
	struct ledger_copies ledgers;
	struct unmatched_globs unmatched_globs;
	uint64_t matching_record_count;
};

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *,
         bool in_document)
{
	struct redact_command *command = (struct redact_command *)sink;

	unmatched_globs_remove_matches(&command->unmatched_globs, &checked->entry.record);
	command->matching_record_count +=
	    filter_search(command->output.query.filter, checked->entry.signed_bytes) == MATCH_FOUND;
	redactor_add_entry(&command->redactor, checked, in_document);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	redactor_add_receipt(&((struct redact_command *)sink)->redactor, receipt);
}

static void
on_log_end(struct sink *sink, const struct log_end *end)
{
	redactor_end_log(&((struct redact_command *)sink)->redactor, end);
}

static void
on_ledger_text(struct sink *sink, const struct source_location *, struct bytes chunk, bool is_first)
{
	struct redact_command *command = (struct redact_command *)sink;

	ledger_copies_add_text(&command->ledgers, &command->redactor.staging, chunk, is_first);
}

static void
print_counts(struct redact_command *command)
{
	static const struct table_column columns[] = {
	    {"kind", "Entry kind", CELL_TEXT},
	    {"withheld", "Withheld now", CELL_NUMBER},
	    {"withheld_before", "Withheld before", CELL_NUMBER},
	    {"readable", "Still readable", CELL_NUMBER}};
	static const struct table_schema schema = TABLE_SCHEMA("bodies", "bodies", columns);

	command_output_begin_table(&command->output, &schema, nullptr);
	for (enum record_kind kind = 0; kind < KIND_COUNT; kind++) {
		if (command->redactor.withheld_counts[kind] +
		        command->redactor.already_withheld_counts[kind] +
		        command->redactor.readable_counts[kind] >
		    0)
			command_output_add_row(
			    &command->output,
			    (struct cell[]){
			        STRING_CELL(kind == KIND_UNKNOWN ? "other"
			                                         : record_kind_to_string(kind)),
			        NUMBER_CELL(command->redactor.withheld_counts[kind]),
			        NUMBER_CELL(command->redactor.already_withheld_counts[kind]),
			        NUMBER_CELL(command->redactor.readable_counts[kind])},
			    false);
	}
	table_end(&command->output.table);
}

static uint64_t
count_withheld(const struct redact_command *command)
{
	uint64_t total = 0;

	for (enum record_kind kind = 0; kind < KIND_COUNT; kind++)
		total += command->redactor.withheld_counts[kind];
	return total;
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct redact_command *command = (struct redact_command *)sink;
	struct error err;

	ledger_copies_finish(&command->ledgers, &command->redactor.staging);
	redactor_finish(&command->redactor, destination_is_copy_allowed(summary));
	if (!destination_is_copy_allowed(summary)) {
		command_output_add_note(&command->output, NOTHING_WRITTEN);
		return;
	}
	/*
	 * A mistyped filter must not produce an unredacted copy that the user believes is redacted.
	 */
	if (count_withheld(command) == 0) {
		command_output_report_error(&command->output,
		                            "%s: not written: no content matches the filters",
		                            command->path);
		return;
	}
	if (command->unmatched_globs.count > 0) {
		const struct unmatched_glob *unmatched = &command->unmatched_globs.items[0];

		command_output_report_error(
		    &command->output,
		    "%s: not written: %s \"%s\" matches nothing in the evidence; "
		    "correct it or remove it",
		    command->path, unmatched->option_name, unmatched->glob);
		return;
	}
	if (command->output.query.aborted_search_count > 0) {
		command_output_report_error(
		    &command->output, "%s: not written: a body exceeds the size limit of --regex",
		    command->path);
		return;
	}
	if (!command->redactor.staging.has_failed &&
	    !readback_verify_copy(command->redactor.staging.directory, command->engine_options, 0,
	                          &err)) {
		command_output_report_error(&command->output, "%s: not written: %s", command->path,
		                            err.message);
		return;
	}
	if (!staging_publish(&command->redactor.staging, nullptr, command->path, &err)) {
		command_output_report_error(&command->output, "%s", err.message);
		return;
	}
	print_counts(command);
	command_output_add_note(&command->output, "Wrote %s. Verify it with --allow withheld.",
	                        command->path);
	command_output_add_note(
	    &command->output,
	    "Every record stays readable: servers, tools, methods, actors, hosts, labels, "
	    "endpoints, ids, times, durations, outcomes and the length of each body.");
	if (command->matching_record_count > 0)
		command_output_add_note(&command->output,
		                        "WARNING: the search text also occurs in %" PRIu64
		                        " signed records, which cannot be redacted.",
		                        command->matching_record_count);
}

static int
run_redact(struct command_args *args)
{
	const struct filter *filter = &args->filter;
	struct redact_command command = {.sink = {.entry = on_entry,
	                                          .receipt = on_receipt,
	                                          .log_end = on_log_end,
	                                          .ledger_text = on_ledger_text,
	                                          .end = on_end},
	                                 .path = options_get_value(&args->options, "output"),
	                                 .engine_options = &args->verify.engine};
	struct error err;

	if (!destination_check_outside_inputs(command.path, &args->verify, &err) ||
	    !destination_check_directory(command.path, &err) ||
	    !redactor_init(&command.redactor, &command.output.query, filter, command.path, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	command.unmatched_globs = unmatched_globs_create(filter);
	args->verify.engine.delivers_ledger_text = true;
	command_output_init(&command.output, args->format, args);
	int status = command_output_run(&command.output, &command.sink);

	staging_free(&command.redactor.staging);
	ledger_copies_free(&command.ledgers);
	free(command.unmatched_globs.items);
	return status;
}

static const struct command_option option_table[] = {
    {"output", "DIR", "Write the copy to DIR, a new or empty directory.", .short_name = 'o',
     .is_required = true, .rejects_repeat = true},
    {},
};

const struct audit_command audit_redact = {
    .command.name = "redact",
    .command.summary = "Copy evidence with selected content withheld.",
    .command.usage = "-o OUT_DIR [OPTION]... PATH...",
    .command.description =
        "Copies all the evidence, including ledgers, and withholds the content that matches the "
        "filters, or all content if there is no filter. A call's request, reply "
        "and related messages are withheld together. The copy still verifies. "
        "No signing key is needed, and the input is not modified.",
    .command.examples = "  ardyn-audit redact --server payroll -o for-auditor/ store/\n"
                        "  ardyn-audit redact --grep ann@example.com -o cleaned/ q4.tar.gz\n",
    .command.sections = {{.options = option_table},
                         FORMAT_SECTION,
                         FILTER_SECTIONS,
                         VERIFY_SECTION},
    .command.run = command_line_run_command,
    .run = run_redact,
};
