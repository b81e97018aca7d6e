#include "verify/report/messages.h"

#include "formats/base/utf8.h"

constexpr size_t NAME_DISPLAY_MAX_BYTES = 200;

const char *
messages_get_result(const struct summary *summary)
{
	static const char *const results[] = {
	    [STATUS_PASSED] = "PASSED",
	    [STATUS_FAILED] = "FAILED",
	    [STATUS_NOT_CHECKED] = "NOT CHECKED",
	    [STATUS_INCOMPLETE] = "INCOMPLETE",
	};

	return results[summary->exit_status];
}

static void
format_classes(struct buffer *out, unsigned classes)
{
	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1)
		if (classes & bit)
			buffer_printf(out, "%s%s", issue_class_get_name(bit),
			              classes >= bit << 1 ? "," : "");
}

void
format_conclusion(struct buffer *out, const struct summary *summary)
{
	if (summary->conclusion) {
		buffer_append_string(out, summary->conclusion);
		return;
	}
	switch (summary->exit_status) {
	case STATUS_FAILED:
		buffer_append_string(out, "Verification failed: do not rely on this evidence.");
		return;
	case STATUS_NOT_CHECKED:
		buffer_append_string(
		    out, "Part of the input could not be checked, so it is not verified.");
		return;
	case STATUS_INCOMPLETE:
		buffer_append_string(
		    out, "The evidence is authentic but has gaps. To accept them: --allow ");
		format_classes(out, summary->classes & ~summary->allowed_classes);
		return;
	case STATUS_PASSED:
		buffer_append_string(out, "The evidence is authentic");
		if (summary->classes != 0) {
			buffer_append_string(out, ", with gaps that you allowed: ");
			format_classes(out, summary->classes);
		}
		buffer_append_string(out,
		                     summary->receipt_count == 0 ? ". It records no call." : ".");
	}
}

