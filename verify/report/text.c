/* The text report: each issue and its cause, the totals, and advice. */
#include "verify/report/text.h"

#include "formats/base/escape.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"

constexpr size_t CONTENT_DISPLAY_MAX_BYTES = 2000;
constexpr size_t SKIPPED_FILES_MAX = 20;

struct text_report {
	struct sink sink;
	struct output *output;
	struct buffer *out;
	struct buffer scratch;
	bool has_issues, shows_content;
	uint64_t receipt_count, call_count;
	/* The details of the first receipt, which are shown if it is the only one. */
	struct buffer first_request, receipt_detail;
	struct {
		const struct rule **items;
		size_t count, capacity;
	} reported_rules;
};

/* Moves report->scratch, which may contain untrusted text, to `out` with terminal escaping. */
static void
move_scratch_escaped(struct text_report *report, struct buffer *out)
{
	escape_terminal(out, buffer_get_bytes(&report->scratch));
	report->scratch.len = 0;
}

static void
add_label(struct buffer *out, const char *label)
{
	buffer_printf(out, "%-10s", label);
}

static void
add_field(struct buffer *out, const char *label, struct bytes value)
{
	if (!value.ptr)
		return;
	add_label(out, label);
	escape_terminal(out, value);
	buffer_append_char(out, '\n');
}

static void
add_content(struct buffer *out, const char *label, const struct checked_entry *checked)
{
	struct bytes content = checked->entry.content;

	if (!checked->entry.record.body_digest.ptr)
		return;
	add_label(out, label);
	escape_terminal(out, utf8_truncate(content, CONTENT_DISPLAY_MAX_BYTES));
	if (content.len > CONTENT_DISPLAY_MAX_BYTES || !content.ptr) {
		buffer_append_string(out, checked->is_withheld ? "(withheld: " : "... (total: ");
		format_count(out, checked->entry.record.body_bytes, "byte");
		buffer_append_char(out, ')');
	}
	buffer_append_char(out, '\n');
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *,
         bool in_document)
{
	struct text_report *report = (struct text_report *)sink;

	if (checked->entry.record.kind != KIND_CALL)
		return;
	report->call_count++;
	if (report->call_count > 1)
		return;
	/* Standard output may be a CI log, so a log's content is shown only in private. */
	report->shows_content =
	    in_document || report->output->is_terminal || report->output->is_private_file;
	add_content(&report->first_request, "Request", checked);
}

static void
format_receipt_detail(struct text_report *report, const struct receipt *receipt)
{
	const struct record *record = receipt_get_record(receipt);
	struct buffer *out = &report->receipt_detail;
	struct receipt_id id = receipt_format_id(receipt);

	add_field(out, "Receipt", bytes_from_string(id.text));
	add_label(out, "Verdict");
	buffer_printf(out, "%s: ", receipt_get_verdict_label(receipt));
	explain_receipt(&report->scratch, receipt);
	move_scratch_escaped(report, out);
	buffer_append_char(out, '\n');
	/* Altered or untrusted fields would look verified in this layout. */
	if (receipt->classes & CLASS_FAIL)
		return;
	add_field(out, "Server", record->server);
	add_field(out, "Tool", record->tool);
	add_field(out, "Actor", record->actor);
	add_field(out, "Time", record->time);
	if (receipt->witnessed_us != NOT_WITNESSED_US) {
		struct timestamp_text witnessed = timestamp_format(receipt->witnessed_us);

		add_field(out, "Witnessed", bytes_from_string(witnessed.text));
	}
	/* Without `entry` callbacks, as in `ardyn-audit check`, there is no content to show. */
	if (report->call_count == 0)
		return;
	if (!report->shows_content) {
		add_field(out, "Content", BYTES("shown on a terminal, or with --output text=FILE"));
		return;
	}
	buffer_append(out, buffer_get_bytes(&report->first_request));
	if (receipt->outcome)
		add_content(out, "Reply", receipt->outcome);
}

