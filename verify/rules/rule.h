/* The rules that a report can cite, with their classes, meanings and advice. */
#ifndef VERIFY_RULES_RULE_H
#define VERIFY_RULES_RULE_H

#include "formats/base/bytes.h"

/* Bit flags. --allow accepts every class except CLASS_FAIL and CLASS_NOT_CHECKED. */
enum issue_class {
	CLASS_FAIL = 1 << 0,
	CLASS_NOT_CHECKED = 1 << 1,
	CLASS_PARTIAL = 1 << 2,
	CLASS_UNKNOWN = 1 << 3,
	CLASS_WITHHELD = 1 << 4,
	CLASS_OPEN_LOG = 1 << 5,
	CLASS_MISSING_LOG = 1 << 6,
	CLASS_EXCERPT = 1 << 7,
	CLASS_INTERRUPTED_LOG = 1 << 8,
	CLASS_TIMING = 1 << 9,
	CLASS_UNWITNESSED = 1 << 10,
};

constexpr size_t CLASS_COUNT = 11;

constexpr enum issue_class FIRST_ALLOWABLE_CLASS = CLASS_PARTIAL;
constexpr enum issue_class LAST_ALLOWABLE_CLASS = CLASS_UNWITNESSED;

enum exit_status {
	STATUS_PASSED = 0,
	STATUS_FAILED = 1,
	STATUS_NOT_CHECKED = 2,
	STATUS_INCOMPLETE = 3,
};

/* A rule has static storage duration. Other programs may pass their own rules to the reports. */
struct rule {
	const char *code;
	enum issue_class issue_class;
	const char *meaning;
	const char *advice;
};

enum rule_id {
	/* Problems of a receipt. Bit N of a problem set represents rule N. */
	RULE_SIGNATURE_INVALID,
	RULE_CONTENT_MISMATCH,
	RULE_CALL_MISSING,
	RULE_OUTCOME_MISMATCH,
	RULE_CLAIM_CONTRADICTED,
	/* The other verdicts except SUPPORTED. */
	RULE_UNTRUSTED,
	RULE_OUTCOME_UNKNOWN,
	RULE_PARTIALLY_SUPPORTED,
	RULE_RECEIPT_WITHHELD,
	/* Findings. */
	RULE_MALFORMED_ENTRY,
	RULE_ENTRY_INVALID,
	RULE_KEY_UNTRUSTED,
	RULE_RECORDS_MISSING,
	RULE_CHAIN_BROKEN,
	RULE_HEAD_MISMATCH,
	RULE_LOG_COPIES_DIFFER,
	RULE_LOG_NOT_CLOSED,
	RULE_LOG_INTERRUPTED, /* code LOG_NOT_CLOSED, class interrupted-log */
	RULE_CONTENT_WITHHELD,
	RULE_LOG_MISSING,
	RULE_STORE_FORKED,
	RULE_EXCERPT,
	RULE_TIME_REVERSED,
	RULE_LEDGER_MISSING,
	RULE_LEDGER_INVALID,
	RULE_PERIOD_NOT_COVERED,
	RULE_WITNESSED_LOG_MISSING,
	RULE_NOT_WITNESSED,
	RULE_WITNESSED_LATE,
	RULE_DATED_AFTER_WITNESS,
	/* Errors, which concern the entire run. */
	RULE_NOT_CHECKED,
	RULE_TOO_FEW_RECEIPTS,
	RULE_COUNT
};

constexpr unsigned PROBLEM_COUNT = RULE_CLAIM_CONTRADICTED + 1;
#define PROBLEM(name) (1u << RULE_##name)

extern const struct rule rules[RULE_COUNT];

/* Returns the --allow name of `issue_class`, or else "fail" or "could not check". */
const char *issue_class_get_name(enum issue_class issue_class);
/* Returns the class that --allow calls `name`, ignoring case, or 0 if there is none. */
unsigned issue_class_from_name(struct bytes name);
/* Returns the exit status of a run that found `classes`, of which `allowed` are accepted. */
enum exit_status exit_status_from_classes(unsigned classes, unsigned allowed);

#endif
