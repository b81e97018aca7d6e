/* Tests the verdict, trust, timing and exit status rules, on entries that are built in memory. */
#include "tests/unit/unit.h"
#include "verify/rules/receipt.h"
#include "verify/rules/timing.h"

#define SUCCESS_REPLY "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[]}}"
#define ERROR_REPLY "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[],\"isError\":true}}"

struct entry_pair {
	struct checked_entry call, outcome;
};

static void
set_outcome(struct entry_pair *pair, enum operation_status operation, const char *reason,
            const char *reply)
{
	pair->outcome.entry.record.operation = operation;
	pair->outcome.entry.record.reason = bytes_from_string(reason);
	pair->outcome.has_reply = reply != nullptr;
	if (reply)
		reply_read(bytes_from_string(reply), NO_BYTES, &pair->outcome.reply);
}

/* Returns the entries of a SUPPORTED receipt. */
static struct entry_pair
make_supported_pair(void)
{
	static struct digest call_hash;
	struct checked_entry entry = {
	    .entry.record = {.log = BYTES("log"),
	                     .key = BYTES("key"),
	                     .body_digest = BYTES("digest")},
	    .integrity = INTACT,
	    .trust_status = KEY_TRUSTED,
	};
	struct entry_pair pair = {entry, entry};

	pair.call.hash = call_hash = digest_compute(BYTES("call"));
	pair.call.entry.record.seq = 4;
	pair.call.entry.record.rpc_id = BYTES("1");
	pair.outcome.entry.record.seq = 5;
	pair.outcome.entry.record.call = RECORD_NUMBER(4);
	pair.outcome.entry.record.call_hash = digest_get_hex(&call_hash);
	pair.outcome.entry.record.gaps = BYTES("[]");
	set_outcome(&pair, OPERATION_SUCCEEDED, nullptr, SUCCESS_REPLY);
	return pair;
}

static struct receipt
evaluate_receipt(const struct checked_entry *call, const struct checked_entry *outcome)
{
	struct receipt receipt = {.call = call, .outcome = outcome};

	receipt_compute_verdict(&receipt);
	return receipt;
}

#define assert_verdict(call, outcome, expected_label, expected_classes, expected_rule)             \
	do {                                                                                       \
		struct receipt actual = evaluate_receipt(call, outcome);                           \
		assert_string_equal(receipt_get_verdict_label(&actual), expected_label);           \
		assert_int_equal(actual.classes, expected_classes);                                \
		assert_ptr_equal(receipt_get_rule(&actual), &rules[expected_rule]);                \
	} while (0)

