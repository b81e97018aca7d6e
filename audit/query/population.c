#include "audit/query/population.h"

/* The number of decimal digits of the maximum seq, 2^53-1. */
constexpr uint64_t SEQ_DIGITS = 16;

struct log_calls {
	struct bytes log;
	uint64_t *items; /* from encode_sort_key() */
	size_t count, capacity;
};

struct population
population_init(void)
{
	return (struct population){.logs = MAP_OF(struct log_calls)};
}

/*
 * Returns a key that sorts like the decimal string of `seq`: its left-aligned digits, and the
 * shift.
 */
static uint64_t
encode_sort_key(uint64_t seq)
{
	uint64_t shift = 0;

	for (; seq > 0 && seq < UINT64_C(1000000000000000); seq *= 10)
		shift++;
	return seq * SEQ_DIGITS + (SEQ_DIGITS - 1 - shift);
}

static uint64_t
decode_sort_key(uint64_t sort_key)
{
	uint64_t seq = sort_key / SEQ_DIGITS;

	for (uint64_t shift = SEQ_DIGITS - 1 - sort_key % SEQ_DIGITS; shift > 0; shift--)
		seq /= 10;
	return seq;
}

void
population_add_receipt(struct population *population, const struct receipt *receipt)
{
	if (!population->latest || !bytes_equal(population->latest->log, receipt->log)) {
		population->latest = map_put(&population->logs, receipt->log, nullptr);
		population->latest->log = map_get_key(&population->logs, population->latest);
	}
	*LIST_APPEND(population->latest) = encode_sort_key(receipt->seq);
}

static int
compare_sort_keys(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return COMPARE(left, right);
}

static void
hash_log_ids(struct hasher *hasher, struct log_calls *calls, uint64_t *size)
{
	[[gnu::cleanup(buffer_free)]] struct buffer line = {};

	qsort(calls->items, calls->count, sizeof(*calls->items), compare_sort_keys);
	buffer_printf(&line, "%.*s-", BYTES_ARG(calls->log));
	for (size_t i = 0; i < calls->count; i++) {
		if (i > 0 && calls->items[i] == calls->items[i - 1])
			continue;
		line.len = calls->log.len + 1;
		buffer_append_uint(&line, decode_sort_key(calls->items[i]));
		buffer_append_char(&line, '\n');
		hasher_update(hasher, buffer_get_bytes(&line));
		++*size;
	}
	free(calls->items);
}

struct digest
population_finish(struct population *population, uint64_t *size)
{
	AUTO_FREE struct log_calls **sorted = map_sort_values(&population->logs, nullptr);
	struct hasher hasher;

	hasher_init(&hasher);
	*size = 0;
	for (size_t i = 0; i < population->logs.count; i++)
		hash_log_ids(&hasher, sorted[i], size);
	map_clear(&population->logs);
	return hasher_finish(&hasher);
}
