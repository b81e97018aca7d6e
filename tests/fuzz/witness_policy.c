/* Parses the input as a witness policy, and tests its quorum against every split of its witnesses.
 */
#include "tests/fuzz/fuzz.h"

#include "formats/ledger/quorum.h"

/* Bounds the exhaustive search. */
constexpr int SEARCHED_WITNESSES_MAX = 8;

static bool
satisfies_quorum(const struct witness_policy *policy, uint64_t witnesses)
{
	struct quorum_tally tally = {.has_log_signature = true, .witnesses = witnesses};
	struct quorum_times times;

	return quorum_evaluate(&tally, policy, &times);
}

static bool
has_disjoint_quorums(const struct witness_policy *policy)
{
	for (uint64_t set = 0; set < UINT64_C(1) << policy->witness_count; set++)
		if (satisfies_quorum(policy, set) && satisfies_quorum(policy, ~set))
			return true;
	return false;
}

static void
check_quorum(const struct witness_policy *policy)
{
	struct error err;

	REQUIRE(!satisfies_quorum(policy, 0));
	if (witness_policy_check_quorum(policy, &err))
		REQUIRE(satisfies_quorum(policy, UINT64_MAX) && !has_disjoint_quorums(policy));
	else if (strstr(err.message, "two disjoint sets") == err.message)
		REQUIRE(has_disjoint_quorums(policy));
}

static void
fuzz_input(struct bytes input)
{
	struct witness_policy policy = {};
	struct error err = {};

	if (!witness_policy_parse(&policy, input, &err))
		REQUIRE(err.message[0] != '\0');
	else if (policy.witness_count <= SEARCHED_WITNESSES_MAX)
		check_quorum(&policy);
	witness_policy_free(&policy);
}