static void
begin_issue(struct text_report *report, const struct rule *rule, const char *title)
{
	size_t i = 0;

	while (i < report->reported_rules.count && report->reported_rules.items[i] != rule)
		i++;
	if (i == report->reported_rules.count)
		*LIST_APPEND(&report->reported_rules) = rule;
	output_append_coloured(
	    report->output, rule->issue_class < FIRST_ALLOWABLE_CLASS ? COLOUR_RED : COLOUR_YELLOW,
	    title);
	report->has_issues = true;
}

/* Writes the cause in report->scratch, and `location`. */
static void
end_issue(struct text_report *report, const struct source_location *location)
{
	buffer_append_string(report->out, "\n  why:   ");
	move_scratch_escaped(report, report->out);
	if (location->source.ptr) {
		buffer_append_string(report->out, "\n  where: ");
		format_location(&report->scratch, location);
		move_scratch_escaped(report, report->out);
	}
	buffer_append_char(report->out, '\n');
	output_flush_if_full(report->output);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct text_report *report = (struct text_report *)sink;

	if (report->receipt_count++ == 0)
		format_receipt_detail(report, receipt);
	if (receipt->verdict == VERDICT_SUPPORTED)
		return;
	struct receipt_id id = receipt_format_id(receipt);

	begin_issue(report, receipt_get_rule(receipt), receipt_get_verdict_label(receipt));
	buffer_append_string(report->out, "  receipt ");
	buffer_append_string(report->out, id.text);
	buffer_append_string(report->out,
	                     receipt->classes & CLASS_FAIL ? "\n  claim: " : "\n  call:  ");
	format_call_name(&report->scratch, receipt);
	move_scratch_escaped(report, report->out);
	buffer_append_string(report->out, " at ");
	buffer_append(report->out, receipt_get_record(receipt)->time);
	explain_receipt(&report->scratch, receipt);
	for (unsigned i = 0; i < PROBLEM_COUNT; i++)
		if (receipt->problems & 1u << i)
			buffer_printf(&report->scratch, " [%s]", rules[i].code);
	end_issue(report, &receipt->location);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct text_report *report = (struct text_report *)sink;

	begin_issue(report, finding->rule, finding->rule->code);
	buffer_printf(report->out, "  %s", finding->rule->meaning);
	buffer_append_string(&report->scratch, finding->message);
	end_issue(report, &finding->location);
}

static void
add_omitted_counts(struct text_report *report, const struct summary *summary)
{
	for (size_t i = 0; i < summary->omitted.count; i++) {
		const struct omitted_findings *findings = &summary->omitted.items[i];

		begin_issue(report, findings->rule, findings->rule->code);
		buffer_append_string(report->out, "  and ");
		buffer_append_uint(report->out, findings->count);
		buffer_append_string(report->out, findings->source.ptr ? " more in " : " more");
		escape_terminal(report->out, findings->source);
		buffer_append_char(report->out, '\n');
	}
}

static void
add_signers(struct text_report *report, const struct summary *summary)
{
	for (const struct signer *signer = map_get_first(&summary->signers); signer;
	     signer = map_get_next(signer)) {
		buffer_append(&report->scratch, map_get_key(&summary->signers, signer));
		if (signer->name)
			buffer_printf(&report->scratch, " (%s)", signer->name);
		add_label(report->out, "Signer");
		move_scratch_escaped(report, report->out);
		buffer_printf(report->out, ", %s\n",
		              messages_get_trust_label(signer->trust_status));
		output_flush_if_full(report->output);
	}
}

static void
add_skipped_files(struct text_report *report, const struct file_detail_list *skipped)
{
	for (size_t i = 0; i < skipped->count && i < SKIPPED_FILES_MAX; i++) {
		add_label(report->out, "Skipped");
		escape_terminal(report->out, skipped->items[i].source);
		buffer_printf(report->out, " (%.*s)\n", BYTES_ARG(skipped->items[i].detail));
	}
	if (skipped->count > SKIPPED_FILES_MAX) {
		add_label(report->out, "Skipped");
		buffer_printf(report->out, "%zu more, which --format json lists\n",
		              skipped->count - SKIPPED_FILES_MAX);
	}
}