/* Applies `mutation` to a supported `pair`, and asserts that `problem` is its only problem. */
#define assert_invalid_after(mutation, problem)                                                    \
	do {                                                                                       \
		struct entry_pair pair = make_supported_pair();                                    \
		mutation;                                                                          \
		assert_verdict(&pair.call, &pair.outcome, "INVALID", CLASS_FAIL, RULE_##problem);  \
		assert_int_equal(evaluate_receipt(&pair.call, &pair.outcome).problems,             \
		                 PROBLEM(problem));                                                \
	} while (0)

TEST(test_successful_trusted_call_is_supported)
{
	struct entry_pair pair = make_supported_pair();
	struct receipt receipt = evaluate_receipt(&pair.call, &pair.outcome);

	assert_int_equal(receipt.verdict, VERDICT_SUPPORTED);
	assert_int_equal(receipt.classes, 0);
	assert_null(receipt_get_rule(&receipt));
	assert_string_equal(receipt_format_id(&receipt).text, "log-4");
}

TEST(test_zero_initialized_values_do_not_pass)
{
	assert_ptr_equal(receipt_get_rule(&(struct receipt){}), &rules[RULE_NOT_CHECKED]);
	assert_false(checked_entry_is_verified(&(struct checked_entry){.integrity = INTACT}));
	assert_false(
	    checked_entry_is_verified(&(struct checked_entry){.trust_status = KEY_TRUSTED}));
}

TEST(test_altered_entry_is_invalid)
{
	assert_invalid_after(pair.call.integrity = NOT_INTACT, SIGNATURE_INVALID);
	assert_invalid_after(pair.outcome.integrity = NOT_INTACT, SIGNATURE_INVALID);
	assert_invalid_after(pair.outcome.integrity = INTACT_IF_NEXT_IS, SIGNATURE_INVALID);
	assert_invalid_after(pair.call.content_differs = true, CONTENT_MISMATCH);
	assert_invalid_after(pair.outcome.content_differs = true, CONTENT_MISMATCH);
}

TEST(test_outcome_of_another_call_is_invalid)
{
	assert_invalid_after(pair.outcome.entry.record.call.value = 3, OUTCOME_MISMATCH);
	assert_invalid_after(pair.outcome.entry.record.seq = 4, OUTCOME_MISMATCH);
	assert_invalid_after(pair.outcome.entry.record.log = BYTES("other"), OUTCOME_MISMATCH);
	assert_invalid_after(pair.outcome.entry.record.key = BYTES("other"), OUTCOME_MISMATCH);
	assert_invalid_after(pair.call.hash.hex[63] ^= 1, OUTCOME_MISMATCH);
}

TEST(test_contradicted_claim_is_invalid)
{
	assert_invalid_after(pair.call.content_contradicts = true, CLAIM_CONTRADICTED);
	assert_invalid_after(pair.call.entry.record.rpc_id = BYTES("2"), CLAIM_CONTRADICTED);
	assert_invalid_after(pair.outcome.entry.record.body_digest = NO_BYTES, CLAIM_CONTRADICTED);
	assert_invalid_after(set_outcome(&pair, OPERATION_SUCCEEDED, nullptr, ERROR_REPLY),
	                     CLAIM_CONTRADICTED);
	assert_invalid_after(set_outcome(&pair, OPERATION_FAILED, "http_error", SUCCESS_REPLY),
	                     CLAIM_CONTRADICTED);
	assert_invalid_after(set_outcome(&pair, OPERATION_FAILED, "protocol_error", ERROR_REPLY),
	                     CLAIM_CONTRADICTED);
	assert_invalid_after(set_outcome(&pair, OPERATION_FAILED, "timeout", nullptr),
	                     CLAIM_CONTRADICTED);
}

TEST(test_outcome_without_call_is_invalid)
{
	struct entry_pair pair = make_supported_pair();

	assert_verdict(nullptr, &pair.outcome, "INVALID", CLASS_FAIL, RULE_CALL_MISSING);
}

TEST(test_untrusted_entry_fails_and_invalid_takes_precedence)
{
	for (enum trust_status status = KEY_UNKNOWN; status < KEY_TRUSTED; status++) {
		struct entry_pair trusted = make_supported_pair(), pair = trusted;

		pair.call.trust_status = pair.outcome.trust_status = status;
		assert_verdict(&pair.call, &trusted.outcome, "UNTRUSTED", CLASS_FAIL,
		               RULE_UNTRUSTED);
		assert_verdict(&trusted.call, &pair.outcome, "UNTRUSTED", CLASS_FAIL,
		               RULE_UNTRUSTED);
		assert_verdict(&pair.call, nullptr, "UNTRUSTED", CLASS_FAIL, RULE_UNTRUSTED);
		pair.call.content_differs = true;
		assert_verdict(&pair.call, &pair.outcome, "INVALID", CLASS_FAIL,
		               RULE_CONTENT_MISMATCH);
	}
}

TEST(test_call_without_result_is_unknown)
{
	struct entry_pair pair = make_supported_pair();

	assert_verdict(&pair.call, nullptr, "outcome_unknown", CLASS_UNKNOWN, RULE_OUTCOME_UNKNOWN);
	set_outcome(&pair, OPERATION_UNKNOWN, "timeout", nullptr);
	assert_verdict(&pair.call, &pair.outcome, "outcome_unknown", CLASS_UNKNOWN,
	               RULE_OUTCOME_UNKNOWN);
}

TEST(test_partial_verdict_names_its_cause)
{
	static const struct {
		enum operation_status operation;
		const char *reason, *gaps, *label, *label_if_withheld;
	} cases[] = {
	    {OPERATION_FAILED, "tool_error", "[]", "PARTIALLY SUPPORTED (call failed)",
	     "PARTIALLY SUPPORTED (call failed and content withheld)"},
	    {OPERATION_INPUT_REQUIRED, "input_required", "[]",
	     "PARTIALLY SUPPORTED (input required)",
	     "PARTIALLY SUPPORTED (input required and content withheld)"},
	    {OPERATION_SUCCEEDED, nullptr, "[\"FUTURE_GAP\"]", "PARTIALLY SUPPORTED (recorded gap)",
	     "PARTIALLY SUPPORTED (recorded gap and content withheld)"},
	};
	struct entry_pair pair = make_supported_pair();

	pair.call.is_withheld = true;
	assert_verdict(&pair.call, &pair.outcome, "PARTIALLY SUPPORTED (content withheld)",
	               CLASS_WITHHELD, RULE_RECEIPT_WITHHELD);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		pair = make_supported_pair();
		set_outcome(&pair, cases[i].operation, cases[i].reason, nullptr);
		pair.outcome.entry.record.gaps = bytes_from_string(cases[i].gaps);
		assert_verdict(&pair.call, &pair.outcome, cases[i].label, CLASS_PARTIAL,
		               RULE_PARTIALLY_SUPPORTED);
		pair.outcome.is_withheld = true;
		assert_verdict(&pair.call, &pair.outcome, cases[i].label_if_withheld,
		               CLASS_PARTIAL | CLASS_WITHHELD, RULE_PARTIALLY_SUPPORTED);
	}
}

