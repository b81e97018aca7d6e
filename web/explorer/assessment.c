#include "web/explorer/assessment.h"

#include "audit/render/overview.h"
#include "verify/report/messages.h"

enum authenticity {
	AUTHENTICITY_NOT_CHECKED,
	AUTHENTICITY_NO_EVIDENCE,
	AUTHENTICITY_PARTLY_EVIDENCE,
	AUTHENTICITY_ALTERED,
	AUTHENTICITY_NO_KEY,
	AUTHENTICITY_WRONG_KEY,
	AUTHENTICITY_INVALID_KEY,
	AUTHENTICITY_AUTHENTIC,
};

static const struct {
	const char *status, *headline, *detail;
	const char *next_step; /* if nullptr, the advice of the issues is enough */
} answers[] = {
    [AUTHENTICITY_NOT_CHECKED] = {"not-checked", "Not fully checked",
                                  "Part of the input could not be checked, so the evidence is not "
                                  "verified.",
                                  nullptr},
    [AUTHENTICITY_NO_EVIDENCE] = {"not-evidence", "Not evidence",
                                  "No log or receipt could be read from the input, so nothing was "
                                  "verified.",
                                  "Open a log (.jsonl), a receipt (.json), or a directory or "
                                  "archive that contains them."},
    [AUTHENTICITY_PARTLY_EVIDENCE] = {"not-evidence", "Some files are not evidence",
                                      "A file has no well-formed entry: it is not evidence, or it "
                                      "is corrupt. Verification failed for that reason.",
                                      "If the listed files are not evidence, open the evidence "
                                      "without them. Otherwise request a new export."},
    [AUTHENTICITY_ALTERED] = {"altered", "Altered or corrupt",
                              "Part of the evidence is not as it was recorded. Do not rely on it.",
                              nullptr},
    [AUTHENTICITY_NO_KEY] = {"no-key", "No trusted key",
                             "No alteration was detected, but anyone can sign evidence. It is not "
                             "verified until you add the recorder's public key.",
                             nullptr},
    [AUTHENTICITY_WRONG_KEY] = {"wrong-key", "Signed with another key",
                                "The evidence is signed with a key that you have not trusted. "
                                "Either you have the wrong key, or someone else signed it.",
                                nullptr},
    [AUTHENTICITY_INVALID_KEY] = {"wrong-key", "Signed with a revoked or expired key",
                                  "Your trusted keys mark the signing key as revoked, or as not "
                                  "valid at the time of an entry.",
                                  nullptr},
    [AUTHENTICITY_AUTHENTIC] = {"authentic", "Authentic",
                                "Every entry is unaltered and signed with a key that you trust.",
                                nullptr},
};

/* These failures show that evidence is absent, not that an entry in the input is altered. */
static bool
is_coverage_failure(enum rule_id id)
{
	return id == RULE_LEDGER_MISSING || id == RULE_PERIOD_NOT_COVERED ||
	       id == RULE_WITNESSED_LOG_MISSING;
}

static bool
is_altered(const struct assessment_input *input)
{
	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		if (input->issues->counts[id] > 0 && rules[id].issue_class == CLASS_FAIL &&
		    id != RULE_KEY_UNTRUSTED && id != RULE_MALFORMED_ENTRY &&
		    !is_coverage_failure(id))
			return true;
	return input->has_damaged_file;
}

static bool
has_evidence(const struct summary *summary)
{
	for (size_t i = 0; i < summary->witnessing.ledger_count; i++)
		if (summary->witnessing.ledgers[i].location.source.ptr)
			return true;
	return summary->log_count + summary->document_count > 0;
}

static enum authenticity
get_key_problem(const struct assessment_input *input)
{
	for (const struct signer *signer = map_get_first(&input->summary->signers); signer;
	     signer = map_get_next(signer))
		if (signer->trust_status == KEY_UNKNOWN)
			return input->trusted_key_count > 0 ? AUTHENTICITY_WRONG_KEY
			                                    : AUTHENTICITY_NO_KEY;
	return AUTHENTICITY_INVALID_KEY;
}

static enum authenticity
get_authenticity(const struct assessment_input *input)
{
	if (!has_evidence(input->summary))
		return AUTHENTICITY_NO_EVIDENCE;
	if (is_altered(input))
		return AUTHENTICITY_ALTERED;
	if (input->issues->counts[RULE_KEY_UNTRUSTED] > 0)
		return get_key_problem(input);
	if (input->issues->counts[RULE_MALFORMED_ENTRY] > 0)
		return AUTHENTICITY_PARTLY_EVIDENCE;
	return input->summary->classes & CLASS_NOT_CHECKED ? AUTHENTICITY_NOT_CHECKED
	                                                   : AUTHENTICITY_AUTHENTIC;
}

struct time_range {
	int64_t from_us, to_us;
};

/* Returns the part of the requested period that every ledger, or else the logs, cover. */
static struct time_range
get_covered_range(const struct assessment_input *input)
{
	const struct witnessing_summary *witnessing = &input->summary->witnessing;
	const struct filter *period = input->log_index->filter;
	struct time_range range = {input->summary->first_us, input->summary->last_us};

	if (witnessing->is_period_covered) {
		range = (struct time_range){INT64_MIN, INT64_MAX};
		for (size_t i = 0; i < witnessing->ledger_count; i++) {
			const struct ledger_summary *ledger = &witnessing->ledgers[i];

			range.from_us =
			    ledger->from_us > range.from_us ? ledger->from_us : range.from_us;
			range.to_us = ledger->to_us < range.to_us ? ledger->to_us : range.to_us;
		}
	}
	range.from_us = period->since_us > range.from_us ? period->since_us : range.from_us;
	range.to_us = period->until_us < range.to_us ? period->until_us : range.to_us;
	return range.from_us <= range.to_us ? range : (struct time_range){INT64_MIN, INT64_MAX};
}

