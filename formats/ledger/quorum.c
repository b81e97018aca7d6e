#include "formats/ledger/quorum.h"

/* The time at which a witness or a group is satisfied, if it is not satisfied at all. */
constexpr int64_t NEVER = INT64_MAX;

static void
add_cosignature(struct quorum_tally *tally, int index, int64_t timestamp_s)
{
	bool is_first = !(tally->witnesses >> index & 1);

	if (is_first || timestamp_s < tally->earliest_s[index])
		tally->earliest_s[index] = timestamp_s;
	if (is_first || timestamp_s > tally->latest_s[index])
		tally->latest_s[index] = timestamp_s;
	tally->witnesses |= UINT64_C(1) << index;
}

enum signature_status
quorum_add_signature(struct quorum_tally *tally, const struct witness_policy *policy,
                     struct bytes text, const struct note_signature *signature)
{
	int64_t timestamp_s;

	for (int i = 0; i < policy->witness_count; i++) {
		const struct note_key *key = &policy->witnesses[i].key;

		if (!note_signature_matches_key(signature, key))
			continue;
		if (!note_signature_verify(signature, key, text, &timestamp_s))
			return SIGNATURE_INVALID;
		add_cosignature(tally, i, timestamp_s);
		return SIGNATURE_VERIFIED;
	}
	for (size_t i = 0; i < policy->logs.count; i++) {
		const struct note_key *key = &policy->logs.items[i];
		struct bytes origin;

		if (!note_signature_matches_key(signature, key))
			continue;
		if (!note_signature_verify(signature, key, text, &timestamp_s))
			return SIGNATURE_INVALID;
		if (bytes_split(&text, '\n', &origin) && bytes_equal_string(origin, key->name))
			tally->has_log_signature = true;
		return SIGNATURE_VERIFIED;
	}
	return SIGNATURE_UNKNOWN;
}

static int
compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Returns the earliest time at which group->threshold members of `group` are satisfied. */
static int64_t
compute_group_time(const struct witness_group *group, const int64_t *witness_times,
                   const int64_t *group_times)
{
	int64_t times[WITNESS_POLICY_WITNESSES_MAX + WITNESS_POLICY_GROUPS_MAX];
	size_t count = 0;

	for (uint64_t rest = group->witnesses; rest != 0; rest &= rest - 1)
		times[count++] = witness_times[__builtin_ctzll(rest)];
	for (uint64_t rest = group->groups; rest != 0; rest &= rest - 1)
		times[count++] = group_times[__builtin_ctzll(rest)];
	if (group->threshold <= 0 || (size_t)group->threshold > count)
		return NEVER;
	qsort(times, count, sizeof(times[0]), compare_times);
	return times[group->threshold - 1];
}

/* `direction` is 1 to count cosignatures from the earliest on, and -1 from the latest back. */
static int64_t
compute_quorum_time(const struct witness_policy *policy, uint64_t cosigners,
                    const int64_t *timestamps_s, int direction)
{
	int64_t witness_times[WITNESS_POLICY_WITNESSES_MAX] = {};
	int64_t group_times[WITNESS_POLICY_GROUPS_MAX] = {};

	for (int i = 0; i < policy->witness_count; i++)
		witness_times[i] = cosigners >> i & 1 ? direction * timestamps_s[i] : NEVER;
	for (int i = 0; i < policy->group_count; i++)
		group_times[i] = compute_group_time(&policy->groups[i], witness_times, group_times);
	int64_t time_s = compute_group_time(&policy->quorum, witness_times, group_times);

	return time_s == NEVER ? NEVER : direction * time_s;
}

bool
quorum_evaluate(const struct quorum_tally *tally, const struct witness_policy *policy,
                struct quorum_times *times)
{
	times->existed_at_s = compute_quorum_time(policy, tally->witnesses, tally->earliest_s, 1);
	times->current_at_s = compute_quorum_time(policy, tally->witnesses, tally->latest_s, -1);
	return tally->has_log_signature && times->existed_at_s != NEVER;
}
