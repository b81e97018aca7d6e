#include "web/explorer/row_order.h"

/* The counters of one digit fit in the L1 cache. */
constexpr unsigned DIGIT_BITS = 11;
constexpr size_t DIGIT_VALUES = 1 << DIGIT_BITS;

/* Returns an array, which the caller frees, from call_names.index to the rank of its `column`. */
static uint32_t *
rank_names(const struct receipt_table *table, enum name_column column)
{
	[[gnu::cleanup(map_clear)]] struct map distinct_ranks = MAP_OF(uint32_t);
	uint32_t *ranks = memory_calloc((table->names.count + 1) * sizeof(*ranks));

	for (const struct call_names *names = map_get_first(&table->names); names;
	     names = map_get_next(names))
		if (names->values[column].ptr)
			map_put(&distinct_ranks, names->values[column], nullptr);
	AUTO_FREE uint32_t **sorted = map_sort_values(&distinct_ranks, nullptr);

	for (uint32_t i = 0; i < distinct_ranks.count; i++)
		*sorted[i] = i + 1;
	for (const struct call_names *names = map_get_first(&table->names); names;
	     names = map_get_next(names))
		if (names->values[column].ptr)
			ranks[names->index] =
			    *(uint32_t *)map_put(&distinct_ranks, names->values[column], nullptr);
	return ranks;
}

static uint64_t
get_sort_key(const struct table_row *row, enum sort_column column)
{
	switch (column) {
	case SORT_BY_TIME:
		return (uint64_t)row->time_us ^ UINT64_C(1) << 63;
	case SORT_BY_VERDICT:
		return row->verdict;
	case SORT_BY_OPERATION:
		return row->operation;
	default:
		return row->duration_us == NO_DURATION ? 0 : row->duration_us + 1;
	}
}

static uint64_t *
build_sort_keys(const struct receipt_table *table, enum sort_column column, bool is_descending)
{
	AUTO_FREE uint32_t *ranks =
	    column >= SORT_BY_SERVER
	        ? rank_names(table, (enum name_column)(column - SORT_BY_SERVER))
	        : nullptr;
	uint64_t *keys = memory_realloc(nullptr, table->row_count + 1, sizeof(*keys));

	for (size_t i = 0; i < table->row_count; i++) {
		const struct table_row *row = receipt_table_get_row(table, i);
		uint64_t key = ranks                     ? ranks[row->names->index]
		               : column == SORT_BY_INPUT ? i
		                                         : get_sort_key(row, column);

		keys[i] = is_descending ? ~key : key;
	}
	return keys;
}

/* A stable counting sort of `count` row indexes by the digit of their key at `shift`. */
static void
sort_by_digit(const uint32_t *input, uint32_t *output, size_t count, const uint64_t *keys,
              unsigned shift)
{
	uint32_t offsets[DIGIT_VALUES + 1] = {};

	for (size_t i = 0; i < count; i++)
		offsets[(keys[i] >> shift) % DIGIT_VALUES + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		offsets[digit] += offsets[digit - 1];
	for (size_t i = 0; i < count; i++)
		output[offsets[(keys[input[i]] >> shift) % DIGIT_VALUES]++] = input[i];
}

/* A radix sort, because a comparison sort of a million rows delays the page noticeably. */
static uint32_t *
sort_by_keys(const uint64_t *keys, size_t count)
{
	uint32_t *indexes = memory_calloc((count + 1) * sizeof(*indexes));
	AUTO_FREE uint32_t *scratch = memory_calloc((count + 1) * sizeof(*scratch));
	uint64_t differing_bits = 0;

	for (size_t i = 0; i < count; i++) {
		indexes[i] = (uint32_t)i;
		differing_bits |= keys[i] ^ keys[0];
	}
	for (unsigned shift = 0; shift < 64 && differing_bits >> shift != 0; shift += DIGIT_BITS) {
		uint32_t *sorted = scratch;

		sort_by_digit(indexes, sorted, count, keys, shift);
		scratch = indexes;
		indexes = sorted;
	}
	return indexes;
}

const uint32_t *
row_order_sort(struct row_order *order, const struct receipt_table *table, enum sort_column column,
               bool is_descending)
{
	if (order->row_indexes && order->column == column && order->is_descending == is_descending)
		return order->row_indexes;
	row_order_free(order);
	AUTO_FREE uint64_t *keys = build_sort_keys(table, column, is_descending);

	*order = (struct row_order){column, is_descending, sort_by_keys(keys, table->row_count)};
	return order->row_indexes;
}

void
row_order_free(struct row_order *order)
{
	free(order->row_indexes);
	order->row_indexes = nullptr;
}
