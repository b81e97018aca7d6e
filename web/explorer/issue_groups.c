#include "web/explorer/issue_groups.h"

#include "formats/base/utf8.h"
#include "verify/report/messages.h"
#include "verify/rules/explain.h"
#include "web/explorer/json_values.h"

constexpr size_t OCCURRENCES_MAX = 100;
/* Fits every built-in message. Quoted evidence can be of any length. */
constexpr size_t CAUSE_MAX_BYTES = 1000;

/* Counts an occurrence of `rule`. Returns the array to which it is added, or nullptr if full. */
static json_t *
count_occurrence(struct issue_groups *groups, const struct rule *rule)
{
	json_t **occurrences = &groups->occurrences[rule - rules];

	groups->counts[rule - rules]++;
	if (!*occurrences)
		*occurrences = json_array();
	return json_array_size(*occurrences) < OCCURRENCES_MAX ? *occurrences : nullptr;
}

/* Takes `row_index`, which may be nullptr. */
static json_t *
build_occurrence(struct bytes message, const struct source_location *location, json_t *row_index)
{
	[[gnu::cleanup(buffer_free)]] struct buffer truncated = {};

	utf8_append_truncated(&truncated, message, CAUSE_MAX_BYTES);
	return json_pack("{s:o,s:o?,s:o?,s:o?}", "message", json_values_take_string(&truncated),
	                 "source", jansson_new_string(location->source), "line",
	                 location->line > 0 ? json_values_build_count(location->line) : nullptr,
	                 "rowIndex", row_index);
}

void
issue_groups_add_finding(struct issue_groups *groups, const struct finding *finding)
{
	json_t *occurrences = count_occurrence(groups, finding->rule);

	if (occurrences)
		json_array_append_new(occurrences,
		                      build_occurrence(bytes_from_string(finding->message),
		                                       &finding->location, nullptr));
}

void
issue_groups_add_receipt(struct issue_groups *groups, const struct receipt *receipt,
                         size_t row_index)
{
	if (receipt->verdict != VERDICT_INVALID)
		return;
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};
	json_t *occurrences = count_occurrence(groups, receipt_get_rule(receipt));

	if (!occurrences)
		return;
	format_call_name(&message, receipt);
	buffer_append_string(&message, ": ");
	explain_receipt(&message, receipt);
	json_array_append_new(occurrences,
	                      build_occurrence(buffer_get_bytes(&message), &receipt->location,
	                                       json_values_build_count(row_index)));
}

void
issue_groups_finish(struct issue_groups *groups, const struct summary *summary)
{
	for (size_t i = 0; i < summary->omitted.count; i++)
		groups->counts[summary->omitted.items[i].rule - rules] +=
		    summary->omitted.items[i].count;
}

static json_t *
build_issue(const struct issue_groups *groups, enum rule_id id)
{
	const struct rule *rule = &rules[id];
	const char *severity = rule->issue_class == CLASS_FAIL          ? "failure"
	                       : rule->issue_class == CLASS_NOT_CHECKED ? "not-checked"
	                                                                : "gap";

	return json_pack("{s:s,s:s,s:s,s:s,s:o,s:o}", "code", rule->code, "severity", severity,
	                 "meaning", rule->meaning, "advice", issue_groups_get_advice(rule), "count",
	                 json_values_build_count(groups->counts[id]), "occurrences",
	                 groups->occurrences[id] ? json_incref(groups->occurrences[id])
	                                         : json_array());
}

json_t *
issue_groups_build(const struct issue_groups *groups)
{
	json_t *issues = json_array();

	for (unsigned issue_class = CLASS_FAIL; issue_class < 1u << CLASS_COUNT; issue_class <<= 1)
		for (enum rule_id id = 0; id < RULE_COUNT; id++)
			if (groups->counts[id] > 0 && rules[id].issue_class == issue_class)
				json_array_append_new(issues, build_issue(groups, id));
	return issues;
}

void
issue_groups_free(struct issue_groups *groups)
{
	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		json_decref(groups->occurrences[id]);
}

const char *
issue_groups_get_advice(const struct rule *rule)
{
	switch (rule - rules) {
	case RULE_UNTRUSTED:
	case RULE_KEY_UNTRUSTED:
		return "Get the public key from the recorder's owner, not from the evidence or its "
		       "bundle, compare its fingerprint, and add it as a trusted key.";
	case RULE_LOG_COPIES_DIFFER:
		return "Open one copy at a time, and ask the recorder's owner why they differ.";
	case RULE_PERIOD_NOT_COVERED:
		return "Request a ledger that covers the period, or choose a period that it "
		       "covers.";
	case RULE_NOT_WITNESSED:
		return "Request the evidence again after the next checkpoint, or end the period "
		       "earlier.";
	case RULE_WITNESSED_LATE:
		return "Ask why checkpoints stopped. These entries may have been fabricated after "
		       "their dates.";
	default:
		return rule->advice;
	}
}
