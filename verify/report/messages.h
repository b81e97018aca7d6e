/* Message text that several report formats share. No function here escapes its output. */
#ifndef VERIFY_REPORT_MESSAGES_H
#define VERIFY_REPORT_MESSAGES_H

#include "verify/engine/sink.h"

/* Returns "PASSED", "FAILED", "NOT CHECKED" or "INCOMPLETE" for `summary->exit_status`. */
const char *messages_get_result(const struct summary *summary);
/* Appends `summary->conclusion`, or else an explanation of the exit status. Quotes no evidence. */
void format_conclusion(struct buffer *out, const struct summary *summary);
/*
 * Appends one sentence: what the witnesses prove, or that they do not, or without a witness policy
 * that time and completeness rest on the key's holder. Quotes names from the policy, but only if
 * summary->witnessing.is_proved.
 */
void messages_append_witness_statement(struct buffer *out, const struct summary *summary);
/* Appends text such as "3 receipts: 2 SUPPORTED, 1 INVALID". Quotes no evidence. */
void format_verdict_counts(struct buffer *out, const struct summary *summary);
/* Appends text such as "2 logs, 1 refusal, 4 masked values". Quotes no evidence. */
void format_evidence_counts(struct buffer *out, const struct summary *summary);
/* Appends the advice of `rule`, and the --allow option that accepts it. Quotes no evidence. */
void format_advice(struct buffer *out, const struct rule *rule);
/* Appends `count` and `noun`, in the plural unless `count` is 1. */
void format_count(struct buffer *out, uint64_t count, const char *noun);
/* Appends "source:line", without the parts that `location` lacks. */
void format_location(struct buffer *out, const struct source_location *location);
/* Appends "server / tool" for `receipt`, with long names truncated. Quotes evidence. */
void format_call_name(struct buffer *out, const struct receipt *receipt);
/* Returns a short label for `trust_status`, such as "trusted" or "revoked". */
const char *messages_get_trust_label(enum trust_status trust_status);

#endif
