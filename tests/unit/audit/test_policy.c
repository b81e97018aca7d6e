/* Tests policy_check_call(), and the evaluator on an engine that replays a list of calls. */
#include "tests/unit/unit.h"

#include "audit/policy/evaluator.h"
#include "formats/base/timestamp.h"
#include "formats/policy/call_check.h"

#define LOG_ID "0123456789abcdef0123456789abcdef"
#define REQUEST(arguments) BYTES("{\"params\":{\"arguments\":" arguments "}}")

/* 2027-01-01T00:00:00Z */
constexpr int64_t NOW_US = 1798761600 * SECOND_US;

/* Parses `text`, in which ' stands for ". */
static struct policy
parse_policy(const char *text)
{
	AUTO_FREE char *json = memory_printf("%s", text);
	struct policy policy;
	struct error err;

	for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
		*quote = '"';
	if (!policy_parse(&policy, bytes_from_string(json), &err))
		fail_msg("%s: %s", json, err.message);
	policy.requires_call = true;
	return policy;
}

static void
on_violation(void *rule_mask, enum policy_rule rule, const char *message)
{
	assert_null(strstr(message, "secret"));
	*(unsigned *)rule_mask |= 1u << rule;
}

/* Returns a bit for each rule of `policy_text` that `call` with `request` violates. */
static unsigned
check_call(const char *policy_text, struct record call, struct bytes request)
{
	[[gnu::cleanup(policy_free)]] struct policy policy = parse_policy(policy_text);
	[[gnu::cleanup(policy_checker_free)]] struct policy_checker checker =
	    policy_checker_init(&policy);
	unsigned rule_mask = 0;
	bool is_allowed = policy_check_call(
	    &checker, &call, request,
	    (struct policy_listener){.on_violation = on_violation, .context = &rule_mask});

	assert_int_equal(is_allowed, rule_mask == 0);
	/* The second check uses the cache, and has no listener. */
	assert_int_equal(policy_check_call(&checker, &call, request, (struct policy_listener){}),
	                 is_allowed);
	return rule_mask;
}

static struct record
make_call(const char *server, const char *tool)
{
	return (struct record){.server = bytes_from_string(server),
	                       .tool = bytes_from_string(tool)};
}

TEST(test_allowlist_is_strict_and_denylist_is_broad)
{
	const char *policy = "{'tools':{'allow':['crm/*','read_?'],'deny':'crm/delete_*'}}";

	assert_int_equal(check_call(policy, make_call("crm", "search"), NO_BYTES), 0);
	assert_int_equal(check_call(policy, make_call("files", "read_é"), NO_BYTES), 0);
	assert_int_equal(check_call(policy, make_call("files", "READ_a"), NO_BYTES),
	                 1u << POLICY_TOOL_NOT_ALLOWED);
	assert_int_equal(check_call(policy, make_call("files", "crm/search"), NO_BYTES),
	                 1u << POLICY_TOOL_NOT_ALLOWED);
	assert_int_equal(check_call(policy, make_call("crm", "Delete_user"), NO_BYTES),
	                 1u << POLICY_TOOL_DENIED);
	assert_int_equal(check_call(policy, make_call("CRM", "delete_user"), NO_BYTES),
	                 1u << POLICY_TOOL_DENIED | 1u << POLICY_TOOL_NOT_ALLOWED);
	assert_int_equal(check_call("{'tools':{'allow':[]}}", make_call("crm", "search"), NO_BYTES),
	                 1u << POLICY_TOOL_NOT_ALLOWED);
	assert_int_equal(check_call("{'tools':{'deny':'rm'}}",
	                            (struct record){.server = BYTES("sh"), .tool = BYTES("rm\0x")},
	                            NO_BYTES),
	                 1u << POLICY_TOOL_DENIED);
}

TEST(test_actor_must_be_present_and_allowed)
{
	struct record call = make_call("crm", "search");

	assert_int_equal(check_call("{'actors':'*'}", call, NO_BYTES),
	                 1u << POLICY_ACTOR_NOT_ALLOWED);
	call.actor = BYTES("declared:ci");
	assert_int_equal(check_call("{'actors':'user:*'}", call, NO_BYTES),
	                 1u << POLICY_ACTOR_NOT_ALLOWED);
	call.actor = BYTES("user:ci");
	assert_int_equal(check_call("{'actors':'user:*'}", call, NO_BYTES), 0);
}

