#include "audit/query/call_stats.h"

#include "formats/base/composite_key.h"

struct call_stats
call_stats_init(void)
{
	return (struct call_stats){.groups = MAP_OF(struct stats_group),
	                           .stats_keys = MAP_OF(struct stats_key)};
}

static struct stats_group *
get_group(struct call_stats *stats, enum stats_grouping grouping, const struct record *record)
{
	char tag = (char)grouping;
	struct stats_group *group = map_put(
	    &stats->groups,
	    COMPOSITE_KEY(&stats->key,
	                  grouping == GROUP_BY_SERVER || grouping == GROUP_BY_TOOL ? record->server
	                                                                           : NO_BYTES,
	                  grouping == GROUP_BY_TOOL ? record->tool : NO_BYTES,
	                  grouping == GROUP_BY_ACTOR ? record->actor : NO_BYTES,
	                  (struct bytes){&tag, 1}),
	    nullptr);
	struct bytes key = map_get_key(&stats->groups, group);

	group->grouping = grouping;
	group->server = composite_key_next_part(&key);
	group->tool = composite_key_next_part(&key);
	group->actor = composite_key_next_part(&key);
	return group;
}

void
call_stats_add_receipt(struct call_stats *stats, const struct receipt *receipt, bool is_selected)
{
	const struct record *record = receipt_get_record(receipt);
	bool is_new;

	stats->without_call += !receipt->call;
	stats->without_outcome += !receipt->outcome;
	stats->verdicts[receipt->verdict] += is_selected;
	if (!is_selected || verdict_is_failure(receipt->verdict))
		return;
	if (receipt->verdict == VERDICT_PARTIAL)
		stats->partial_counts[receipt_get_partial_cause(receipt)]++;
	struct stats_key *stats_key = map_put(
	    &stats->stats_keys,
	    COMPOSITE_KEY(&stats->key, record->server, record->tool, record->actor), &is_new);
	struct record_number duration = receipt->outcome
	                                    ? receipt->outcome->entry.record.duration_us
	                                    : (struct record_number){};

	for (enum stats_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		if (is_new)
			stats_key->groups[grouping] = get_group(stats, grouping, record);
		stats_key->groups[grouping]->call_count++;
		stats_key->groups[grouping]->operations[receipt->operation]++;
		stats_key->groups[grouping]->timed_count += duration.is_present;
	}
	*LIST_APPEND(&stats->calls) =
	    (struct counted_call){stats_key,
	                          record->time_us,
	                          receipt->witnessed_us,
	                          duration.value & ((UINT64_C(1) << 56) - 1),
	                          duration.is_present,
	                          receipt->verdict & 127};
}

static int
compare_durations(const void *a, const void *b)
{
	uint64_t left = ((const struct counted_call *)a)->duration_us;
	uint64_t right = ((const struct counted_call *)b)->duration_us;

	return COMPARE(left, right);
}

static int
compare_groups(const void *a, const void *b)
{
	const struct stats_group *left = a, *right = b;
	int order = (int)left->grouping - (int)right->grouping;

	if (order == 0)
		order = COMPARE(right->call_count, left->call_count);
	if (order == 0)
		order = bytes_compare(left->server, right->server);
	if (order == 0)
		order = bytes_compare(left->tool, right->tool);
	return order != 0 ? order : bytes_compare(left->actor, right->actor);
}

/* Must be called for each `duration_us` of `group` in ascending order. */
static void
update_percentiles(struct stats_group *group, uint64_t duration_us)
{
	group->ranked_count++;
	if (group->ranked_count == (group->timed_count + 1) / 2)
		group->median_us = duration_us;
	if (group->ranked_count == (group->timed_count * 95 + 99) / 100)
		group->p95_us = duration_us;
	group->max_us = duration_us;
}

void
call_stats_finish(struct call_stats *stats)
{
	if (stats->calls.count > 0)
		qsort(stats->calls.items, stats->calls.count, sizeof(*stats->calls.items),
		      compare_durations);
	for (size_t i = 0; i < stats->calls.count; i++) {
		const struct counted_call *call = &stats->calls.items[i];

		for (enum stats_grouping grouping = 0;
		     call->has_duration && grouping < GROUPING_COUNT; grouping++)
			update_percentiles(call->stats_key->groups[grouping], call->duration_us);
	}
	stats->sorted = map_sort_values(&stats->groups, compare_groups);
}

uint64_t
call_stats_count_operations(const struct call_stats *stats, enum operation_status operation)
{
	return stats->groups.count > 0 ? stats->sorted[0]->operations[operation] : 0;
}

void
call_stats_free(struct call_stats *stats)
{
	map_clear(&stats->groups);
	map_clear(&stats->stats_keys);
	buffer_free(&stats->key);
	free(stats->calls.items);
	free(stats->sorted);
}
