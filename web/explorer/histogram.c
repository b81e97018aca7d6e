#include "web/explorer/histogram.h"

#include "audit/query/time_zone.h"
#include "web/explorer/json_values.h"

struct time_axis {
	int64_t start_us, bucket_us;
	size_t bucket_count;
};

/* Returns the axis with the shortest round bucket that covers `first_us` to `last_us`. */
static struct time_axis
choose_axis(int64_t first_us, int64_t last_us, size_t max_buckets)
{
	static const int64_t bucket_seconds[] = {
	    1,     2,     5,      10,     15,      30,      60,      120,
	    300,   600,   900,    1800,   3600,    7200,    10800,   21600,
	    43200, 86400, 172800, 604800, 1209600, 2592000, 7776000, 31536000};
	int64_t bucket_us = 0;

	for (size_t i = 0;; i++) {
		bucket_us =
		    i < COUNT_OF(bucket_seconds) ? bucket_seconds[i] * SECOND_US : 2 * bucket_us;
		int64_t start_us = time_floor(first_us, bucket_us < DAY_US ? bucket_us : DAY_US);
		int64_t bucket_count = (last_us - start_us) / bucket_us + 1;

		if (bucket_count <= (int64_t)max_buckets)
			return (struct time_axis){start_us, bucket_us, (size_t)bucket_count};
	}
}

static json_t *
build_buckets(const struct row_selection *selection, const struct time_axis *axis)
{
	AUTO_FREE struct operation_counts *counts =
	    memory_calloc((axis->bucket_count + 1) * sizeof(*counts));
	json_t *buckets = json_array();

	for (size_t i = 0; i < selection->table->row_count; i++) {
		const struct table_row *row = receipt_table_get_row(selection->table, i);

		if (selection->is_selected[i])
			operation_counts_add(
			    &counts[(row->time_us - axis->start_us) / axis->bucket_us],
			    row->verdict, row->operation);
	}
	for (size_t i = 0; i < axis->bucket_count; i++) {
		int64_t since_us = axis->start_us + (int64_t)i * axis->bucket_us;

		json_array_append_new(
		    buckets, json_pack("{s:o,s:o,s:o}", "since", json_values_build_time(since_us),
		                       "until", json_values_build_time(since_us + axis->bucket_us),
		                       "counts", json_values_build_operation_counts(&counts[i])));
	}
	return buckets;
}

json_t *
histogram_build(const struct row_selection *selection, const struct filter *filter,
                size_t max_buckets)
{
	bool is_bounded = filter->since_us != INT64_MIN && filter->until_us != INT64_MAX;
	int64_t first_us = is_bounded ? filter->since_us : selection->first_us;
	int64_t last_us = is_bounded ? filter->until_us - 1 : selection->last_us;
	struct time_axis axis = first_us <= last_us ? choose_axis(first_us, last_us, max_buckets)
	                                            : (struct time_axis){.bucket_us = SECOND_US};

	return json_pack("{s:I,s:o}", "bucketSeconds", (json_int_t)(axis.bucket_us / SECOND_US),
	                 "buckets", build_buckets(selection, &axis));
}