TEST(test_argument_rule_rejects_or_reports_unreadable)
{
	const char *policy = "{'arguments':[{'tool':'read','path':'/a~1b','must_match':'^/work/"
	                     "','must_not_match':'[.]env$'}]}";
	const struct bytes rejected_requests[] = {
	    REQUEST("{}"),
	    REQUEST("{\"a/b\":\"/secret\"}"),
	    REQUEST("{\"a/b\":\"/work/../secret\"}"),
	    REQUEST("{\"a/b\":\"/work/\\u002eenv\"}"),
	    REQUEST("{\"a/b\":[\"/work/a\",\"/secret\"]}"),
	    REQUEST("{\"a/b\":\"/work/a\",\"A/B\":\"/secret\"}"),
	};
	struct record call = make_call("files", "read");

	assert_int_equal(check_call(policy, call, REQUEST("{\"a/b\":\"/work/a\"}")), 0);
	for (size_t i = 0; i < COUNT_OF(rejected_requests); i++)
		assert_int_equal(check_call(policy, call, rejected_requests[i]),
		                 1u << POLICY_ARGUMENT_REJECTED);
	assert_int_equal(check_call(policy, make_call("files", "list"), NO_BYTES), 0);
	assert_int_equal(check_call(policy, call, NO_BYTES), 1u << POLICY_ARGUMENT_UNREADABLE);
	call.body_masked = 1;
	assert_int_equal(check_call(policy, call, REQUEST("{\"a/b\":\"/work/[masked]\"}")),
	                 1u << POLICY_ARGUMENT_UNREADABLE);
}

TEST(test_exhausted_match_budget_is_unreadable)
{
	[[gnu::cleanup(buffer_free)]] struct buffer request = {};

	buffer_printf(&request, "{\"params\":{\"arguments\":{\"text\":\"%0200000d!\"}}}", 0);
	assert_int_equal(check_call("{'arguments':[{'must_not_match':'0[01]{1,900}!'}]}",
	                            make_call("files", "write"), buffer_get_bytes(&request)),
	                 1u << POLICY_ARGUMENT_UNREADABLE);
}

struct replayed_call {
	const char *tool; /* nullptr ends the list */
	enum operation_status operation;
	int64_t age_us;
	bool is_tampered;
};

static const struct replayed_call *replayed_calls;

static enum exit_status
replay_calls(const struct engine_options *, struct sink *sinks)
{
	struct summary summary = {};

	for (const struct replayed_call *call = replayed_calls; call->tool; call++) {
		struct checked_entry checked = {.entry.record = make_call("crm", call->tool),
		                                .integrity =
		                                    call->is_tampered ? NOT_INTACT : INTACT,
		                                .trust_status = KEY_TRUSTED};
		struct receipt receipt = {.call = &checked,
		                          .verdict = call->is_tampered ? VERDICT_INVALID
		                                                       : VERDICT_SUPPORTED,
		                          .operation = call->operation};

		checked.entry.record.kind = KIND_CALL;
		checked.entry.record.log = BYTES(LOG_ID);
		checked.entry.record.seq = ++summary.receipt_count;
		checked.entry.record.time_us = NOW_US - call->age_us;
		summary.classes |= call->is_tampered ? CLASS_FAIL : 0;
		SINKS_CALL(sinks, entry, &checked, &receipt.location, false);
		SINKS_CALL(sinks, receipt, &receipt);
	}
	SINKS_CALL(sinks, end, &summary);
	return summary.exit_status;
}

struct code_collector {
	struct sink sink;
	struct buffer codes;
};

static void
on_finding(struct sink *sink, const struct finding *finding)
{
	struct buffer *codes = &((struct code_collector *)sink)->codes;

	buffer_printf(codes, "%s%s", codes->len > 0 ? " " : "", finding->rule->code);
}

static void
ignore_notice(const char *)
{
}

/* Asserts the exit status and the space-separated finding codes of `policy_text` on `calls`. */
static void
assert_evaluation(const char *policy_text, const struct replayed_call *calls,
                  enum exit_status expected_status, const char *expected_codes)
{
	[[gnu::cleanup(policy_free)]] struct policy policy = parse_policy(policy_text);
	struct code_collector collector = {.sink.finding = on_finding};
	struct evaluator_options options = {.engine = &(struct engine_options){},
	                                    .run_engine = replay_calls,
	                                    .filter = &FILTER_NONE,
	                                    .now_us = NOW_US,
	                                    .reporters = &collector.sink,
	                                    .on_notice = ignore_notice};

	replayed_calls = calls;
	assert_int_equal(evaluator_run(&policy, &options), expected_status);
	assert_buffer(&collector.codes, expected_codes);
}

