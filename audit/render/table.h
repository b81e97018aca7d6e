/* Streams table rows in any output format. */
#ifndef AUDIT_RENDER_TABLE_H
#define AUDIT_RENDER_TABLE_H

#include "audit/query/time_zone.h"
#include "audit/render/cell.h"
#include "verify/report/output.h"

constexpr size_t TABLE_MAX_COLUMNS = 32;
/* To limit the page size, the HTML rows of a table beyond this size are only counted. */
constexpr size_t HTML_TABLE_MAX_BYTES = 192 * KIB;

enum table_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_JSONL,
	FORMAT_CSV,
	FORMAT_HTML, /* for the report */
};

struct table_column {
	const char *name;    /* the JSON member and CSV header */
	const char *heading; /* for text and HTML; nullptr omits the column */
	enum cell_type type;
};

struct table_schema {
	const char *name;     /* the JSON member */
	const char *row_name; /* the `type` of each JSON Lines row */
	const struct table_column *columns;
	size_t column_count;
};

#define TABLE_SCHEMA(name, row_name, columns) {name, row_name, columns, COUNT_OF(columns)}

/* Initialize `output`, `format` and `zone`. One struct can write several tables in sequence. */
struct table {
	struct output *output;
	enum table_format format;
	struct time_zone *zone;
	/*
	 * Copies, because the failure marker row is added after the command's `end` callback
	 * returns.
	 */
	struct table_schema schema;
	struct table_column columns[TABLE_MAX_COLUMNS];
	uint64_t row_count;
	size_t html_start; /* the offset of the table in output->text */
	/* For HTML: the command that lists omitted rows. Set it after table_begin(). */
	const char *listing_command;
	uint64_t omitted_row_count;
	/* Text rows are buffered until enough rows have determined the column widths. */
	struct buffer pending_rows, scratch;
	size_t widths[TABLE_MAX_COLUMNS];
	bool has_widths;
};

/* Returns true if `format` is read by people (text or HTML), so its wording is not an interface. */
static inline bool
table_format_is_human_readable(enum table_format format)
{
	return format == FORMAT_TEXT || format == FORMAT_HTML;
}

void table_begin(struct table *table, const struct table_schema *schema);
/* Adds a row with one of `cells` per column. If `fails` is true, text and HTML highlight it. */
void table_add_row(struct table *table, const struct cell *cells, bool fails);
void table_end(struct table *table);

#endif
