#include "audit/commands/command_output.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "formats/base/escape.h"
#include "formats/os/log.h"
#include "verify/cli/file_output.h"
#include "verify/cli/run_engine.h"
#include "verify/report/messages.h"
#include "verify/report/report.h"
#include "verify/rules/explain.h"

constexpr uint64_t FAILURES_PRINTED_MAX = 10;
constexpr uint64_t SPREADSHEET_MAX_ROWS = 1048575;

/*
 * Counts a failure. If it is within the print limit, writes `title` to output->scratch and returns
 * true.
 */
static bool
begin_failure(struct command_output *output, const char *title)
{
	output->failure_count++;
	if (output->failure_count > FAILURES_PRINTED_MAX)
		return false;
	output->scratch.len = 0;
	buffer_printf(&output->scratch, "%s: ", title);
	return true;
}

/* Appends output->scratch and `location` to `lines`, escaped. */
static void
append_finding_line(struct command_output *output, struct buffer *lines,
                    const struct source_location *location)
{
	if (location->source.ptr) {
		buffer_append_string(&output->scratch, " (");
		format_location(&output->scratch, location);
		buffer_append_char(&output->scratch, ')');
	}
	escape_terminal(lines, buffer_get_bytes(&output->scratch));
	buffer_append_char(lines, '\n');
}

/* UNTRUSTED receipts are not listed: one finding per key covers all its receipts. */
static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct command_output *output = (struct command_output *)sink;

	if (receipt->verdict != VERDICT_INVALID || !begin_failure(output, "INVALID"))
		return;
	struct receipt_id id = receipt_format_id(receipt);

	buffer_printf(&output->scratch, "receipt %s: ", id.text);
	explain_receipt(&output->scratch, receipt);
	append_finding_line(output, &output->failures, &receipt->location);
}

/* A finding of these classes changes a result without marking any row. */
static void
record_gap(struct command_output *output, const struct finding *finding)
{
	if (!(finding->rule->issue_class & (CLASS_MISSING_LOG | CLASS_TIMING | CLASS_UNWITNESSED)))
		return;
	output->gap_count++;
	if (output->gap_count > FAILURES_PRINTED_MAX)
		return;
	output->scratch.len = 0;
	buffer_printf(&output->scratch, "%s: %s", finding->rule->code, finding->message);
	append_finding_line(output, &output->gaps, &finding->location);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct command_output *output = (struct command_output *)sink;

	record_gap(output, finding);
	if (finding->rule->issue_class != CLASS_FAIL || !begin_failure(output, finding->rule->code))
		return;
	buffer_append_string(&output->scratch, finding->message);
	append_finding_line(output, &output->failures, &finding->location);
}

void
command_output_verify_standalone(struct command_output *output, struct owned_receipt *owned)
{
	if (!owned_receipt_fails_standalone(owned))
		return;
	output->fails_standalone = true;
	on_receipt(&output->sink, &owned->receipt);
}

bool
command_output_displays_witness_time(const struct command_output *output)
{
	return output->format == FORMAT_TEXT && output->engine_options->witnessing.policy;
}

unsigned
command_output_get_blocking_classes(const struct command_output *output)
{
	unsigned classes = CLASS_MISSING_LOG | CLASS_UNWITNESSED;

	if (filter_has_period(output->query.filter) || output->engine_options->witnessing.policy)
		classes |= CLASS_TIMING;
	return classes;
}

enum exit_status
command_output_get_evidence_status(const struct command_output *output,
                                   const struct summary *summary)
{
	return exit_status_from_classes(summary->classes,
	                                summary->allowed_classes |
	                                    ~command_output_get_blocking_classes(output));
}

static void
append_incomplete_conclusion(struct buffer *out, const struct command_output *output,
                             const struct summary *summary)
{
	unsigned classes = summary->classes & ~summary->allowed_classes;

	buffer_append_string(out, "INCOMPLETE. ");
	if (classes & CLASS_UNWITNESSED) {
		buffer_append_string(out,
		                     "Entries in the period are not witnessed, so they could be "
		                     "fabricated. To accept that: --allow unwitnessed");
		return;
	}
	if (!(classes & CLASS_MISSING_LOG)) {
		buffer_append_string(
		    out, output->engine_options->witnessing.policy
		             ? "Timestamps go backwards or disagree with the witness times, so "
		               "entries could be backdated."
		             : "Timestamps go backwards, so the period may lack calls.");
		buffer_append_string(out, " To accept that: --allow timing");
		return;
	}
	if (summary->missing_log_count > 0)
		buffer_printf(out, "Logs missing from the input: %" PRIu64 ".",
		              summary->missing_log_count);
	else
		buffer_append_string(out, "A store's logs do not form one sequence.");
	buffer_append_string(out, " To accept that: --allow missing-log");
}

