#include "audit/policy/violations.h"

#include <inttypes.h>

#include "audit/render/cell.h"
#include "formats/base/ascii.h"
#include "verify/report/messages.h"

constexpr size_t NAME_DISPLAY_MAX_BYTES = 200;

/* The conclusion is one line. Further unapplied rules are only counted. */
constexpr size_t UNAPPLIED_RULES_REPORTED_MAX = 50;

#define WAIVER_ADVICE " If it is intended, change the policy or add a waiver."
#define RULE(name, meaning, advice) [POLICY_##name] = {"POLICY_" #name, CLASS_FAIL, meaning, advice}

static const struct rule policy_rules[POLICY_RULE_COUNT] = {
    RULE(TOOL_NOT_ALLOWED, "A tool was called that the policy does not allow.",
         "Investigate why the agent called it." WAIVER_ADVICE),
    RULE(TOOL_DENIED, "A tool was called that the policy denies.",
         "Investigate why the agent called it." WAIVER_ADVICE),
    RULE(TOOL_REQUIRED, "A tool that the policy requires has no successful call.",
         "Check that the step ran through the recorder, and that no log was omitted."),
    RULE(CONTRACT_NOT_LOCKED, "A tool's descriptor is not in the lock file.",
         "Review the change with `ardyn-audit contracts`, and accept it with --write-lock."),
    RULE(ARGUMENT_REJECTED, "A call's arguments violate a pattern of the policy.",
         "Inspect the call with `ardyn-audit show`." WAIVER_ADVICE),
    RULE(ARGUMENT_UNREADABLE, "A pattern could not be applied to a call's arguments.",
         "Check the copy that has the content, or set the rule's path to a value with no "
         "credential."),
    RULE(TOO_MANY_CALLS, "There are more calls than the policy allows.",
         "Look for a loop with `ardyn-audit stats`." WAIVER_ADVICE),
    RULE(TOO_MANY_FAILURES, "More calls failed than the policy allows.",
         "List them with `ardyn-audit list --verdict partial,unknown`."),
    RULE(TOO_MANY_REFUSALS, "The recorder refused more messages than the policy allows.",
         "List them with `ardyn-audit timeline`."),
    RULE(SIGNER_NOT_ALLOWED, "The evidence is signed with a key that the policy does not allow.",
         "Check that it comes from the recorder that you expect."),
    RULE(ACTOR_NOT_ALLOWED, "A call was not made by an actor that the policy allows.",
         "Check the recorder's --actor, or who used the gateway."),
    RULE(LABEL_MISSING, "A log lacks a label that the policy requires.",
         "Check that the evidence is from this run, and the recorder's --label."),
    RULE(TOO_OLD, "The evidence is older than the policy allows, or dated in the future.",
         "Check that it is from this run, and not left over from an earlier one."),
    RULE(WRITE_OUTCOME_UNKNOWN, "A call that may have changed something has no known outcome.",
         "Check the tool's target system. If the tool is read-only, list it in tools.read_only."),
    RULE(RULE_CANNOT_MATCH, "A rule misnames a tool, a server or an argument, so it cannot match.",
         "Use the names that `ardyn-audit contracts` prints. The recorder's --name sets a "
         "server's."),
    RULE(LOCKED_TOOL_MISSING, "A server no longer lists a tool that is in the lock file.",
         "If the change is intended, run --write-lock on evidence recorded after it."),
    RULE(NO_CALLS, "The evidence has no call, so the policy checked nothing.",
         "Check that the calls went through the recorder. --min-receipts 0 accepts this."),
};

struct violation_reporter
violations_init(const struct policy *policy, int64_t now_us, struct sink *reporters,
                notice_fn *on_notice)
{
	return (struct violation_reporter){
	    .policy = policy,
	    .now_us = now_us,
	    .reporters = reporters,
	    .on_notice = on_notice,
	    .waived_counts = memory_calloc(policy->waivers.count * sizeof(uint64_t))};
}

static bool
contains_ignoring_case(const struct glob_list *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (ascii_strings_equal_nocase(list->items[i], text))
			return true;
	return false;
}

