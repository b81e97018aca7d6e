/* Only verified entries are evaluated. Others already fail the run, and must satisfy no rule. */
#include "audit/policy/evaluator.h"

#include <inttypes.h>

#include "audit/policy/coverage.h"
#include "audit/policy/removed_tools.h"
#include "audit/policy/violations.h"
#include "formats/base/ascii.h"
#include "formats/base/composite_key.h"
#include "formats/base/timestamp.h"
#include "formats/mcp/contract.h"
#include "formats/policy/call_check.h"

/* Tolerated clock skew. A timestamp further in the future could satisfy max_age indefinitely. */
constexpr int64_t CLOCK_SKEW_MAX_US = 300 * SECOND_US;

struct limit_usage {
	uint64_t call_count, failure_count;
};

struct policy_evaluator {
	struct sink sink;
	struct query query;
	struct policy *policy;
	const struct trust_store *trust;
	struct violation_reporter violations;
	struct rule_coverage *coverage;
	struct removed_tools *removed_tools;
	struct policy_checker checker;
	struct map reported_contracts;
	struct buffer key, text;
	struct limit_usage *usage; /* for each limit */
	bool *has_succeeded;       /* for each required tool */
	uint64_t refusal_count, receipt_count;
	enum exit_status status;
};

/* A descriptor is checked even if its tool is never called, because the model has read it. */
static void
evaluate_contract(struct policy_evaluator *evaluator, const struct violation_subject *subject)
{
	const struct record *record = subject->record;
	enum lockfile_match match = evaluator->policy->lockfile_path
	                                ? lockfile_lookup(&evaluator->policy->lockfile, record)
	                                : LOCKFILE_CONTRACT_MATCHES;

	if (match == LOCKFILE_CONTRACT_MATCHES)
		return;
	bool *is_reported =
	    map_put(&evaluator->reported_contracts,
	            COMPOSITE_KEY(&evaluator->key, record->server, record->tool, record->contract),
	            nullptr);

	if (*is_reported)
		return;
	if (!record->contract.ptr)
		*is_reported =
		    violations_add(&evaluator->violations, POLICY_CONTRACT_NOT_LOCKED, subject,
		                   "called with no descriptor recorded, so it cannot be compared "
		                   "with the lock file");
	else
		*is_reported = violations_add(
		    &evaluator->violations, POLICY_CONTRACT_NOT_LOCKED, subject,
		    "contract %.*s: %s", CONTRACT_SHORT_LEN, record->contract.ptr,
		    match == LOCKFILE_CONTRACT_DIFFERS ? "the lock file has a different version"
		                                       : "the lock file does not have this tool");
}

static void
evaluate_age(struct policy_evaluator *evaluator, const struct violation_subject *subject,
             int64_t time_us)
{
	int64_t age_us = evaluator->violations.now_us - time_us;

	if (!evaluator->policy->max_age ||
	    (age_us <= evaluator->policy->max_age_us && age_us >= -CLOCK_SKEW_MAX_US))
		return;
	evaluator->text.len = 0;
	buffer_append_string(&evaluator->text, timestamp_format(time_us).text);
	violations_add(&evaluator->violations, POLICY_TOO_OLD, subject, "dated %s, which is %s%s",
	               buffer_get_string(&evaluator->text),
	               age_us < 0 ? "in the future" : "older than max_age ",
	               age_us < 0 ? "" : evaluator->policy->max_age);
}

struct call_context {
	struct policy_evaluator *evaluator;
	const struct violation_subject *subject;
};

static void
on_call_violation(void *context, enum policy_rule rule, const char *message)
{
	struct call_context *call = context;

	violations_add(&call->evaluator->violations, rule, call->subject, "%s", message);
}

static void
on_rule_applied(void *context, const struct argument_rule *rule)
{
	struct call_context *call = context;

	coverage_add_argument(call->evaluator->coverage, rule, call->subject->record);
}

static void
evaluate_call(struct policy_evaluator *evaluator, const struct violation_subject *subject,
              struct bytes content)
{
	struct call_context context = {evaluator, subject};

	policy_check_call(&evaluator->checker, subject->record, content,
	                  (struct policy_listener){on_call_violation, on_rule_applied, &context});
	evaluate_contract(evaluator, subject);
	evaluate_age(evaluator, subject, subject->record->time_us);
}