static struct trusted_key *
add_window(struct trust_store *trust, uint8_t key_id, int64_t not_before_us, int64_t not_after_us)
{
	struct trusted_key *entry =
	    trust_store_add(trust, &(struct public_key){{key_id}}, NO_BYTES);

	entry->not_before_us = not_before_us;
	entry->not_after_us = not_after_us;
	return entry;
}

static enum trust_status
get_trust_status(struct trust_store *trust, uint8_t key_id, int64_t time_us)
{
	struct public_key_hex hex = public_key_to_hex(&(struct public_key){{key_id}});

	trust_sort_keys(trust);
	return key_entries_get_status(trust_find_key(trust, bytes_from_string(hex.text)), time_us);
}

TEST(test_trust_windows_are_inclusive_and_apply_to_one_key)
{
	[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};

	assert_int_equal(get_trust_status(&trust, 4, 100), KEY_UNKNOWN);
	add_window(&trust, 4, 300, 400);
	add_window(&trust, 6, INT64_MIN, INT64_MAX);
	add_window(&trust, 2, INT64_MIN, INT64_MAX);
	add_window(&trust, 4, 100, 200);
	for (int64_t bound_us = 100; bound_us <= 300; bound_us += 200) {
		assert_int_equal(get_trust_status(&trust, 4, bound_us - 1), KEY_OUTSIDE_VALIDITY);
		assert_int_equal(get_trust_status(&trust, 4, bound_us), KEY_TRUSTED);
		assert_int_equal(get_trust_status(&trust, 4, bound_us + 100), KEY_TRUSTED);
		assert_int_equal(get_trust_status(&trust, 4, bound_us + 101), KEY_OUTSIDE_VALIDITY);
	}
	for (uint8_t key_id = 1; key_id <= 7; key_id += 2)
		assert_int_equal(get_trust_status(&trust, key_id, 100), KEY_UNKNOWN);
}

