/* Finds the tools of a lock file that their server no longer lists. */
#ifndef AUDIT_POLICY_REMOVED_TOOLS_H
#define AUDIT_POLICY_REMOVED_TOOLS_H

#include "audit/policy/violations.h"
#include "audit/query/query.h"

/* Borrows `lockfile` and `query`. The caller frees the result with removed_tools_free(). */
[[nodiscard]] struct removed_tools *removed_tools_create(const struct contract_lockfile *lockfile,
                                                         const struct query *query);
/* Call with each verified `entry` of a log, selected or not, after the query has processed it. */
void removed_tools_add_entry(struct removed_tools *tracker, const struct entry *entry);
/*
 * Adds to `violations` a POLICY_LOCKED_TOOL_MISSING for each locked tool that the latest listing
 * omits, and an unapplied rule for each locked server that has no entry.
 */
void removed_tools_report(struct removed_tools *tracker, struct violation_reporter *violations);
void removed_tools_free(struct removed_tools *tracker);

#endif