static bool
is_allowed_signer(const struct policy_evaluator *evaluator, struct bytes key)
{
	struct key_entries key_entries = trust_find_key(evaluator->trust, key);

	for (size_t i = 0; i < evaluator->policy->signers.count; i++) {
		const char *signer = evaluator->policy->signers.items[i];

		if (ascii_equal_nocase(bytes_from_string(signer), key))
			return true;
		for (size_t key_index = 0; key_index < key_entries.count; key_index++)
			if (bytes_equal_string(bytes_from_string(key_entries.items[key_index].name),
			                       signer))
				return true;
	}
	return false;
}

/* Checks the signing `key` and the `labels` of a log, or of a receipt document (no labels). */
static void
evaluate_source(struct policy_evaluator *evaluator, const struct violation_subject *subject,
                struct bytes key, struct bytes labels)
{
	if (evaluator->policy->has_signers && !is_allowed_signer(evaluator, key))
		violations_add(&evaluator->violations, POLICY_SIGNER_NOT_ALLOWED, subject,
		               "signed with %.*s", BYTES_ARG(key));
	for (size_t i = 0; i < evaluator->policy->labels.count; i++)
		if (!labels_contain(labels, evaluator->policy->labels.items[i]))
			violations_add(&evaluator->violations, POLICY_LABEL_MISSING, subject,
			               "the label %s is required, and the labels are %.*s",
			               evaluator->policy->labels.items[i],
			               BYTES_ARG(labels.ptr ? labels : BYTES("none")));
}

static void
on_entry(struct sink *sink, struct checked_entry *checked, const struct source_location *location,
         bool in_document)
{
	struct policy_evaluator *evaluator = (struct policy_evaluator *)sink;
	const struct record *record = &checked->entry.record;
	struct violation_subject subject = {
	    .record = record, .location = *location, .log = record->log};

	if (!checked_entry_is_verified(checked))
		return;
	if (evaluator->policy->lockfile_path && !in_document)
		removed_tools_add_entry(evaluator->removed_tools, &checked->entry);
	coverage_add_server(evaluator->coverage, record->server);
	if (!evaluator->query.is_selected)
		return;
	if (record->kind == KIND_CALL || record->kind == KIND_CONTRACT)
		coverage_add_entry(evaluator->coverage, &checked->entry);
	evaluator->refusal_count += record->kind == KIND_REFUSAL;
	if (record->kind == KIND_CONTRACT)
		evaluate_contract(evaluator, &subject);
	if (record->kind == KIND_CALL)
		evaluate_call(evaluator, &subject, checked->entry.content);
	if (record->kind == KIND_CALL && in_document)
		evaluate_source(evaluator, &subject, record->key, NO_BYTES);
}

/* Only the gateway's effect class or the policy's tools.read_only marks a tool as read-only. */
static bool
may_write(const struct record *call, const struct tool_rules *tool_rules)
{
	return call->effect_class.ptr ? !bytes_equal_string(call->effect_class, "read")
	                              : !tool_rules->is_read_only;
}

/* A malformed reply counts as a failure, but leaves the tool's effect unknown. */
static bool
is_malformed(const struct receipt *receipt)
{
	return bytes_equal_string(receipt->reason, reply_class_to_string(REPLY_MALFORMED));
}

static struct bytes
get_unknown_reason(const struct receipt *receipt)
{
	if (!receipt->outcome)
		return BYTES("none was recorded");
	return receipt->operation != OPERATION_UNKNOWN && !is_malformed(receipt)
	           ? BYTES("the reply is withheld")
	           : receipt->reason;
}

/*
 * Reports of `check` go to CI logs, and the text report prints a single receipt in full. So the
 * reporters receive no entries, and an outcome without its body.
 */
static void
report_receipt_without_content(struct policy_evaluator *evaluator, const struct receipt *receipt)
{
	struct receipt stripped_receipt = *receipt;
	struct checked_entry stripped_outcome;

	if (receipt->outcome) {
		stripped_outcome = *receipt->outcome;
		stripped_outcome.entry.content = NO_BYTES;
		stripped_receipt.outcome = &stripped_outcome;
	}
	SINKS_CALL(evaluator->violations.reporters, receipt, &stripped_receipt);
}