static const struct replayed_call sample_calls[] = {
    {.tool = "search", .operation = OPERATION_SUCCEEDED, .age_us = 3600 * SECOND_US},
    {.tool = "search", .operation = OPERATION_SUCCEEDED},
    {.tool = "refund", .operation = OPERATION_FAILED},
    {.tool = "notify", .operation = OPERATION_UNKNOWN},
    {},
};

TEST(test_rules_pass_at_their_limit_and_fail_beyond_it)
{
	static const struct {
		const char *passing_policy, *failing_policy, *code;
	} cases[] = {
	    {"{'limits':[{'max_calls':4}]}", "{'limits':[{'max_calls':3}]}",
	     "POLICY_TOO_MANY_CALLS"},
	    {"{'limits':[{'tool':'search','max_calls':2}]}",
	     "{'limits':[{'tool':'search','max_calls':1}]}", "POLICY_TOO_MANY_CALLS"},
	    {"{'limits':[{'max_failures':2}]}", "{'limits':[{'max_failures':1}]}",
	     "POLICY_TOO_MANY_FAILURES"},
	    {"{'limits':[{'max_failure_rate':0.5}]}", "{'limits':[{'max_failure_rate':0.49}]}",
	     "POLICY_TOO_MANY_FAILURES"},
	    {"{'tools':{'require':'search'}}", "{'tools':{'require':'refund'}}",
	     "POLICY_TOOL_REQUIRED"},
	    {"{'max_age':'3600s'}", "{'max_age':'3599s'}", "POLICY_TOO_OLD"},
	    {"{'no_unknown_writes':true,'tools':{'read_only':'notify'}}",
	     "{'no_unknown_writes':true}", "POLICY_WRITE_OUTCOME_UNKNOWN"},
	    {"{'tools':{'deny':'crm/delete'}}", "{'tools':{'deny':'crm.refund'}}",
	     "POLICY_RULE_CANNOT_MATCH"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_evaluation(cases[i].passing_policy, sample_calls, STATUS_PASSED, "");
		assert_evaluation(cases[i].failing_policy, sample_calls, STATUS_FAILED,
		                  cases[i].code);
	}
}

#define WAIVED_POLICY(members)                                                                     \
	"{'tools':{'deny':'refund'},'waivers':[{'rule':'POLICY_TOOL_DENIED','reason':'test'"       \
	"," members "}]}"

TEST(test_waiver_applies_only_to_its_subject_until_it_expires)
{
	assert_evaluation(WAIVED_POLICY("'expires':'2027-01-02'"), sample_calls, STATUS_PASSED, "");
	assert_evaluation(WAIVED_POLICY("'expires':'2027-01-02','receipt':'" LOG_ID "-3'"),
	                  sample_calls, STATUS_PASSED, "");
	assert_evaluation(WAIVED_POLICY("'expires':'2027-01-01'"), sample_calls, STATUS_FAILED,
	                  "POLICY_TOOL_DENIED");
	assert_evaluation(WAIVED_POLICY("'expires':'2027-01-02','tool':'search'"), sample_calls,
	                  STATUS_FAILED, "POLICY_TOOL_DENIED");
	assert_evaluation(WAIVED_POLICY("'expires':'2027-01-02','receipt':'" LOG_ID "-2'"),
	                  sample_calls, STATUS_FAILED, "POLICY_TOOL_DENIED");
}

TEST(test_empty_or_tampered_evidence_satisfies_no_rule)
{
	const struct replayed_call calls[] = {
	    {.tool = "search", .operation = OPERATION_SUCCEEDED, .is_tampered = true}, {}};

	assert_evaluation("{'tools':{'require':'search'}}", calls, STATUS_FAILED,
	                  "POLICY_TOOL_REQUIRED");
	assert_evaluation("{'tools':{'deny':'delete'}}", calls + 1, STATUS_FAILED,
	                  "POLICY_NO_CALLS");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_allowlist_is_strict_and_denylist_is_broad),
	    cmocka_unit_test(test_actor_must_be_present_and_allowed),
	    cmocka_unit_test(test_argument_rule_rejects_or_reports_unreadable),
	    cmocka_unit_test(test_exhausted_match_budget_is_unreadable),
	    cmocka_unit_test(test_rules_pass_at_their_limit_and_fail_beyond_it),
	    cmocka_unit_test(test_waiver_applies_only_to_its_subject_until_it_expires),
	    cmocka_unit_test(test_empty_or_tampered_evidence_satisfies_no_rule),
	};

	program_init("test_policy");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