/* Without witnesses, only entries before and after a period show that the logs span it. */
static bool
exceeds_evidence(const struct assessment_input *input)
{
	const struct filter *period = input->log_index->filter;

	if (input->summary->witnessing.is_period_covered)
		return false;
	return (period->since_us != INT64_MIN && period->since_us < input->summary->first_us) ||
	       (period->until_us != INT64_MAX && period->until_us > input->summary->last_us);
}

static json_t *
build_completeness_answer(const char *status, const char *headline, struct buffer *detail,
                          struct time_range range)
{
	return json_pack("{s:s,s:s,s:o,s:o,s:o}", "status", status, "headline", headline, "detail",
	                 json_values_take_string(detail), "from",
	                 json_values_build_time(range.from_us), "to",
	                 json_values_build_time(range.to_us));
}

static json_t *
build_completeness(const struct assessment_input *input, enum authenticity authenticity)
{
	[[gnu::cleanup(buffer_free)]] struct buffer detail = {};
	const struct overview overview = {.log_index = input->log_index, .summary = input->summary};
	const struct time_range no_range = {INT64_MIN, INT64_MAX};

	if (authenticity != AUTHENTICITY_AUTHENTIC) {
		buffer_append_string(&detail, "Completeness can be established only for evidence "
		                              "that is authentic and fully checked.");
		return build_completeness_answer("unknown", "Not established", &detail, no_range);
	}
	if (input->summary->exit_status == STATUS_FAILED) {
		for (enum rule_id id = 0; id < RULE_COUNT; id++)
			if (is_coverage_failure(id) && input->issues->counts[id] > 0)
				buffer_printf(&detail, "%s ", rules[id].meaning);
		buffer_append_string(&detail, "Verification failed.");
		return build_completeness_answer("failed", "Not complete", &detail, no_range);
	}
	bool is_complete = overview_is_complete(&overview);
	bool has_policy = input->summary->witnessing.ledger_count > 0;
	struct time_range range = get_covered_range(input);

	if (is_complete && exceeds_evidence(input))
		buffer_append_string(&detail,
		                     "The period starts before the first entry or ends after "
		                     "the last, so calls in it may be missing.");
	else
		overview_append_completeness(&detail, &overview);
	buffer_append_char(&detail, ' ');
	if (has_policy)
		messages_append_witness_statement(&detail, input->summary);
	else
		buffer_append_string(
		    &detail,
		    "Without a witness policy, times and completeness rest on the key's holder.");
	if (!is_complete || exceeds_evidence(input) || range.from_us == INT64_MIN)
		return build_completeness_answer("incomplete", "May be incomplete", &detail, range);
	if (!has_policy)
		return build_completeness_answer("complete", "No gap found, not witnessed", &detail,
		                                 range);
	return input->summary->witnessing.is_proved
	           ? build_completeness_answer("witnessed", "Complete and witnessed", &detail,
	                                       range)
	           : build_completeness_answer("incomplete", "May be incomplete", &detail, range);
}

/* Appends `text` to `steps` unless it is already there: several rules share their advice. */
static void
add_step(json_t *steps, const char *text)
{
	for (size_t i = 0; i < json_array_size(steps); i++)
		if (strcmp(json_string_value(json_array_get(steps, i)), text) == 0)
			return;
	json_array_append_new(steps, json_string(text));
}

static void
add_issue_steps(json_t *steps, const struct issue_groups *issues, unsigned classes)
{
	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		if (issues->counts[id] > 0 && rules[id].issue_class & classes)
			add_step(steps, issue_groups_get_advice(&rules[id]));
}

static void
add_call_step(json_t *steps, uint64_t count, const char *description, const char *advice)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (count == 0)
		return;
	format_count(&text, count, "call");
	buffer_printf(&text, " %s. %s", description, advice);
	add_step(steps, buffer_get_string(&text));
}

static json_t *
build_next_steps(const struct assessment_input *input, enum authenticity authenticity)
{
	json_t *steps = json_array();

	if (answers[authenticity].next_step)
		add_step(steps, answers[authenticity].next_step);
	else
		add_issue_steps(steps, input->issues, CLASS_FAIL | CLASS_NOT_CHECKED);
	if (authenticity != AUTHENTICITY_AUTHENTIC)
		return steps;
	add_issue_steps(steps, input->issues, ~0u);
	if (exceeds_evidence(input) && input->summary->exit_status != STATUS_FAILED)
		add_step(steps, "Request the logs from before the period until after it.");
	add_call_step(steps, input->operations->counts[OPERATION_UNKNOWN], "had an unknown outcome",
	              "Check in the target system whether the tool ran.");
	add_call_step(steps, input->operations->counts[OPERATION_FAILED], "failed",
	              "Review the errors: a failed call may still have had side effects.");
	if (input->summary->witnessing.ledger_count == 0)
		add_step(steps,
		         "To rule out changes by the key's holder, request witnessed evidence "
		         "and add its witness policy.");
	add_step(steps, "Save the report for your records.");
	return steps;
}

void
assessment_add_members(json_t *out, const struct assessment_input *input)
{
	enum authenticity authenticity = get_authenticity(input);

	json_object_set_new(out, "authenticity",
	                    json_pack("{s:s,s:s,s:s}", "status", answers[authenticity].status,
	                              "headline", answers[authenticity].headline, "detail",
	                              answers[authenticity].detail));
	json_object_set_new(out, "completeness", build_completeness(input, authenticity));
	json_object_set_new(out, "nextSteps", build_next_steps(input, authenticity));
}