static void
on_receipt(struct sink *sink, const struct receipt *receipt)
{
	struct policy_evaluator *evaluator = (struct policy_evaluator *)sink;
	const struct policy *policy = evaluator->policy;
	const struct record *call = receipt_get_record(receipt);

	report_receipt_without_content(evaluator, receipt);
	if (!evaluator->query.is_selected || verdict_is_failure(receipt->verdict))
		return;
	const struct tool_rules *tool_rules = policy_get_tool_rules(&evaluator->checker, call);
	const bool *applicable = tool_rules->applicable + policy->arguments.count;
	/* If the reply is withheld, the status in its record cannot be confirmed. */
	bool is_withheld = receipt->outcome && receipt->outcome->is_withheld;
	bool is_unknown =
	    receipt->operation == OPERATION_UNKNOWN || is_withheld || is_malformed(receipt);

	evaluator->receipt_count++;
	for (size_t i = 0; i < policy->limits.count; i++, applicable++) {
		evaluator->usage[i].call_count += *applicable;
		evaluator->usage[i].failure_count +=
		    *applicable && (is_unknown || receipt->operation == OPERATION_FAILED);
	}
	for (size_t i = 0; i < policy->required.count; i++, applicable++)
		evaluator->has_succeeded[i] |=
		    *applicable && receipt->operation == OPERATION_SUCCEEDED && !is_withheld;
	if (policy->forbids_unknown_writes && is_unknown && may_write(call, tool_rules))
		violations_add(
		    &evaluator->violations, POLICY_WRITE_OUTCOME_UNKNOWN,
		    &(struct violation_subject){call, nullptr, receipt->location, receipt->log},
		    "its outcome is unknown (%.*s)", BYTES_ARG(get_unknown_reason(receipt)));
}

static void
on_log_end(struct sink *sink, const struct log_end *end)
{
	struct policy_evaluator *evaluator = (struct policy_evaluator *)sink;
	const struct indexed_log *log = evaluator->query.log_index.current;
	struct violation_subject subject = {.location = end->location, .log = end->log};

	SINKS_CALL(evaluator->violations.reporters, log_end, end);
	if (!log->store.ptr || !log_index_is_selected(&evaluator->query.log_index, log))
		return;
	evaluate_source(evaluator, &subject, log->key, log->labels);
	if (log->call_count == 0)
		evaluate_age(evaluator, &subject, log->last_us);
}

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	SINKS_CALL(((struct policy_evaluator *)sink)->violations.reporters, finding, finding);
}

static void
on_error(struct sink *sink, const struct finding *error)
{
	SINKS_CALL(((struct policy_evaluator *)sink)->violations.reporters, error, error);
}

static void
evaluate_limit(struct policy_evaluator *evaluator, const struct policy_limit *limit,
               struct limit_usage usage)
{
	struct violation_subject subject = {.tools = &limit->tools};

	evaluator->text.len = 0;
	for (size_t i = 0; i < limit->tools.count; i++)
		buffer_printf(&evaluator->text, "%s%s", i == 0 ? " of " : ", ",
		              limit->tools.items[i]);
	if (usage.call_count > limit->max_calls)
		violations_add(&evaluator->violations, POLICY_TOO_MANY_CALLS, &subject,
		               "calls%s: %" PRIu64 ", and the limit is %" PRIu64,
		               buffer_get_string(&evaluator->text), usage.call_count,
		               limit->max_calls);
	if (usage.failure_count > limit->max_failures)
		violations_add(
		    &evaluator->violations, POLICY_TOO_MANY_FAILURES, &subject,
		    "calls%s that failed, or whose outcome is unknown or withheld: %" PRIu64
		    ", and the limit is %" PRIu64,
		    buffer_get_string(&evaluator->text), usage.failure_count, limit->max_failures);
	if (usage.call_count > 0 &&
	    (double)usage.failure_count / (double)usage.call_count > limit->max_failure_rate)
		violations_add(
		    &evaluator->violations, POLICY_TOO_MANY_FAILURES, &subject,
		    "calls%s that failed, or whose outcome is unknown or withheld: %" PRIu64
		    " of %" PRIu64 ", and the limit is %g%%",
		    buffer_get_string(&evaluator->text), usage.failure_count, usage.call_count,
		    limit->max_failure_rate * 100);
}

