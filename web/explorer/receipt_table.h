/* The metadata of every receipt of the input, in input order, without requests and replies. */
#ifndef WEB_EXPLORER_RECEIPT_TABLE_H
#define WEB_EXPLORER_RECEIPT_TABLE_H

#include "formats/base/map.h"
#include "formats/json/jansson_util.h"
#include "web/explorer/entry_reference.h"

constexpr uint64_t NO_DURATION = UINT64_MAX;
/* Rows are allocated in blocks, because WebAssembly memory does not shrink after a realloc(). */
constexpr size_t ROWS_PER_BLOCK = 4096;

enum name_column {
	NAME_SERVER,
	NAME_TOOL,
	NAME_ACTOR,
	NAME_COLUMN_COUNT
};

/* One combination of names, which many rows share. Each name may be absent. */
struct call_names {
	struct bytes values[NAME_COLUMN_COUNT];
	struct bytes contract;
	uint32_t index; /* in insertion order */
};

/* The part of one log that is in one file. */
struct log_location {
	struct bytes log, source;
	size_t disk_path_len; /* the length of the prefix of `source` that is an input file */
	struct bytes labels;  /* JSON text; may be absent */
};

struct call_result {
	const char *verdict_label;
	struct bytes reason;
};

struct table_row {
	int64_t time_us;
	const struct call_names *names;
	uint8_t verdict, operation; /* enum verdict, enum operation_status */
	uint64_t seq, duration_us;
	int64_t witnessed_us;
	const struct log_location *location;
	const struct call_result *result;
	struct receipt_reference reference;
};

struct receipt_table {
	struct {
		struct table_row **items;
		size_t count, capacity;
	} blocks;
	size_t row_count;
	struct map names, locations, results;
	struct buffer key;
};

struct receipt_table receipt_table_init(void);
/* Appends a row for `receipt`. `labels` is the member of its log's `open` record, or absent. */
void receipt_table_add(struct receipt_table *table, const struct receipt *receipt,
                       struct bytes labels);
void receipt_table_free(struct receipt_table *table);

static inline const struct table_row *
receipt_table_get_row(const struct receipt_table *table, size_t row_index)
{
	return &table->blocks.items[row_index / ROWS_PER_BLOCK][row_index % ROWS_PER_BLOCK];
}

/* Returns a new `Row` object (see web/page/worker/types.js) for the row at `row_index`. */
json_t *receipt_table_build_row(const struct receipt_table *table, size_t row_index);
/*
 * Returns a new array with the `Row` object of each of `count` `keys`, or null if there is none. A
 * key is ID:LINE:SOURCE, from the columns of `ardyn-audit list`.
 */
json_t *receipt_table_find_rows(const struct receipt_table *table, char *const *keys, size_t count);

#endif