static void
add_totals(struct text_report *report, const struct summary *summary)
{
	add_label(report->out, "Checked");
	format_verdict_counts(report->out, summary);
	buffer_append_char(report->out, '\n');
	add_label(report->out, "Evidence");
	format_evidence_counts(report->out, summary);
	buffer_append_char(report->out, '\n');
	add_signers(report, summary);
	if (summary->first_us <= summary->last_us) {
		struct timestamp_text first = timestamp_format(summary->first_us);
		struct timestamp_text last = timestamp_format(summary->last_us);

		add_label(report->out, "Period");
		buffer_printf(report->out, "%s to %s\n", first.text, last.text);
	}
	add_label(report->out, "Witnesses");
	messages_append_witness_statement(&report->scratch, summary);
	move_scratch_escaped(report, report->out);
	buffer_append_char(report->out, '\n');
	add_skipped_files(report, &summary->skipped);
}

/* Returns false if the rule at `index` is in `allowed`, or repeats an earlier rule's advice. */
static bool
needs_advice(const struct text_report *report, size_t index, unsigned allowed)
{
	const struct rule *rule = report->reported_rules.items[index];

	for (size_t i = 0; i < index; i++)
		if (strcmp(report->reported_rules.items[i]->advice, rule->advice) == 0)
			return false;
	return !(rule->issue_class & allowed);
}

static void
add_next_steps(struct text_report *report, const struct summary *summary)
{
	const struct signer *unknown_signer = map_get_first(&summary->signers);

	if (summary->exit_status == STATUS_PASSED)
		return;
	buffer_append_string(report->out, "\nWhat to do next\n");
	for (size_t i = 0; i < report->reported_rules.count; i++) {
		if (!needs_advice(report, i, summary->allowed_classes))
			continue;
		buffer_printf(report->out, "  %s: ", report->reported_rules.items[i]->code);
		format_advice(report->out, report->reported_rules.items[i]);
		buffer_append_char(report->out, '\n');
	}
	while (unknown_signer && unknown_signer->trust_status != KEY_UNKNOWN)
		unknown_signer = map_get_next(unknown_signer);
	if (unknown_signer)
		buffer_printf(report->out,
		              "  Once the owner has confirmed this exact key:\n"
		              "    echo %s >> trusted-keys.txt\n"
		              "  and verify again with --trust trusted-keys.txt\n",
		              map_get_key(&summary->signers, unknown_signer).ptr);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct text_report *report = (struct text_report *)sink;

	add_omitted_counts(report, summary);
	if (report->has_issues)
		buffer_append_char(report->out, '\n');
	if (report->receipt_count == 1 && report->call_count <= 1) {
		buffer_append(report->out, buffer_get_bytes(&report->receipt_detail));
		buffer_append_char(report->out, '\n');
	}
	add_totals(report, summary);
	add_next_steps(report, summary);
	buffer_append_char(report->out, '\n');
	output_append_coloured(report->output,
	                       summary->exit_status == STATUS_PASSED       ? COLOUR_GREEN
	                       : summary->exit_status == STATUS_INCOMPLETE ? COLOUR_YELLOW
	                                                                   : COLOUR_RED,
	                       messages_get_result(summary));
	buffer_printf(report->out, " (exit %d). ", (int)summary->exit_status);
	format_conclusion(report->out, summary);
	buffer_append_char(report->out, '\n');

	buffer_free(&report->scratch);
	buffer_free(&report->first_request);
	buffer_free(&report->receipt_detail);
	free(report->reported_rules.items);
	free(report);
}

struct sink *
report_open_text(struct output *output)
{
	struct text_report *report = memory_calloc(sizeof(*report));

	report->sink = (struct sink){.entry = on_entry,
	                             .receipt = on_receipt,
	                             .finding = on_finding,
	                             .error = on_finding,
	                             .end = on_end};
	report->output = output;
	report->out = &output->text;
	return &report->sink;
}
