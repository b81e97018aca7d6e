/* The verdict on a call and its outcome. */
#ifndef VERIFY_RULES_RECEIPT_H
#define VERIFY_RULES_RECEIPT_H

#include "verify/rules/checked_entry.h"

enum verdict {
	VERDICT_NOT_CHECKED,
	VERDICT_INVALID,
	VERDICT_UNTRUSTED,
	VERDICT_UNKNOWN,
	VERDICT_PARTIAL,
	VERDICT_SUPPORTED,
	VERDICT_COUNT
};

/* Why a receipt is PARTIALLY SUPPORTED. */
enum partial_cause {
	PARTIAL_CALL_FAILED,
	PARTIAL_INPUT_REQUIRED,
	PARTIAL_RECORDED_GAP, /* the call succeeded, but its outcome lists a gap */
	PARTIAL_CALL_FAILED_AND_WITHHELD,
	PARTIAL_INPUT_REQUIRED_AND_WITHHELD,
	PARTIAL_RECORDED_GAP_AND_WITHHELD,
	PARTIAL_WITHHELD,
	PARTIAL_CAUSE_COUNT
};

/* A position in the input. */
struct source_location {
	struct bytes source; /* "archive/member" for a member; absent for the entire input */
	size_t outer_len;    /* length of the prefix of `source` that is a path on disk */
	uint64_t line;       /* 1-based; 0 for an entire file */
};

/* Borrows its entries. If the verdict is INVALID or UNTRUSTED, no field of them is reliable. */
struct receipt {
	const struct checked_entry *call, *outcome; /* either may be nullptr, but not both */
	struct source_location location;
	bool is_document;

	/* Set by receipt_compute_verdict(). */
	enum verdict verdict;
	unsigned problems; /* bits of PROBLEM() */
	unsigned classes;
	enum trust_status trust_status;
	enum operation_status operation; /* OPERATION_UNKNOWN when there is no outcome */
	struct bytes log, reason;
	uint64_t seq; /* of the call entry */
	uint64_t masked_count;
	int64_t witnessed_us; /* of the last entry; NOT_WITNESSED_US if it has none */
};

/* `<log>-<seq>` */
struct receipt_id {
	char text[ID_HEX_LEN + 1 + 20 + 1];
};

void receipt_compute_verdict(struct receipt *receipt);
struct receipt_id receipt_format_id(const struct receipt *receipt);
/* Returns the record of the call, or of the outcome if the call is missing. */
const struct record *receipt_get_record(const struct receipt *receipt);
/* Returns the first rule that `receipt` violates, or nullptr if it is SUPPORTED. */
const struct rule *receipt_get_rule(const struct receipt *receipt);
const char *verdict_get_name(enum verdict verdict);
/* `receipt->verdict` must be VERDICT_PARTIAL. */
enum partial_cause receipt_get_partial_cause(const struct receipt *receipt);
/* Returns a static phrase for `cause`, such as "call failed" or "content withheld". */
const char *partial_cause_get_name(enum partial_cause cause);
/*
 * Returns the verdict of `receipt` as a static string for display. A partial verdict includes its
 * cause, as in "PARTIALLY SUPPORTED (call failed)".
 */
const char *receipt_get_verdict_label(const struct receipt *receipt);

typedef void gap_fn(struct bytes gap, void *context);
/* Calls `callback` for each recorded gap, then for each gap that is implied but not recorded. */
void receipt_for_each_gap(const struct receipt *receipt, gap_fn *callback, void *context);

/*
 * Returns a description of how the record of `outcome` contradicts itself or its reply, or nullptr
 * if it is consistent. `call` may be nullptr.
 */
const char *receipt_find_contradiction(const struct checked_entry *outcome,
                                       const struct checked_entry *call);

#endif
