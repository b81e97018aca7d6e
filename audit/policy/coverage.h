/*
 * Tracks what each tool glob of a policy matched, to report the rules that applied to nothing and
 * to fail those that cannot match because they misname a tool, a server or an argument.
 */
#ifndef AUDIT_POLICY_COVERAGE_H
#define AUDIT_POLICY_COVERAGE_H

#include "audit/policy/violations.h"

/* Borrows `policy`. The caller frees the result with coverage_free(). */
[[nodiscard]] struct rule_coverage *coverage_create(const struct policy *policy);
/* Registers the name `server`, unless it is absent, whether or not the filters select it. */
void coverage_add_server(struct rule_coverage *coverage, struct bytes server);
/* Registers a selected, verified `entry` of the kind `call` or `contract`. */
void coverage_add_entry(struct rule_coverage *coverage, const struct entry *entry);
/* Registers that `call` has a value at the path of the argument rule `rule`. */
void coverage_add_argument(struct rule_coverage *coverage, const struct argument_rule *rule,
                           const struct record *call);
/*
 * Adds to `violations` a POLICY_RULE_CANNOT_MATCH for each misnamed rule, and each other rule that
 * applied to nothing as an unapplied rule.
 */
void coverage_report_rules(const struct rule_coverage *coverage,
                           struct violation_reporter *violations);
void coverage_free(struct rule_coverage *coverage);

#endif