static void
evaluate_totals(struct policy_evaluator *evaluator, bool is_evidence_complete)
{
	const struct policy *policy = evaluator->policy;

	for (size_t i = 0; i < policy->limits.count; i++)
		evaluate_limit(evaluator, &policy->limits.items[i], evaluator->usage[i]);
	for (size_t i = 0; is_evidence_complete && i < policy->required.count; i++)
		if (!evaluator->has_succeeded[i])
			violations_add(
			    &evaluator->violations, POLICY_TOOL_REQUIRED,
			    &(struct violation_subject){
			        .tools = &(struct glob_list){policy->required.items + i, 1, 1}},
			    "no call of %s has a successful reply in the evidence",
			    policy->required.items[i]);
	if (evaluator->refusal_count > policy->max_refusals)
		violations_add(&evaluator->violations, POLICY_TOO_MANY_REFUSALS,
		               &(struct violation_subject){},
		               "refusals: %" PRIu64 ", and the limit is %" PRIu64,
		               evaluator->refusal_count, policy->max_refusals);
}

static void
on_end(struct sink *sink, const struct summary *summary)
{
	struct policy_evaluator *evaluator = (struct policy_evaluator *)sink;
	struct summary final_summary = *summary;

	/* A mistyped filter must not disable the policy check. */
	if (summary->receipt_count > 0 && evaluator->receipt_count == 0 &&
	    !(summary->classes & CLASS_FAIL)) {
		struct finding error = {
		    .rule = &rules[RULE_NOT_CHECKED],
		    .message = "the filters select no receipt to check against the policy"};

		evaluator->violations.on_notice(error.message);
		on_error(sink, &error);
		final_summary.error_count++;
		final_summary.classes |= CLASS_NOT_CHECKED;
		final_summary.exit_status = STATUS_NOT_CHECKED;
	}
	evaluate_totals(evaluator, !(final_summary.classes & CLASS_NOT_CHECKED));
	/* Invalid or unread entries could contain the missing names. */
	if (!(final_summary.classes & (CLASS_FAIL | CLASS_NOT_CHECKED))) {
		coverage_report_rules(evaluator->coverage, &evaluator->violations);
		removed_tools_report(evaluator->removed_tools, &evaluator->violations);
		if (evaluator->receipt_count == 0 && evaluator->policy->requires_call)
			violations_add(&evaluator->violations, POLICY_NO_CALLS,
			               &(struct violation_subject){},
			               "the evidence has 0 receipts");
	}
	evaluator->status = violations_finish(&evaluator->violations, &final_summary);
}

enum exit_status
evaluator_run(struct policy *policy, const struct evaluator_options *options)
{
	struct policy_evaluator evaluator = {
	    .sink = {.entry = on_entry,
	             .receipt = on_receipt,
	             .log_end = on_log_end,
	             .finding = on_finding,
	             .error = on_error,
	             .end = on_end},
	    .policy = policy,
	    .trust = options->engine->trust,
	    .violations =
	        violations_init(policy, options->now_us, options->reporters, options->on_notice),
	    .coverage = coverage_create(policy),
	    .checker = policy_checker_init(policy),
	    .reported_contracts = MAP_OF(bool),
	    .usage = memory_calloc(policy->limits.count * sizeof(struct limit_usage)),
	    .has_succeeded = memory_calloc(policy->required.count * sizeof(bool))};

	query_init(&evaluator.query, options->filter);
	evaluator.removed_tools = removed_tools_create(&policy->lockfile, &evaluator.query);
	evaluator.query.sink.next = &evaluator.sink;
	options->run_engine(options->engine, &evaluator.query.sink);
	removed_tools_free(evaluator.removed_tools);
	coverage_free(evaluator.coverage);
	query_free(&evaluator.query);
	policy_checker_free(&evaluator.checker);
	map_clear(&evaluator.reported_contracts);
	buffer_free(&evaluator.key);
	buffer_free(&evaluator.text);
	free(evaluator.usage);
	free(evaluator.has_succeeded);
	return evaluator.status;
}
