#include "audit/render/table.h"

#include <inttypes.h>

#include "formats/base/escape.h"
#include "formats/base/unicode.h"
#include "formats/base/utf8.h"

constexpr uint64_t WIDTH_SAMPLE_ROWS = 1000;
/* One long name must not push every row's later columns off the screen. */
constexpr size_t PADDED_WIDTH_MAX = 48;
constexpr size_t CELL_DISPLAY_MAX_BYTES = 300;

static size_t
get_display_width(struct bytes text)
{
	size_t width = 0;
	uint32_t code_point;

	if (utf8_is_ascii(text))
		return text.len;
	while (text.len > 0) {
		size_t len = utf8_decode(text, &code_point);

		if (len == 0)
			break;
		width += (size_t)unicode_get_width(code_point);
		text = bytes_skip(text, len);
	}
	return width;
}

static bool
is_numeric_column(const struct table_column *column)
{
	return column->type == CELL_NUMBER || column->type == CELL_DURATION ||
	       column->type == CELL_RATIO;
}

static void
append_spaces(struct buffer *out, size_t count)
{
	memset(buffer_reserve(out, count), ' ', count);
	out->len += count;
}

static void
widen_column(struct table *table, size_t column, size_t width)
{
	if (width > table->widths[column])
		table->widths[column] = width < PADDED_WIDTH_MAX ? width : PADDED_WIDTH_MAX;
}

/* A pending `row` is one flag byte, '!' for a failing row, followed by tab-terminated cells. */
static void
write_text_row(struct table *table, struct bytes row)
{
	struct buffer *out = &table->output->text;
	bool is_red = row.ptr[0] == '!' && table->output->has_colour;
	size_t pending_spaces = 0;
	struct bytes cell;

	row = bytes_skip(row, 1);
	if (is_red)
		buffer_printf(out, "\033[%dm", COLOUR_RED);
	for (size_t i = 0; i < table->schema.column_count; i++) {
		if (!table->schema.columns[i].heading || !bytes_split(&row, '\t', &cell))
			continue;
		size_t width = get_display_width(cell),
		       pad = width < table->widths[i] ? table->widths[i] - width : 0;

		widen_column(table, i, width);
		pending_spaces += is_numeric_column(&table->schema.columns[i]) ? pad : 0;
		if (cell.len > 0) {
			append_spaces(out, pending_spaces);
			buffer_append(out, cell);
			pending_spaces = 0;
		}
		pending_spaces += 2 + (is_numeric_column(&table->schema.columns[i]) ? 0 : pad);
	}
	buffer_append_string(out, is_red ? "\033[0m\n" : "\n");
}

static void
flush_pending_rows(struct table *table)
{
	for (struct bytes rest = buffer_get_bytes(&table->pending_rows), row;
	     bytes_split(&rest, '\n', &row);)
		write_text_row(table, row);
	table->pending_rows.len = 0;
	table->has_widths = true;
}

static void
append_cell_text(struct table *table, struct buffer *out, const struct cell *cell)
{
	if (cell->type == CELL_TIME)
		time_zone_format_time(table->zone, out, cell->number, TIME_STYLE_MILLISECONDS);
	else
		cell_append_text(out, cell, CELL_DISPLAY_MAX_BYTES);
}

static void
add_text_row(struct table *table, const struct cell *cells, bool fails)
{
	buffer_append_char(&table->pending_rows, fails ? '!' : ' ');
	for (size_t i = 0; i < table->schema.column_count; i++) {
		size_t start = table->pending_rows.len;

		if (!table->schema.columns[i].heading)
			continue;
		append_cell_text(table, &table->pending_rows, &cells[i]);
		size_t width = table->has_widths
		                   ? 0
		                   : get_display_width(
		                         bytes_skip(buffer_get_bytes(&table->pending_rows), start));

		widen_column(table, i, width);
		buffer_append_char(&table->pending_rows, '\t');
	}
	buffer_append_char(&table->pending_rows, '\n');
	if (table->row_count >= WIDTH_SAMPLE_ROWS)
		flush_pending_rows(table);
}

static void
append_json_members(struct table *table, struct buffer *out, const struct cell *cells)
{
	const struct table_schema *schema = &table->schema;

	for (size_t i = 0; i < schema->column_count; i++) {
		if (i > 0)
			buffer_append_char(out, ',');
		buffer_append_char(out, '"');
		buffer_append_string(out, schema->columns[i].name);
		buffer_append(out, BYTES("\":"));
		if (cells[i].type != CELL_TIME) {
			cell_append_json(out, &cells[i]);
			continue;
		}
		buffer_append_char(out, '"');
		time_zone_format_time(table->zone, out, cells[i].number, TIME_STYLE_UTC);
		buffer_append_char(out, '"');
	}
}

static void
add_json_row(struct table *table, const struct cell *cells)
{
	struct buffer *out = &table->output->text;

	if (table->format == FORMAT_JSONL) {
		buffer_append_string(out, "{\"type\":\"");
		buffer_append_string(out, table->schema.row_name);
		buffer_append_string(out, "\",");
	} else {
		buffer_append_string(out, table->row_count > 0 ? ",\n{" : "\n{");
	}
	append_json_members(table, out, cells);
	buffer_append_string(out, table->format == FORMAT_JSONL ? "}\n" : "}");
}

