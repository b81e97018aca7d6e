/* One value of a table, and its representation in each output format. */
#ifndef AUDIT_RENDER_CELL_H
#define AUDIT_RENDER_CELL_H

#include "formats/base/buffer.h"

enum cell_type {
	CELL_EMPTY,
	CELL_TEXT,
	CELL_LIST, /* strings, each followed by LIST_ITEM_END */
	CELL_NUMBER,
	CELL_TIME,     /* only a table can format it, because the table has the time zone */
	CELL_DURATION, /* microseconds */
	CELL_RATIO,    /* millionths */
	CELL_BOOLEAN,
};

/* This byte never occurs in valid UTF-8. */
#define LIST_ITEM_END '\xFF'

/* `text` is borrowed and unescaped. */
struct cell {
	enum cell_type type;
	int64_t number;
	struct bytes text;
};

#define EMPTY_CELL ((struct cell){.type = CELL_EMPTY})
#define NUMERIC_CELL(type, number) ((struct cell){type, (int64_t)(number), NO_BYTES})
#define NUMBER_CELL(number) NUMERIC_CELL(CELL_NUMBER, number)
#define TIME_CELL(time_us) NUMERIC_CELL(CELL_TIME, time_us)
#define BOOLEAN_CELL(flag) NUMERIC_CELL(CELL_BOOLEAN, flag)
#define STRING_CELL(words) cell_from_bytes(bytes_from_string(words))
#define LIST_CELL(items) ((struct cell){CELL_LIST, 0, items})

static inline struct cell
cell_from_bytes(struct bytes text)
{
	return (struct cell){text.ptr ? CELL_TEXT : CELL_EMPTY, 0, text};
}

/*
 * Appends `cell` as text with invisible characters escaped. Truncates after `max_bytes`, with
 * "...".
 */
void cell_append_text(struct buffer *out, const struct cell *cell, size_t max_bytes);
/*
 * Appends `cell` as ASCII-only JSON, so that no control or bidirectional character reaches a
 * terminal.
 */
void cell_append_json(struct buffer *out, const struct cell *cell);
/*
 * Appends `cell` as a CSV field that a spreadsheet neither evaluates nor converts. Overwrites
 * `scratch`.
 */
void cell_append_csv(struct buffer *out, const struct cell *cell, struct buffer *scratch);

/* Appends `duration_us` as "850 us", "1.2 ms", "3.4 s", "5 min 6 s" or "2 d 3 h". */
void cell_format_duration(struct buffer *out, uint64_t duration_us);

#endif