TEST(test_revocation_overrides_every_window)
{
	for (int revoked_index = 0; revoked_index < 2; revoked_index++) {
		[[gnu::cleanup(trust_store_free)]] struct trust_store trust = {};

		add_window(&trust, 1, 100, 200)->revoked = revoked_index == 0;
		add_window(&trust, 1, 300, 400)->revoked = revoked_index == 1;
		add_window(&trust, 2, 100, 200);
		for (int64_t time_us = 50; time_us <= 450; time_us += 100)
			assert_int_equal(get_trust_status(&trust, 1, time_us), KEY_REVOKED);
		assert_int_equal(get_trust_status(&trust, 2, 150), KEY_TRUSTED);
	}
}

TEST(test_exit_status_follows_class_precedence)
{
	assert_int_equal(exit_status_from_classes(0, 0), 0);
	assert_int_equal(exit_status_from_classes(CLASS_FAIL | CLASS_NOT_CHECKED, ~0u), 1);
	assert_int_equal(exit_status_from_classes(CLASS_NOT_CHECKED, ~0u), 2);
	for (unsigned bit = FIRST_ALLOWABLE_CLASS; bit <= LAST_ALLOWABLE_CLASS; bit <<= 1) {
		assert_int_equal(exit_status_from_classes(bit, bit), 0);
		assert_int_equal(exit_status_from_classes(bit, ~bit), 3);
		assert_int_equal(exit_status_from_classes(bit | CLASS_FAIL, 0), 1);
		assert_int_equal(exit_status_from_classes(bit | CLASS_NOT_CHECKED, 0), 2);
	}
}

TEST(test_only_allowable_classes_have_an_option_name)
{
	static const struct {
		const char *name;
		unsigned expected;
	} cases[] = {
	    {"partial", CLASS_PARTIAL},
	    {"unknown", CLASS_UNKNOWN},
	    {"withheld", CLASS_WITHHELD},
	    {"open-log", CLASS_OPEN_LOG},
	    {"missing-log", CLASS_MISSING_LOG},
	    {"excerpt", CLASS_EXCERPT},
	    {"interrupted-log", CLASS_INTERRUPTED_LOG},
	    {"TIMING", CLASS_TIMING},
	    {"fail", 0},
	    {"could not check", 0},
	    {"part", 0},
	    {"", 0},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(issue_class_from_name(bytes_from_string(cases[i].name)),
		                 cases[i].expected);
}

TEST(test_time_reversal_has_a_tolerance_of_five_minutes)
{
	assert_false(timing_is_reversed(0, 300 * SECOND_US));
	assert_true(timing_is_reversed(0, 300 * SECOND_US + 1));
	assert_int_equal(timing_advance_reference(0, 300 * SECOND_US), 300 * SECOND_US);
	assert_int_equal(timing_advance_reference(0, 300 * SECOND_US + 1), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_successful_trusted_call_is_supported),
	    cmocka_unit_test(test_zero_initialized_values_do_not_pass),
	    cmocka_unit_test(test_altered_entry_is_invalid),
	    cmocka_unit_test(test_outcome_of_another_call_is_invalid),
	    cmocka_unit_test(test_contradicted_claim_is_invalid),
	    cmocka_unit_test(test_outcome_without_call_is_invalid),
	    cmocka_unit_test(test_untrusted_entry_fails_and_invalid_takes_precedence),
	    cmocka_unit_test(test_call_without_result_is_unknown),
	    cmocka_unit_test(test_partial_verdict_names_its_cause),
	    cmocka_unit_test(test_trust_windows_are_inclusive_and_apply_to_one_key),
	    cmocka_unit_test(test_revocation_overrides_every_window),
	    cmocka_unit_test(test_exit_status_follows_class_precedence),
	    cmocka_unit_test(test_only_allowable_classes_have_an_option_name),
	    cmocka_unit_test(test_time_reversal_has_a_tolerance_of_five_minutes),
	};

	program_init("test_rules");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
