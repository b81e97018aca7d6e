#include "audit/commands/report.h"

#include "audit/commands/command_output.h"
#include "audit/copy/destination.h"
#include "audit/html/report.h"
#include "formats/os/log.h"

struct report_command {
	struct sink sink;
	struct command_output output;
	struct report_settings settings;
	const char *path;
	struct call_stats stats;
	struct tool_versions tool_versions;
	struct issue_table issues;
	struct output refusal_text;
	struct table refusals;
};

static const struct table_column refusal_columns[] = {
    {"time", "Time", CELL_TIME}, {"code", "Code", CELL_TEXT},   {"server", "Server", CELL_TEXT},
    {"tool", "Tool", CELL_TEXT}, {"actor", "Actor", CELL_TEXT}, {"id", "Entry", CELL_TEXT},
};
static const struct table_schema refusal_schema =
    TABLE_SCHEMA("refusals", "refusal", refusal_columns);

static void
add_refusal(struct report_command *command, const struct record *record)
{
	struct receipt_id id =
	    receipt_format_id(&(struct receipt){.log = record->log, .seq = record->seq});

	table_add_row(&command->refusals,
	              (struct cell[]){TIME_CELL(record->time_us), cell_from_bytes(record->code),
	                              cell_from_bytes(record->server),
	                              cell_from_bytes(record->tool), cell_from_bytes(record->actor),
	                              STRING_CELL(id.text)},
	              false);
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *, bool)
{
	struct report_command *command = (struct report_command *)sink;
	const struct entry *entry = &checked->entry;

	tool_versions_add_entry(&command->tool_versions, checked,
	                        command->output.query.is_selected);
	if (!command->output.query.is_selected)
		return;
	if (entry->record.kind == KIND_CALL && command->issues.with_content)
		buffer_append(query_get_call_buffer(&command->output.query, checked),
		              entry->content);
	if (entry->record.kind == KIND_REFUSAL && checked_entry_is_verified(checked))
		add_refusal(command, &entry->record);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct report_command *command = (struct report_command *)sink;
	bool is_selected = command->output.query.is_selected;

	call_stats_add_receipt(&command->stats, receipt, is_selected);
	tool_versions_add_receipt(&command->tool_versions, receipt, is_selected);
	if (verdict_is_failure(receipt->verdict))
		issue_table_add_receipt(&command->issues, receipt, NO_BYTES);
	else if (is_selected && receipt->verdict != VERDICT_SUPPORTED)
		issue_table_add_receipt(
		    &command->issues, receipt,
		    buffer_get_bytes(query_get_call_buffer(&command->output.query, receipt->call)));
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	issue_table_add_finding(&((struct report_command *)sink)->issues, finding);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct report_command *command = (struct report_command *)sink;
	struct output page = {.fd = -1};
	struct error err;

	call_stats_finish(&command->stats);
	tool_versions_finish(&command->tool_versions);
	issue_table_finish(&command->issues, summary);
	table_end(&command->refusals);
	html_report_write(&page, &(struct report_data){
	                             &command->settings,
	                             {&command->output.query.log_index, &command->stats, summary},
	                             &command->tool_versions,
	                             &command->issues,
	                             buffer_get_bytes(&command->refusal_text.text),
	                             command->refusals.row_count});
	if (!destination_write(command->path, buffer_get_bytes(&page.text), 0600, &err))
		command_output_report_error(&command->output, "%s", err.message);
	else if (!command->output.is_raw)
		command_output_add_note(&command->output, "Wrote %s.", command->path);
	buffer_free(&page.text);
}

static bool
is_html_report(const char *path, struct bytes start)
{
	return bytes_ends_with_nocase(bytes_from_string(path), ".html") ||
	       bytes_contains(start, BYTES("<meta name=generator content=\"ardyn-audit "));
}

static int
run_report(struct command_args *args)
{
	const struct verify_options *verify = &args->verify;
	struct report_command command = {
	    .sink = {.entry = on_entry,
	             .receipt = on_receipt,
	             .finding = on_finding,
	             .error = on_finding,
	             .end = on_end},
	    .settings = {.filter = &args->filter,
	                 .zone = &args->zone,
	                 .now_us = args->now_us,
	                 .arguments = args->original_argv,
	                 .trust_paths = {verify->trust_paths.items, verify->trust_paths.count},
	                 .heads_paths = {verify->heads_paths.items, verify->heads_paths.count},
	                 .head_count = verify->heads.count,
	                 .witnesses_path = verify->witnesses_path},
	    .path = options_get_value(&args->options, "output"),
	    .stats = call_stats_init(),
	    .tool_versions = tool_versions_init(),
	    .issues = issue_table_init(&args->zone,
	                               options_get_value(&args->options, "content") != nullptr),
	    .refusal_text = {.fd = -1},
	    .refusals = {
	        .output = &command.refusal_text, .format = FORMAT_HTML, .zone = &args->zone}};
	struct error err;

	if (!destination_check_file(command.path, &args->verify, is_html_report, &err)) {
		log_error("%s", err.message);
		return EXIT_ERROR;
	}
	args->verify.engine.input.hash_inputs = true;
	table_begin(&command.refusals, &refusal_schema);
	command.refusals.listing_command = "ardyn-audit timeline";
	command_output_init(&command.output, FORMAT_TEXT, args);
	command.output.is_raw = strcmp(command.path, "-") == 0;
	int status = command_output_run(&command.output, &command.sink);

	call_stats_free(&command.stats);
	tool_versions_free(&command.tool_versions);
	issue_table_free(&command.issues);
	buffer_free(&command.refusal_text.text);
	return status;
}

static const struct command_option option_table[] = {
    {"output", "FILE", "Write the report to FILE, or - for standard output.", .short_name = 'o',
     .is_required = true, .rejects_repeat = true},
    {"content", nullptr, .help = "Include each exception's arguments and error message."},
    {},
};

const struct audit_command audit_report = {
    .command.name = "report",
    .command.summary = "Write an audit report as one HTML file.",
    .command.usage = "-o REPORT.html [OPTION]... PATH...",
    .command.description =
        "Writes a self-contained, printable HTML file with the conclusion, scope, reconciliation, "
        "charts, contract changes, refusals and exceptions. The report is also written if "
        "verification fails. It contains no request or reply unless --content is given.",
    .command.examples =
        "  ardyn-audit report --since 2026-10-01 --until 2027-01-01 -o q4.html q4.tar.gz\n",
    .command.sections = {{.options = option_table}, FILTER_SECTIONS, VERIFY_SECTION},
    .command.run = command_line_run_command,
    .prints_content = true,
    .run = run_report,
};