static bool
waiver_matches_tool(const struct waiver *waiver, const struct violation_subject *subject)
{
	bool matches_all = subject->tools && subject->tools->count > 0;

	if (subject->record)
		return tool_globs_match(&waiver->tools, subject->record, MATCH_FOR_ALLOW);
	for (size_t i = 0; matches_all && i < subject->tools->count; i++)
		matches_all = contains_ignoring_case(&waiver->tools, subject->tools->items[i]);
	return matches_all;
}

static bool
is_call(const struct violation_subject *subject)
{
	return subject->record && subject->record->kind == KIND_CALL;
}

static struct receipt_id
get_receipt_id(const struct record *call)
{
	return receipt_format_id(&(struct receipt){.log = call->log, .seq = call->seq});
}

static bool
waiver_applies(const struct waiver *waiver, enum policy_rule rule,
               const struct violation_subject *subject)
{
	if (waiver->rule != rule ||
	    (waiver->tools.count > 0 && !waiver_matches_tool(waiver, subject)))
		return false;
	if (waiver->receipts.count == 0 || !is_call(subject))
		return waiver->receipts.count == 0;
	struct receipt_id id = get_receipt_id(subject->record);

	return contains_ignoring_case(&waiver->receipts, id.text);
}

/* A finding's message is a C string, so an unescaped NUL in `name` would truncate it. */
static void
append_escaped_name(struct buffer *out, struct bytes name)
{
	cell_append_text(out, &(struct cell){CELL_TEXT, 0, name}, NAME_DISPLAY_MAX_BYTES);
}

void
violations_format_tool(struct buffer *out, const struct record *record)
{
	append_escaped_name(out, record->server);
	buffer_append_string(out, " / ");
	append_escaped_name(out, record->tool);
}

void
violations_add_unapplied_rule(struct violation_reporter *violations, const char *rule_name,
                              struct bytes selector)
{
	struct buffer *out = &violations->unapplied_rules;

	if (++violations->unapplied_rule_count > UNAPPLIED_RULES_REPORTED_MAX)
		return;
	buffer_printf(out, "%s%s `", out->len > 0 ? ", " : "", rule_name);
	/* Reporters do not escape the conclusion, so other characters become the wildcard `?`. */
	for (size_t i = 0; i < selector.len && i < NAME_DISPLAY_MAX_BYTES; i++) {
		uint8_t byte = (uint8_t)selector.ptr[i];
		bool is_safe = ascii_is_alnum(byte) || (byte != '\0' && strchr("_-./*[] ", byte));

		if ((byte & 0xC0) != 0x80)
			buffer_append_char(out, is_safe ? (char)byte : '?');
	}
	buffer_append_char(out, '`');
}

static void
append_subject(struct buffer *out, const struct violation_subject *subject)
{
	if (!subject->record)
		return;
	if (is_call(subject)) {
		struct receipt_id id = get_receipt_id(subject->record);

		buffer_printf(out, "receipt %s, ", id.text);
	}
	violations_format_tool(out, subject->record);
	buffer_append_string(out, ": ");
}

bool
violations_add(struct violation_reporter *violations, enum policy_rule rule,
               const struct violation_subject *subject, const char *format, ...)
{
	const struct waiver *expired_waiver = nullptr;
	va_list args;

	for (size_t i = 0; i < violations->policy->waivers.count; i++) {
		const struct waiver *waiver = &violations->policy->waivers.items[i];

		if (!waiver_applies(waiver, rule, subject))
			continue;
		if (violations->now_us < waiver->expires_us) {
			violations->waived_counts[i]++;
			return false;
		}
		expired_waiver = waiver;
	}
	if (++violations->counts[rule] > FINDINGS_REPORTED_MAX)
		return true;
	violations->message.len = 0;
	append_subject(&violations->message, subject);
	va_start(args, format);
	buffer_vprintf(&violations->message, format, args);
	va_end(args);
	if (expired_waiver)
		buffer_printf(&violations->message, "; its waiver expired at %s",
		              expired_waiver->expires);
	struct finding finding = {.rule = &policy_rules[rule],
	                          .location = subject->location,
	                          .log = subject->log,
	                          .message = buffer_get_string(&violations->message)};

	SINKS_CALL(violations->reporters, finding, &finding);
	return true;
}

