#include "verify/rules/rule.h"

#include "formats/base/ascii.h"

#define ADVICE_REQUEST_ORIGINAL                                                                    \
	"Do not rely on this copy. Request a new export from the recorder's store."
#define ADVICE_REQUEST_CONTENT "If you need the content, request an unredacted copy."
#define ADVICE_CONFIRM_KEY                                                                         \
	"Get the public key from the recorder's owner, not from the evidence or its bundle, "      \
	"and pass it with --trust FILE."
#define RULE(name, issue_class, meaning, advice)                                                   \
	[RULE_##name] = {#name, issue_class, meaning, advice}

const struct rule rules[RULE_COUNT] = {
    RULE(SIGNATURE_INVALID, CLASS_FAIL,
         "A record of the receipt does not match its signature: it was tampered with or corrupted.",
         ADVICE_REQUEST_ORIGINAL),
    RULE(CONTENT_MISMATCH, CLASS_FAIL,
         "The request or the reply does not match its signed SHA-256 digest.",
         ADVICE_REQUEST_ORIGINAL),
    RULE(CALL_MISSING, CLASS_FAIL,
         "An outcome refers to a call that is missing or already has an outcome.",
         ADVICE_REQUEST_ORIGINAL),
    RULE(OUTCOME_MISMATCH, CLASS_FAIL, "The outcome was signed for a different call.",
         ADVICE_REQUEST_ORIGINAL),
    RULE(CLAIM_CONTRADICTED, CLASS_FAIL,
         "The signed record contradicts itself, the request or the reply.",
         "Do not rely on this receipt. If its signature is valid, the recorder is faulty or "
         "dishonest."),
    RULE(UNTRUSTED, CLASS_FAIL, "The receipt is signed with an untrusted key.", ADVICE_CONFIRM_KEY),
    RULE(OUTCOME_UNKNOWN, CLASS_UNKNOWN,
         "The call was recorded, but its result was not. The tool may or may not have run.",
         "Check the state of the target system before you retry the call."),
    RULE(PARTIALLY_SUPPORTED, CLASS_PARTIAL,
         "The receipt is authentic, but the call failed, needed input or has a recorded gap.",
         "Read the reply. A failed call may still have had side effects."),
    RULE(RECEIPT_WITHHELD, CLASS_WITHHELD,
         "The receipt is authentic, but its request or reply is withheld (redacted).",
         ADVICE_REQUEST_CONTENT),
    RULE(MALFORMED_ENTRY, CLASS_FAIL, "Part of a file is not a well-formed entry.",
         "Check that the file is unedited evidence in UTF-8. Otherwise request a new export."),
    RULE(ENTRY_INVALID, CLASS_FAIL,
         "A log entry outside the reported receipts failed verification.", ADVICE_REQUEST_ORIGINAL),
    RULE(KEY_UNTRUSTED, CLASS_FAIL, "A log is signed with an untrusted key.", ADVICE_CONFIRM_KEY),
    RULE(RECORDS_MISSING, CLASS_FAIL, "Entries are missing from a log.",
         "Request the complete log. Calls may have been deleted."),
    RULE(CHAIN_BROKEN, CLASS_FAIL,
         "The log's hash chain is broken: entries were modified, duplicated or reordered.",
         ADVICE_REQUEST_ORIGINAL),
    RULE(HEAD_MISMATCH, CLASS_FAIL, "A log does not match a head that was recorded for it.",
         "Request the original log. This one was truncated, extended, rewritten or omitted."),
    RULE(LOG_COPIES_DIFFER, CLASS_NOT_CHECKED,
         "The input contains two different copies of one log.",
         "Pass only one copy. If one is longer, verify it against the heads of the shorter: "
         "ardyn-audit heads SHORTER > heads.json; ardyn-verify --heads heads.json LONGER"),
    RULE(LOG_NOT_CLOSED, CLASS_OPEN_LOG,
         "A log has no closing entry: its recorder is still running or crashed, or it was "
         "truncated.",
         "Verify again after the recorder has stopped, and include the store's later logs."),
    [RULE_LOG_INTERRUPTED] =
        {"LOG_NOT_CLOSED", CLASS_INTERRUPTED_LOG,
         "A log has no closing entry, but a later log confirms its last entry.",
         "The recorder crashed or was killed. No entry was removed since the later log opened."},
    RULE(CONTENT_WITHHELD, CLASS_WITHHELD,
         "Requests or replies are withheld (redacted) from this copy.", ADVICE_REQUEST_CONTENT),
    RULE(LOG_MISSING, CLASS_MISSING_LOG, "A store's sequence of logs has a gap.",
         "Request the missing logs, and verify all logs in one run."),
    RULE(STORE_FORKED, CLASS_MISSING_LOG, "Two logs of one store have the same log number.",
         "Ask whether the store was copied or restored from a backup, and request the logs of both "
         "branches."),
    RULE(EXCERPT, CLASS_EXCERPT,
         "The input is an excerpt, so it cannot show whether calls were omitted.",
         "To prove completeness, request all logs of the store."),
    RULE(TIME_REVERSED, CLASS_TIMING,
         "An entry's timestamp is over 5 minutes before that of an entry recorded earlier.",
         "Ask whether the recorder's clock was reset. Do not rely on these timestamps, or on "
         "filtering by time."),
    RULE(LEDGER_MISSING, CLASS_FAIL, "An origin of the witness policy has no ledger in the input.",
         "Request the origin's checkpoints.ledger, and pass it with the logs."),
    RULE(LEDGER_INVALID, CLASS_FAIL,
         "A ledger is malformed, or does not match its checkpoints or their signatures.",
         "Do not rely on this ledger. Request an unedited copy."),
    RULE(PERIOD_NOT_COVERED, CLASS_FAIL,
         "The witnessed checkpoints of a ledger do not cover the whole period.",
         "Request a ledger that covers the period, or narrow the period with --since and --until."),
    RULE(WITNESSED_LOG_MISSING, CLASS_FAIL,
         "A log that was witnessed in the period is not in the input.",
         "Request the log. It existed, so calls were omitted or deleted."),
    RULE(NOT_WITNESSED, CLASS_UNWITNESSED,
         "No witnessed checkpoint includes these entries, so the key's holder may have fabricated "
         "them.",
         "Verify again after the next checkpoint, or end the period earlier with --until."),
    RULE(WITNESSED_LATE, CLASS_TIMING,
         "Entries were witnessed more than --max-delay after their dates, so they may be "
         "back-dated.",
         "Ask why checkpoints stopped. For a machine that sleeps, raise --max-delay, because "
         "allowing this admits fabricated entries."),
    RULE(DATED_AFTER_WITNESS, CLASS_TIMING,
         "Entries are dated over 5 minutes after they were witnessed.",
         "Ask whether the recorder's clock was ahead. Rely on the witness times, not on these "
         "timestamps."),
    RULE(NOT_CHECKED, CLASS_NOT_CHECKED, "Part of the input could not be checked.",
         "Fix the reported error, and verify again."),
    RULE(TOO_FEW_RECEIPTS, CLASS_FAIL, "The input has fewer receipts than --min-receipts requires.",
         "Check that no calls bypassed the recorder, and that the input includes all logs."),
};

const char *
issue_class_get_name(enum issue_class issue_class)
{
	static const char *const names[] = {"fail",        "could not check", "partial",
	                                    "unknown",     "withheld",        "open-log",
	                                    "missing-log", "excerpt",         "interrupted-log",
	                                    "timing",      "unwitnessed"};

	static_assert(COUNT_OF(names) == CLASS_COUNT);
	return names[__builtin_ctz(issue_class)];
}

unsigned
issue_class_from_name(struct bytes name)
{
	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1)
		if (ascii_equal_nocase(name, bytes_from_string(issue_class_get_name(bit))))
			return bit;
	return 0;
}

enum exit_status
exit_status_from_classes(unsigned classes, unsigned allowed)
{
	if (classes & CLASS_FAIL)
		return STATUS_FAILED;
	if (classes & CLASS_NOT_CHECKED)
		return STATUS_NOT_CHECKED;
	return classes & ~allowed ? STATUS_INCOMPLETE : STATUS_PASSED;
}