static void
append_conclusion(struct buffer *out, const struct command_output *output,
                  const struct summary *summary)
{
	if (summary->exit_status == STATUS_FAILED || output->fails_standalone) {
		buffer_append_string(
		    out, "THE EVIDENCE FAILS. What is marked INVALID or UNTRUSTED is only "
		         "a claim, and the rest may be incomplete.");
		return;
	}
	if (summary->exit_status == STATUS_NOT_CHECKED) {
		buffer_append_string(
		    out, "NOT CHECKED. Some of the input could not be verified, so this "
		         "may be incomplete.");
		return;
	}
	if (command_output_get_evidence_status(output, summary) == STATUS_INCOMPLETE) {
		append_incomplete_conclusion(out, output, summary);
		return;
	}
	const char *separator = ". Authentic, with gaps: ";

	buffer_append_string(out, "Verified ");
	format_verdict_counts(out, summary);
	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1) {
		if (summary->classes & bit) {
			buffer_printf(out, "%s%s", separator, issue_class_get_name(bit));
			separator = ", ";
		}
	}
	buffer_append_char(out, '.');
}

static void
report_search_coverage(struct command_output *output)
{
	const struct query *query = &output->query;

	if (query->filter->searches.count == 0)
		return;
	command_output_add_member(output, "search",
	                          json_pack("{s:I,s:I}", "bodies_not_seen",
	                                    (json_int_t)query->unsearched_body_count,
	                                    "bodies_masked", (json_int_t)query->masked_body_count));
	command_output_add_note(output,
	                        "Bodies not searched (withheld or tampered): %" PRIu64
	                        ". Bodies with masked values: %" PRIu64 ".",
	                        query->unsearched_body_count, query->masked_body_count);
}

/* JSON output has the statement in the verifier's summary. */
static void
add_witness_statement(struct command_output *output, const struct summary *summary)
{
	[[gnu::cleanup(buffer_free)]] struct buffer statement = {};

	if (output->format == FORMAT_JSON)
		return;
	messages_append_witness_statement(&statement, summary);
	if (statement.len > 0)
		command_output_add_note(output, "%s", buffer_get_string(&statement));
}

/* A saved file has no exit status, so its content must show that verification failed. */
static void
append_failure_marker(struct command_output *output, enum exit_status status,
                      const char *conclusion)
{
	struct cell cells[TABLE_MAX_COLUMNS] = {STRING_CELL(conclusion)};

	if (output->is_raw || output->has_failing_row)
		return;
	if (output->format == FORMAT_CSV && output->has_tables)
		table_add_row(&output->table, cells, true);
	if (output->format == FORMAT_JSONL)
		buffer_printf(&output->stream.text, "{\"type\":\"%s\",\"message\":\"%s\"}\n",
		              status == STATUS_INCOMPLETE ? "incomplete" : "failure", conclusion);
	buffer_free(&output->table.scratch);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct command_output *output = (struct command_output *)sink;
	bool is_in_text = output->format == FORMAT_TEXT && !output->is_raw;
	enum exit_status status = output->fails_standalone
	                              ? STATUS_FAILED
	                              : command_output_get_evidence_status(output, summary);
	bool has_failed = status != STATUS_PASSED;
	[[gnu::cleanup(buffer_free)]] struct buffer conclusion = {};

	/* Status 2 from command_output_report_error() takes precedence over status 3. */
	if (has_failed && (status != STATUS_INCOMPLETE || output->status == STATUS_PASSED))
		output->status = status;
	report_search_coverage(output);
	if (output->format == FORMAT_CSV && output->table.row_count > SPREADSHEET_MAX_ROWS)
		command_output_add_note(
		    output, "Excel opens only the first 1,048,575 rows; use a shorter period.");
	buffer_append(&output->notes, buffer_get_bytes(&output->gaps));
	if (output->gap_count > FAILURES_PRINTED_MAX)
		command_output_add_note(output,
		                        "... and %" PRIu64 " more gaps, which ardyn-verify lists.",
		                        output->gap_count - FAILURES_PRINTED_MAX);
	buffer_append(&output->notes, buffer_get_bytes(&output->failures));
	if (output->failure_count > FAILURES_PRINTED_MAX)
		command_output_add_note(output,
		                        "... and %" PRIu64 " more, which ardyn-verify lists.",
		                        output->failure_count - FAILURES_PRINTED_MAX);
	add_witness_statement(output, summary);
	append_conclusion(&conclusion, output, summary);
	if (has_failed)
		append_failure_marker(output, status, buffer_get_string(&conclusion));
	if (is_in_text) {
		buffer_append_string(&output->stream.text, output->has_tables ? "\n" : "");
		buffer_append(&output->stream.text, buffer_get_bytes(&output->notes));
		output_append_coloured(&output->stream, has_failed ? COLOUR_RED : COLOUR_GREEN,
		                       buffer_get_string(&conclusion));
		buffer_append_char(&output->stream.text, '\n');
		output->notes.len = 0;
	} else if (has_failed) {
		command_output_add_note(output, "%s", buffer_get_string(&conclusion));
	}
}

