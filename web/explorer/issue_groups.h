/* Groups findings, errors and INVALID receipts by rule. */
#ifndef WEB_EXPLORER_ISSUE_GROUPS_H
#define WEB_EXPLORER_ISSUE_GROUPS_H

#include "formats/json/jansson_util.h"
#include "verify/engine/sink.h"

/* Zero-initialize. Every rule that is added must be an item of `rules`. */
struct issue_groups {
	uint64_t counts[RULE_COUNT];
	json_t *occurrences[RULE_COUNT];
};

void issue_groups_add_finding(struct issue_groups *groups, const struct finding *finding);
/*
 * Adds `receipt`, which is at `row_index` in the receipt table, if it is INVALID. An UNTRUSTED
 * receipt is covered by the KEY_UNTRUSTED finding of its log.
 */
void issue_groups_add_receipt(struct issue_groups *groups, const struct receipt *receipt,
                              size_t row_index);
/* Counts the findings that the engine omitted, from summary->omitted. */
void issue_groups_finish(struct issue_groups *groups, const struct summary *summary);
/* Returns a new array of `Issue` objects, most severe first. */
json_t *issue_groups_build(const struct issue_groups *groups);
void issue_groups_free(struct issue_groups *groups);

/* Returns the advice of `rule` for a user of the page, who has no command line. */
const char *issue_groups_get_advice(const struct rule *rule);

#endif
