/* The json report, one streamed object, and the jsonl report, one object per line. */
#include "verify/report/json.h"

#include "formats/base/timestamp.h"
#include "formats/json/jansson_util.h"
#include "verify/report/json_rows.h"
#include "verify/report/messages.h"

/* ASCII only, so that no control or bidirectional character reaches a terminal or a CI log. */
constexpr size_t MEMBERS_ONLY = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED;

struct json_report {
	struct sink sink;
	struct output *output;
	struct json_rows rows;
	bool is_jsonl, has_receipts;
	/* The json format buffers these arrays, because they follow the receipts. */
	struct buffer findings, errors;
};

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct json_report *report = (struct json_report *)sink;
	struct buffer *out = &report->output->text;

	if (report->is_jsonl)
		buffer_append_string(out, "{\"type\":\"receipt\",");
	else
		buffer_append_string(out, report->has_receipts ? ",\n{" : "\n{");
	json_rows_append_receipt(&report->rows, out, receipt);
	buffer_append_string(out, report->is_jsonl ? "}\n" : "}");
	report->has_receipts = true;
	output_flush_if_full(report->output);
}

static json_t *
make_integer(uint64_t value)
{
	return json_integer((json_int_t)value);
}

/* Writes one jsonl line of `type`. Takes ownership of `members`. */
static void
add_line(struct json_report *report, const char *type, json_t *members)
{
	buffer_printf(&report->output->text, "{\"type\":\"%s\",", type);
	jansson_append(&report->output->text, members, MEMBERS_ONLY);
	buffer_append_string(&report->output->text, "}\n");
	output_flush_if_full(report->output);
}

static void
add_finding(struct json_report *report, const char *type, struct buffer *deferred,
            const struct finding *finding)
{
	json_t *object =
	    json_pack("{s:s,s:s,s:o*,s:o*,s:o*,s:o}", "code", finding->rule->code, "class",
	              issue_class_get_name(finding->rule->issue_class), "log",
	              jansson_new_string(finding->log), "source",
	              jansson_new_string(finding->location.source), "line",
	              finding->location.line > 0 ? make_integer(finding->location.line) : nullptr,
	              "message", jansson_new_string(bytes_from_string(finding->message)));

	if (finding->missing_logs)
		json_object_set_new(
		    object, "missing_logs",
		    json_pack("{s:o,s:o,s:o,s:o}", "store",
		              jansson_new_string(finding->missing_logs->store), "count",
		              make_integer(finding->missing_logs->count), "first",
		              make_integer(finding->missing_logs->first_number), "last",
		              make_integer(finding->missing_logs->last_number)));
	if (report->is_jsonl) {
		add_line(report, type, object);
		return;
	}
	buffer_append_string(deferred, deferred->len > 0 ? ",\n" : "\n");
	jansson_append(deferred, object, MEMBERS_ONLY & ~(size_t)JSON_EMBED);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct json_report *report = (struct json_report *)sink;

	add_finding(report, "finding", &report->findings, finding);
}

static void
on_error(struct sink *sink, const struct finding *error)
{
	struct json_report *report = (struct json_report *)sink;

	add_finding(report, "error", &report->errors, error);
}

static json_t *
build_class_names(unsigned classes)
{
	json_t *names = json_array();

	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1)
		if (classes & bit)
			json_array_append_new(names, json_string(issue_class_get_name(bit)));
	return names;
}

static json_t *
build_verdict_counts(const struct summary *summary)
{
	json_t *counts = json_object();

	for (enum verdict verdict = VERDICT_SUPPORTED; verdict > VERDICT_NOT_CHECKED; verdict--)
		json_object_set_new(counts, verdict_get_name(verdict),
		                    make_integer(summary->verdict_counts[verdict]));
	return counts;
}

static json_t *
build_signers(const struct summary *summary)
{
	json_t *list = json_array();

	for (const struct signer *signer = map_get_first(&summary->signers); signer;
	     signer = map_get_next(signer))
		json_array_append_new(list,
		                      json_pack("{s:s,s:o*,s:b,s:o}", "key",
		                                map_get_key(&summary->signers, signer).ptr, "name",
		                                jansson_new_string(bytes_from_string(signer->name)),
		                                "trusted", signer->trust_status == KEY_TRUSTED,
		                                "entries", make_integer(signer->entry_count)));
	return list;
}

static json_t *
build_period(const struct summary *summary)
{
	if (summary->first_us > summary->last_us)
		return json_null();
	struct timestamp_text first = timestamp_format(summary->first_us);
	struct timestamp_text last = timestamp_format(summary->last_us);

	return json_pack("{s:s,s:s}", "from", first.text, "to", last.text);
}

static json_t *
build_ledger_time(const struct ledger_summary *ledger, int64_t time_us)
{
	struct timestamp_text time = timestamp_format(time_us);

	return ledger->checkpoint_count > 0 ? json_string(time.text) : json_null();
}

