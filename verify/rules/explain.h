/* Explanations of verdicts, for readers who do not know the evidence format. */
#ifndef VERIFY_RULES_EXPLAIN_H
#define VERIFY_RULES_EXPLAIN_H

#include "verify/rules/receipt.h"

/*
 * Appends the reason for the verdict of `receipt`, without a final period. The text may quote
 * evidence, so the caller must escape it.
 */
void explain_receipt(struct buffer *out, const struct receipt *receipt);
/* Appends a description of each problem of `checked`, without a final period. */
void explain_entry(struct buffer *out, const struct checked_entry *checked);

#endif