/* A time has two columns: one that a spreadsheet parses, and one in RFC 3339 format. */
static void
add_csv_row(struct table *table, const struct cell *cells)
{
	struct buffer *out = &table->output->text;

	for (size_t i = 0; i < table->schema.column_count; i++) {
		if (i > 0)
			buffer_append_char(out, ',');
		/* With fractional seconds, Excel displays only minutes and seconds. */
		if (cells[i].type == CELL_TIME)
			time_zone_format_time(table->zone, out, cells[i].number,
			                      TIME_STYLE_SECONDS);
		else
			cell_append_csv(out, &cells[i], &table->scratch);
		if (table->schema.columns[i].type == CELL_TIME)
			buffer_append_char(out, ',');
		if (cells[i].type == CELL_TIME)
			time_zone_format_time(table->zone, out, cells[i].number, TIME_STYLE_OFFSET);
	}
	buffer_append_string(out, "\r\n");
}

static void
add_html_row(struct table *table, const struct cell *cells, const char *tag, bool fails)
{
	struct buffer *out = &table->output->text;

	if (out->len - table->html_start > HTML_TABLE_MAX_BYTES) {
		table->omitted_row_count++;
		return;
	}
	buffer_append_string(out, fails ? "<tr class=fails>" : "<tr>");
	for (size_t i = 0; i < table->schema.column_count; i++) {
		const struct table_column *column = &table->schema.columns[i];

		if (!column->heading)
			continue;
		buffer_printf(out, "<%s%s", tag,
		              is_numeric_column(column)   ? " class=numeric"
		              : column->type == CELL_TIME ? " class=time"
		                                          : "");
		/* On a narrow screen, each cell is shown on its own line after this label. */
		if (strcmp(tag, "td") == 0 && cells[i].type != CELL_EMPTY)
			buffer_printf(out, " data-label=\"%s\"", column->heading);
		buffer_append_char(out, '>');
		table->scratch.len = 0;
		append_cell_text(table, &table->scratch, &cells[i]);
		escape_markup(out, buffer_get_bytes(&table->scratch));
	}
	buffer_append_char(out, '\n');
}

static void
add_headings(struct table *table)
{
	struct cell headings[TABLE_MAX_COLUMNS] = {};

	for (size_t i = 0; i < table->schema.column_count; i++) {
		const struct table_column *column = &table->schema.columns[i];

		headings[i] = STRING_CELL(column->heading);
		if (table->format == FORMAT_TEXT && column->heading && column->type == CELL_TIME &&
		    table->scratch.len == 0) {
			buffer_printf(&table->scratch, "%s (%s)", column->heading,
			              table->zone->name);
			headings[i] = cell_from_bytes(buffer_get_bytes(&table->scratch));
		}
	}
	if (table->format == FORMAT_TEXT) {
		add_text_row(table, headings, false);
		return;
	}
	buffer_append_string(&table->output->text, "<div class=scroll><table><thead>");
	add_html_row(table, headings, "th", false);
	buffer_append_string(&table->output->text, "<tbody>");
}

void
table_begin(struct table *table, const struct table_schema *schema)
{
	struct buffer *out = &table->output->text;

	*table = (struct table){.output = table->output,
	                        .format = table->format,
	                        .zone = table->zone,
	                        .schema = *schema,
	                        .html_start = out->len};
	table->schema.columns =
	    memcpy(table->columns, schema->columns, schema->column_count * sizeof(*table->columns));
	if (table->format == FORMAT_JSON)
		buffer_printf(out, "\"%s\":[", schema->name);
	for (size_t i = 0; table->format == FORMAT_CSV && i < schema->column_count; i++) {
		buffer_printf(out, "%s%s", i == 0 ? UTF8_BOM : ",", schema->columns[i].name);
		if (schema->columns[i].type == CELL_TIME)
			buffer_printf(out, ",%s_rfc3339", schema->columns[i].name);
		buffer_append_string(out, i + 1 == schema->column_count ? "\r\n" : "");
	}
}

void
table_add_row(struct table *table, const struct cell *cells, bool fails)
{
	if (table->row_count == 0 && table_format_is_human_readable(table->format))
		add_headings(table);
	if (table->format == FORMAT_TEXT)
		add_text_row(table, cells, fails);
	else if (table->format == FORMAT_CSV)
		add_csv_row(table, cells);
	else if (table->format == FORMAT_HTML)
		add_html_row(table, cells, "td", fails);
	else
		add_json_row(table, cells);
	table->row_count++;
	output_flush_if_full(table->output);
}

/* The notice precedes the table, so that nobody reads the rows as the complete list. */
static void
insert_omitted_notice(struct table *table)
{
	struct buffer *out = &table->output->text;

	table->scratch.len = 0;
	buffer_append(&table->scratch, bytes_skip(buffer_get_bytes(out), table->html_start));
	out->len = table->html_start;
	buffer_printf(out,
	              "<p class=omitted>Omitted to limit the file size: the last %" PRIu64
	              " of %" PRIu64 " rows. Run <code>%s</code>.</p>\n",
	              table->omitted_row_count, table->row_count, table->listing_command);
	buffer_append(out, buffer_get_bytes(&table->scratch));
}

void
table_end(struct table *table)
{
	struct buffer *out = &table->output->text;

	if (table->format == FORMAT_TEXT) {
		flush_pending_rows(table);
		buffer_append_string(out, table->row_count == 0 ? "(none)\n" : "");
	} else if (table->format == FORMAT_JSON) {
		buffer_append_string(out, "],\n");
	} else if (table->format == FORMAT_HTML) {
		buffer_append_string(out, table->row_count > 0 ? "</table></div>\n"
		                                               : "<p class=none>None.</p>\n");
	}
	if (table->omitted_row_count > 0)
		insert_omitted_notice(table);
	buffer_free(&table->pending_rows);
	buffer_free(&table->scratch);
}
