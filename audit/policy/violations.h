/* Applies a policy's waivers to its violations, and reports the others as findings. */
#ifndef AUDIT_POLICY_VIOLATIONS_H
#define AUDIT_POLICY_VIOLATIONS_H

#include "formats/policy/policy.h"
#include "verify/engine/sink.h"

/* Receives an unescaped `message` for the operator, which belongs in no report. */
typedef void notice_fn(const char *message);

struct violation_reporter {
	const struct policy *policy;
	int64_t now_us;
	struct sink *reporters;
	notice_fn *on_notice;
	uint64_t counts[POLICY_RULE_COUNT];
	uint64_t *waived_counts; /* for each waiver */
	struct buffer message;
	struct buffer unapplied_rules; /* their names, for the conclusion */
	size_t unapplied_rule_count;
};

/* The record or the rule that a violation refers to. Unused fields are zero. */
struct violation_subject {
	const struct record *record;   /* a `call` or `contract` record */
	const struct glob_list *tools; /* without `record`: the globs of a limit or requirement */
	struct source_location location;
	struct bytes log;
};

struct violation_reporter violations_init(const struct policy *policy, int64_t now_us,
                                          struct sink *reporters, notice_fn *on_notice);
/* Reports a violation of `rule` by `subject`. Returns false if a waiver suppressed it. */
bool violations_add(struct violation_reporter *violations, enum policy_rule rule,
                    const struct violation_subject *subject, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Lists in the conclusion that the glob or name `selector` of `rule_name` applied to nothing. */
void violations_add_unapplied_rule(struct violation_reporter *violations, const char *rule_name,
                                   struct bytes selector);
/* Appends the escaped `server / tool` of `record` to `out`. */
void violations_format_tool(struct buffer *out, const struct record *record);
/*
 * Adds the policy's result to a copy of `evidence_summary`, sends that to the reporters, frees the
 * contents of `violations` and returns the exit status.
 */
enum exit_status violations_finish(struct violation_reporter *violations,
                                   const struct summary *evidence_summary);

#endif