static json_t *
build_ledger(const struct ledger_summary *ledger, const struct witness_policy *policy)
{
	json_t *names = json_array();

	for (int i = 0; i < policy->witness_count; i++)
		if (ledger->witnesses >> i & 1)
			json_array_append_new(names, jansson_new_string(bytes_from_string(
			                                 policy->witnesses[i].name)));
	return json_pack("{s:s,s:o,s:o,s:o,s:o}", "origin", ledger->origin, "from",
	                 build_ledger_time(ledger, ledger->from_us), "to",
	                 build_ledger_time(ledger, ledger->to_us), "checkpoints",
	                 make_integer(ledger->checkpoint_count), "witnesses", names);
}

static json_t *
build_witnessing_members(const struct summary *summary)
{
	const struct witnessing_summary *witnessing = &summary->witnessing;
	[[gnu::cleanup(buffer_free)]] struct buffer statement = {};
	json_t *ledgers = json_array();

	for (size_t i = 0; i < witnessing->ledger_count; i++)
		json_array_append_new(
		    ledgers, build_ledger(&witnessing->ledgers[i], witnessing->options->policy));
	messages_append_witness_statement(&statement, summary);
	return json_pack("{s:o,s:o,s:o}", "ledgers", ledgers, "max_delay_seconds",
	                 witnessing->ledger_count > 0 ? json_integer(witnessing->max_delay_s)
	                                              : json_null(),
	                 "witness_statement", jansson_new_string(buffer_get_bytes(&statement)));
}

static json_t *
build_summary(const struct summary *summary)
{
	json_t *skipped = json_array(), *omitted = json_array();

	for (size_t i = 0; i < summary->skipped.count; i++)
		json_array_append_new(skipped,
		                      jansson_new_string(summary->skipped.items[i].source));
	for (size_t i = 0; i < summary->omitted.count; i++) {
		const struct omitted_findings *findings = &summary->omitted.items[i];

		json_array_append_new(omitted,
		                      json_pack("{s:s,s:o*,s:o}", "code", findings->rule->code,
		                                "source", jansson_new_string(findings->source),
		                                "count", make_integer(findings->count)));
	}
	return json_pack("{s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o}", "receipts",
	                 make_integer(summary->receipt_count), "verdicts",
	                 build_verdict_counts(summary), "logs", make_integer(summary->log_count),
	                 "missing_logs", make_integer(summary->missing_log_count), "documents",
	                 make_integer(summary->document_count), "refusals",
	                 make_integer(summary->refusal_count), "masked",
	                 make_integer(summary->masked_count), "findings",
	                 make_integer(summary->finding_count), "findings_not_listed", omitted,
	                 "signers", build_signers(summary), "period", build_period(summary),
	                 "incomplete", build_class_names(summary->classes), "allowed",
	                 build_class_names(summary->allowed_classes), "skipped", skipped);
}

static void
add_array(struct json_report *report, const char *name, struct buffer *deferred)
{
	buffer_printf(&report->output->text, "\"%s\":[", name);
	buffer_append(&report->output->text, buffer_get_bytes(deferred));
	buffer_append_string(&report->output->text, "],\n");
	buffer_free(deferred);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct json_report *report = (struct json_report *)sink;
	json_t *trailer = json_pack("{s:o,s:i}", "summary", build_summary(summary), "exit",
	                            (int)summary->exit_status);

	json_object_update_new(json_object_get(trailer, "summary"),
	                       build_witnessing_members(summary));
	if (summary->conclusion)
		json_object_set_new(json_object_get(trailer, "summary"), "conclusion",
		                    jansson_new_string(bytes_from_string(summary->conclusion)));
	if (report->is_jsonl) {
		add_line(report, "summary", trailer);
	} else {
		buffer_append_string(&report->output->text, "],\n");
		add_array(report, "findings", &report->findings);
		add_array(report, "errors", &report->errors);
		jansson_append(&report->output->text, trailer, MEMBERS_ONLY);
		buffer_append_string(&report->output->text, "}\n");
	}
	json_rows_free(&report->rows);
	free(report);
}

static struct sink *
open_report(struct output *output, bool is_jsonl)
{
	struct json_report *report = memory_calloc(sizeof(*report));

	report->sink = (struct sink){
	    .receipt = on_receipt, .finding = on_finding, .error = on_error, .end = on_end};
	report->output = output;
	report->rows = json_rows_init();
	report->is_jsonl = is_jsonl;
	return &report->sink;
}

struct sink *
report_open_json(struct output *output)
{
	buffer_append_string(&output->text, "{\"receipts\":[");
	return open_report(output, false);
}

struct sink *
report_open_jsonl(struct output *output)
{
	return open_report(output, true);
}