void
command_output_init(struct command_output *output, enum table_format format,
                    struct command_args *args)
{
	*output = (struct command_output){
	    .sink = {.receipt = on_receipt,
	             .finding = on_finding,
	             .error = on_finding,
	             .end = on_end},
	    .stream = output_from_fd(STDOUT_FILENO, "standard output"),
	    .table = {.output = &output->stream, .format = format, .zone = &args->zone},
	    .engine_options = &args->verify.engine,
	    .format = format,
	    .verifier_report = {.fd = -1}};
	query_init(&output->query, &args->filter);
	if (format == FORMAT_JSON)
		buffer_append_char(&output->stream.text, '{');
}

static void
end_json(struct command_output *output)
{
	struct span report, name, value;

	if (!span_parse(buffer_get_bytes(&output->verifier_report.text), &report, nullptr))
		abort(); /* The JSON reporter always writes valid JSON. */
	for (struct scanner members = span_iterate(report);
	     span_next_member(&members, &name, &value);)
		if (!span_equals_string(name, "receipts") && !span_equals_string(name, "exit"))
			buffer_printf(&output->stream.text, "%.*s:%.*s,\n", BYTES_ARG(name.raw),
			              BYTES_ARG(value.raw));
	buffer_printf(&output->stream.text, "\"exit\":%d}\n", (int)output->status);
}

int
command_output_run(struct command_output *output, struct sink *command)
{
	struct error err;

	command->next = &output->sink;
	if (output->format == FORMAT_JSON) {
		output->sink.next = report_open_json(&output->verifier_report);
		output->sink.next->receipt = nullptr;
	}
	output->query.sink.next = command;
	run_engine_with_progress(output->engine_options, &output->query.sink);
	if (output->format == FORMAT_JSON)
		end_json(output);
	/* EPIPE means that a reader such as `head` needs no more output. */
	if (!output_close(&output->stream, &err) && output->stream.write_errno != EPIPE)
		command_output_report_error(output, "%s", err.message);
	for (struct bytes rest = buffer_get_bytes(&output->notes), line;
	     bytes_split(&rest, '\n', &line);)
		log_info("%.*s", BYTES_ARG(line));
	buffer_free(&output->verifier_report.text);
	buffer_free(&output->failures);
	buffer_free(&output->gaps);
	buffer_free(&output->notes);
	buffer_free(&output->scratch);
	query_free(&output->query);
	return (int)output->status;
}

void
command_output_begin_table(struct command_output *output, const struct table_schema *schema,
                           const char *title)
{
	if (output->format == FORMAT_TEXT && title) {
		buffer_append_string(&output->stream.text, output->has_tables ? "\n" : "");
		output_append_coloured(&output->stream, COLOUR_BOLD, title);
		buffer_append_char(&output->stream.text, '\n');
	}
	output->has_tables = true;
	table_begin(&output->table, schema);
}

void
command_output_add_row(struct command_output *output, const struct cell *cells, bool fails)
{
	output->has_failing_row = output->has_failing_row || fails;
	table_add_row(&output->table, cells, fails);
}

void
command_output_add_note(struct command_output *output, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	output->scratch.len = 0;
	buffer_vprintf(&output->scratch, format, args);
	va_end(args);
	escape_terminal(&output->notes, buffer_get_bytes(&output->scratch));
	buffer_append_char(&output->notes, '\n');
}

void
command_output_add_member(struct command_output *output, const char *name, json_t *value)
{
	if (output->format != FORMAT_JSON) {
		json_decref(value);
		return;
	}
	buffer_printf(&output->stream.text, "\"%s\":", name);
	jansson_append(&output->stream.text, value, JSON_COMPACT | JSON_ENSURE_ASCII);
	buffer_append_string(&output->stream.text, ",\n");
}

void
command_output_report_error(struct command_output *output, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	output->scratch.len = 0;
	buffer_vprintf(&output->scratch, format, args);
	va_end(args);
	log_error("%s", buffer_get_string(&output->scratch));
	if (output->status != STATUS_FAILED)
		output->status = STATUS_NOT_CHECKED;
}