void
format_count(struct buffer *out, uint64_t count, const char *noun)
{
	buffer_append_uint(out, count);
	buffer_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

/* Appends the separator before item `index` of `count`, as in "a, b and c". */
static void
append_list_separator(struct buffer *out, size_t index, size_t count)
{
	if (index > 0)
		buffer_append_string(out, index + 1 < count ? ", " : " and ");
}

/* Omits a fraction of zero, which every witness time has. */
static void
append_time(struct buffer *out, int64_t time_us)
{
	struct timestamp_text time = timestamp_format(time_us);

	buffer_printf(out, time_us % SECOND_US == 0 ? "%.19sZ" : "%s", time.text);
}

static void
append_witness_names(struct buffer *out, const struct witnessing_summary *witnessing)
{
	const struct witness_policy *policy = witnessing->options->policy;
	uint64_t witnesses = 0;
	size_t index = 0;

	for (size_t i = 0; i < witnessing->ledger_count; i++)
		witnesses |= witnessing->ledgers[i].witnesses;
	for (int i = 0; i < policy->witness_count; i++) {
		if (!(witnesses >> i & 1))
			continue;
		append_list_separator(out, index++, (size_t)__builtin_popcountll(witnesses));
		buffer_append_string(out, policy->witnesses[i].name);
	}
}

static void
append_proved_period(struct buffer *out, const struct summary *summary, int64_t from_us,
                     int64_t to_us)
{
	const struct witnessing_summary *witnessing = &summary->witnessing;
	/* A call that failed or has no result is still recorded, so it is no gap in this sense. */
	unsigned gaps = summary->classes &
	                ~(unsigned)(CLASS_PARTIAL | CLASS_UNKNOWN | CLASS_FAIL | CLASS_NOT_CHECKED);

	buffer_append_string(out, "The evidence of ");
	for (size_t i = 0; i < witnessing->ledger_count; i++) {
		append_list_separator(out, i, witnessing->ledger_count);
		buffer_append_string(out, witnessing->ledgers[i].origin);
	}
	buffer_append_string(out, " is complete and unaltered from ");
	append_time(out, from_us);
	buffer_append_string(out, " to ");
	append_time(out, to_us);
	buffer_append_string(out, ", witnessed by ");
	append_witness_names(out, witnessing);
	buffer_append_string(out, " with a largest delay of ");
	format_count(out, (uint64_t)witnessing->max_delay_s, "second");
	if (gaps != 0) {
		buffer_append_string(out, ", except for the reported gaps (");
		format_classes(out, gaps);
		buffer_append_char(out, ')');
	}
	buffer_append_char(out, '.');
}

void
messages_append_witness_statement(struct buffer *out, const struct summary *summary)
{
	const struct witnessing_summary *witnessing = &summary->witnessing;
	const struct witnessing_options *options = witnessing->options;

	if (!options || !options->policy) {
		buffer_append_string(out,
		                     "No witness was checked (--witnesses), so the times and the "
		                     "completeness of the evidence rest on the key's holder.");
		return;
	}
	if (!witnessing->is_proved) {
		buffer_append_string(out,
		                     "The witnesses do not prove that the evidence is complete and "
		                     "unaltered, for the reasons that this report lists.");
		return;
	}
	int64_t from_us = options->has_since ? options->since_us : INT64_MIN;
	int64_t to_us = options->has_until ? options->until_us : INT64_MAX;

	/* Only the time that every ledger covers is proved. */
	for (size_t i = 0; i < witnessing->ledger_count; i++) {
		const struct ledger_summary *ledger = &witnessing->ledgers[i];

		if (!options->has_since && ledger->from_us > from_us)
			from_us = ledger->from_us;
		if (!options->has_until && ledger->to_us < to_us)
			to_us = ledger->to_us;
	}
	if (from_us <= to_us) {
		append_proved_period(out, summary, from_us, to_us);
		return;
	}
	buffer_append_string(out, "The witnesses prove no period complete: it would start at ");
	append_time(out, from_us);
	buffer_append_string(out, ", which is after its end at ");
	append_time(out, to_us);
	buffer_append_char(out, '.');
}

/* Appends " (2 call failed, 1 content withheld)", or " (call failed)" for a single cause. */
static void
format_partial_causes(struct buffer *out, const struct summary *summary)
{
	const char *separator = "";

	buffer_append_string(out, " (");
	for (enum partial_cause cause = 0; cause < PARTIAL_CAUSE_COUNT; cause++) {
		uint64_t count = summary->partial_counts[cause];

		if (count == 0)
			continue;
		buffer_append_string(out, separator);
		if (count < summary->verdict_counts[VERDICT_PARTIAL]) {
			buffer_append_uint(out, count);
			buffer_append_char(out, ' ');
		}
		buffer_append_string(out, partial_cause_get_name(cause));
		separator = ", ";
	}
	buffer_append_char(out, ')');
}

void
format_verdict_counts(struct buffer *out, const struct summary *summary)
{
	const char *separator = ": ";

	format_count(out, summary->receipt_count, "receipt");
	for (enum verdict verdict = VERDICT_SUPPORTED; verdict > VERDICT_NOT_CHECKED; verdict--) {
		if (summary->verdict_counts[verdict] == 0)
			continue;
		buffer_append_string(out, separator);
		buffer_append_uint(out, summary->verdict_counts[verdict]);
		buffer_printf(out, " %s", verdict_get_name(verdict));
		if (verdict == VERDICT_PARTIAL)
			format_partial_causes(out, summary);
		separator = ", ";
	}
}

void
format_evidence_counts(struct buffer *out, const struct summary *summary)
{
	const struct {
		uint64_t count;
		const char *noun;
		bool is_always_shown;
	} parts[] = {
	    {summary->log_count, "log", summary->document_count == 0},
	    {summary->missing_log_count, "missing log", false},
	    {summary->document_count, "receipt document", false},
	    {summary->refusal_count, "refusal", false},
	    {summary->finding_count, "finding", false},
	    {summary->error_count, "error", false},
	    {summary->masked_count, "masked value", true},
	};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (parts[i].count == 0 && !parts[i].is_always_shown)
			continue;
		format_count(out, parts[i].count, parts[i].noun);
		buffer_append_string(out, i + 1 < COUNT_OF(parts) ? ", " : "");
	}
}

void
format_advice(struct buffer *out, const struct rule *rule)
{
	buffer_append_string(out, rule->advice);
	if (rule->issue_class >= FIRST_ALLOWABLE_CLASS)
		buffer_printf(out, " If this is expected, --allow %s accepts it.",
		              issue_class_get_name(rule->issue_class));
}

void
format_location(struct buffer *out, const struct source_location *location)
{
	buffer_append(out, location->source);
	if (location->line > 0) {
		buffer_append_char(out, ':');
		buffer_append_uint(out, location->line);
	}
}

void
format_call_name(struct buffer *out, const struct receipt *receipt)
{
	if (!receipt->call) {
		buffer_append_string(out, "an unknown call");
		return;
	}
	utf8_append_truncated(out, receipt->call->entry.record.server, NAME_DISPLAY_MAX_BYTES);
	buffer_append_string(out, " / ");
	utf8_append_truncated(out, receipt->call->entry.record.tool, NAME_DISPLAY_MAX_BYTES);
}

const char *
messages_get_trust_label(enum trust_status trust_status)
{
	static const char *const labels[] = {
	    [KEY_UNKNOWN] = "not trusted",
	    [KEY_REVOKED] = "revoked",
	    [KEY_OUTSIDE_VALIDITY] = "used outside its validity period",
	    [KEY_TRUSTED] = "trusted",
	};

	return labels[trust_status];
}