/*
 * Reports the applied and the expired waivers, and returns the number of waived violations. Reasons
 * are untrusted text, so they go to on_notice and the reports have only the count.
 */
static uint64_t
report_waivers(const struct violation_reporter *violations)
{
	[[gnu::cleanup(buffer_free)]] struct buffer notice = {};
	uint64_t waived_count = 0;

	for (size_t i = 0; i < violations->policy->waivers.count; i++) {
		const struct waiver *waiver = &violations->policy->waivers.items[i];
		const char *code = policy_rules[waiver->rule].code;

		waived_count += violations->waived_counts[i];
		notice.len = 0;
		if (violations->waived_counts[i] > 0)
			buffer_printf(&notice, "waived until %s: %" PRIu64 " of %s (%s)",
			              waiver->expires, violations->waived_counts[i], code,
			              waiver->reason);
		else if (violations->now_us >= waiver->expires_us)
			buffer_printf(&notice, "waiver %zu (%s) expired at %s", i + 1, code,
			              waiver->expires);
		if (notice.len > 0)
			violations->on_notice(buffer_get_string(&notice));
	}
	return waived_count;
}

static void
append_conclusion(struct buffer *out, const struct summary *evidence_summary,
                  uint64_t violation_count, uint64_t waived_count)
{
	bool is_authentic = !(evidence_summary->classes & (CLASS_FAIL | CLASS_NOT_CHECKED));

	if (violation_count == 0 || !is_authentic)
		format_conclusion(out, evidence_summary);
	if (violation_count > 0)
		buffer_printf(out, "%s the policy %" PRIu64 " time%s.",
		              is_authentic ? "The evidence is authentic, but violates"
		                           : " It also violates",
		              violation_count, violation_count == 1 ? "" : "s");
	else if (is_authentic)
		buffer_append_string(out,
		                     evidence_summary->exit_status == STATUS_PASSED
		                         ? " It complies with the policy."
		                         : "; the available content complies with the policy.");
	if (waived_count > 0)
		buffer_printf(out, " Violations waived: %" PRIu64 ".", waived_count);
}

static void
append_unapplied_rules(struct violation_reporter *violations)
{
	if (violations->unapplied_rule_count == 0)
		return;
	buffer_printf(&violations->message, " Rules that applied to nothing: %s",
	              buffer_get_string(&violations->unapplied_rules));
	if (violations->unapplied_rule_count > UNAPPLIED_RULES_REPORTED_MAX)
		buffer_printf(&violations->message, " and %zu more",
		              violations->unapplied_rule_count - UNAPPLIED_RULES_REPORTED_MAX);
	buffer_append_char(&violations->message, '.');
}

enum exit_status
violations_finish(struct violation_reporter *violations, const struct summary *evidence_summary)
{
	struct summary summary = *evidence_summary;
	uint64_t violation_count = 0;

	summary.omitted.items = nullptr;
	summary.omitted.count = summary.omitted.capacity = 0;
	for (size_t i = 0; i < evidence_summary->omitted.count; i++)
		*LIST_APPEND(&summary.omitted) = evidence_summary->omitted.items[i];
	for (size_t rule = 0; rule < POLICY_RULE_COUNT; rule++) {
		violation_count += violations->counts[rule];
		if (violations->counts[rule] > FINDINGS_REPORTED_MAX)
			*LIST_APPEND(&summary.omitted) = (struct omitted_findings){
			    &policy_rules[rule], NO_BYTES,
			    violations->counts[rule] - FINDINGS_REPORTED_MAX};
	}
	violations->message.len = 0;
	append_conclusion(&violations->message, evidence_summary, violation_count,
	                  report_waivers(violations));
	append_unapplied_rules(violations);
	summary.conclusion = buffer_get_string(&violations->message);
	summary.finding_count += violation_count;
	summary.classes |= violation_count > 0 ? CLASS_FAIL : 0;
	summary.exit_status = exit_status_from_classes(summary.classes, summary.allowed_classes);
	SINKS_CALL(violations->reporters, end, &summary);
	free(summary.omitted.items);
	free(violations->waived_counts);
	buffer_free(&violations->unapplied_rules);
	buffer_free(&violations->message);
	return summary.exit_status;
}
