/* Verifies the signatures of one checkpoint against a witness policy, and evaluates its quorum. */
#ifndef FORMATS_LEDGER_QUORUM_H
#define FORMATS_LEDGER_QUORUM_H

#include "formats/ledger/witness_policy.h"

/* The verified signatures of one checkpoint. Initialize with {}. */
struct quorum_tally {
	bool has_log_signature;
	uint64_t witnesses; /* bit i is set if policy->witnesses[i] cosigned */
	int64_t earliest_s[WITNESS_POLICY_WITNESSES_MAX], latest_s[WITNESS_POLICY_WITNESSES_MAX];
};

enum signature_status {
	SIGNATURE_INVALID, /* its name and key id are in the policy, and it does not verify */
	SIGNATURE_UNKNOWN, /* its name and key id are not in the policy */
	SIGNATURE_VERIFIED,
};

/* The times of a witnessed checkpoint, as docs/ledger.md defines them, in Unix seconds. */
struct quorum_times {
	int64_t existed_at_s, current_at_s;
};

/*
 * Verifies `signature` over the checkpoint text `text`, and adds it to `tally` if it is valid. A
 * log key counts only if its name is the origin in `text`.
 */
[[nodiscard]] enum signature_status quorum_add_signature(struct quorum_tally *tally,
                                                         const struct witness_policy *policy,
                                                         struct bytes text,
                                                         const struct note_signature *signature);
/* Returns true, and sets *times, if `tally` has a log signature and satisfies policy->quorum. */
[[nodiscard]] bool quorum_evaluate(const struct quorum_tally *tally,
                                   const struct witness_policy *policy, struct quorum_times *times);

#endif
