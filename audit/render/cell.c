#include "audit/render/cell.h"

#include <inttypes.h>

#include "audit/render/json_printer.h"
#include "formats/base/escape.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"
#include "formats/json/canonical.h"

/* Excel limits a cell to 32,767 characters, and moves the excess into the next row. */
constexpr size_t CSV_CELL_MAX_BYTES = 32000;

void
cell_format_duration(struct buffer *out, uint64_t duration_us)
{
	uint64_t seconds = duration_us / SECOND_US,
	         tenths = duration_us / (seconds > 0 ? 100000 : 100);

	if (duration_us < 1000) {
		buffer_append_uint(out, duration_us);
		buffer_append_string(out, " us");
	} else if (seconds < 60) {
		buffer_append_uint(out, tenths / 10);
		buffer_append_char(out, '.');
		buffer_append_uint(out, tenths % 10);
		buffer_append_string(out, seconds > 0 ? " s" : " ms");
	} else if (seconds < 3600) {
		buffer_printf(out, "%" PRIu64 " min %" PRIu64 " s", seconds / 60, seconds % 60);
	} else if (seconds < 86400) {
		buffer_printf(out, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600,
		              seconds / 60 % 60);
	} else {
		buffer_printf(out, "%" PRIu64 " d %" PRIu64 " h", seconds / 86400,
		              seconds / 3600 % 24);
	}
}

static void
append_list(struct buffer *out, struct bytes items)
{
	for (struct bytes item; bytes_split(&items, LIST_ITEM_END, &item);) {
		escape_terminal(out, item);
		buffer_append_string(out, items.len > 0 ? ", " : "");
	}
}

void
cell_append_text(struct buffer *out, const struct cell *cell, size_t max_bytes)
{
	struct bytes visible_text =
	    cell->text.len > max_bytes ? utf8_truncate(cell->text, max_bytes) : cell->text;

	switch (cell->type) {
	case CELL_EMPTY:
		buffer_append_char(out, '-');
		break;
	case CELL_TEXT:
	case CELL_LIST:
		(cell->type == CELL_TEXT ? escape_terminal : append_list)(out, visible_text);
		if (visible_text.len < cell->text.len)
			buffer_append_string(out, "...");
		break;
	case CELL_NUMBER:
		buffer_append_uint(out, (uint64_t)cell->number);
		break;
	case CELL_DURATION:
		cell_format_duration(out, (uint64_t)cell->number);
		break;
	case CELL_RATIO:
		if (cell->number > 0 && cell->number < 1000)
			buffer_append_string(out, "<0.1%");
		else
			buffer_printf(out, "%.1f%%", (double)cell->number / 1e4);
		break;
	default:
		buffer_append_string(out, cell->number ? "yes" : "no");
	}
}

static void
append_json_string(struct buffer *out, struct bytes text)
{
	size_t start = out->len;

	canonical_append_string(out, text);
	if (utf8_is_ascii(text))
		return;
	struct bytes json = bytes_skip(buffer_get_bytes(out), start);
	AUTO_FREE char *copy = memory_copy_string(json);

	out->len = start;
	json_printer_append_ascii_json(out, (struct bytes){copy, json.len});
}

/* Appends a number, ratio or boolean `cell`, which JSON and CSV represent identically. */
static void
append_scalar(struct buffer *out, const struct cell *cell)
{
	if (cell->type == CELL_BOOLEAN)
		buffer_append_string(out, cell->number ? "true" : "false");
	else if (cell->type == CELL_RATIO)
		buffer_printf(out, "%.6f", (double)cell->number / 1e6);
	else
		buffer_append_uint(out, (uint64_t)cell->number);
}

void
cell_append_json(struct buffer *out, const struct cell *cell)
{
	switch (cell->type) {
	case CELL_EMPTY:
		buffer_append_string(out, "null");
		break;
	case CELL_TEXT:
		append_json_string(out, cell->text);
		break;
	case CELL_LIST:
		buffer_append_char(out, '[');
		for (struct bytes rest = cell->text, item;
		     bytes_split(&rest, LIST_ITEM_END, &item);) {
			append_json_string(out, item);
			buffer_append_string(out, rest.len > 0 ? "," : "");
		}
		buffer_append_char(out, ']');
		break;
	default:
		append_scalar(out, cell);
	}
}

/* Includes the full-width signs, which some editions of Excel convert to ASCII. */
static bool
starts_formula(struct bytes text)
{
	while (text.len > 0 && (text.ptr[0] == ' ' || text.ptr[0] == '"'))
		text = bytes_skip(text, 1);
	return text.len > 0 && (text.ptr[0] == '=' || text.ptr[0] == '+' || text.ptr[0] == '-' ||
	                        text.ptr[0] == '@' || bytes_starts_with(text, BYTES("\uFF1D")) ||
	                        bytes_starts_with(text, BYTES("\uFF0B")) ||
	                        bytes_starts_with(text, BYTES("\uFF0D")) ||
	                        bytes_starts_with(text, BYTES("\uFF20")));
}

/*
 * Returns true if Excel would convert `text` to a number, date or boolean: 12e345, 0017, 1-2,
 * MARCH1.
 */
static bool
is_auto_converted(struct bytes text)
{
	static const char numeric_tokens[] =
	    " e am pm january february march april may june july august "
	    "september october november december ";
	char letters[12] = " ";
	size_t len = 1, digits = 0;

	for (size_t i = 0; i < text.len; i++) {
		char c = text.ptr[i];

		if (c >= '0' && c <= '9')
			digits++;
		else if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z' && len < sizeof(letters) - 1)
			letters[len++] = (char)(c | 0x20);
		else if (!strchr(" .,:/+-%$()", c))
			return false;
	}
	if (digits == 0)
		return strcmp(letters, " true") == 0 || strcmp(letters, " false") == 0;
	return strstr(numeric_tokens, letters) != nullptr;
}

static void
append_csv_text(struct buffer *out, struct bytes text)
{
	bool needs_quotes = memchr(text.ptr, '"', text.len) || memchr(text.ptr, ',', text.len) ||
	                    memchr(text.ptr, ';', text.len);

	if (needs_quotes)
		buffer_append_char(out, '"');
	if (starts_formula(text) || is_auto_converted(text))
		buffer_append_char(out, '\'');
	if (!needs_quotes) {
		buffer_append(out, text);
		return;
	}
	char *cursor = buffer_reserve(out, 2 * text.len + 1);

	for (size_t i = 0; i < text.len; i++) {
		*cursor++ = text.ptr[i];
		if (text.ptr[i] == '"')
			*cursor++ = '"';
		/* In locales with a semicolon as list separator, Excel starts a cell here. */
		else if (text.ptr[i] == ';' && starts_formula(bytes_skip(text, i + 1)))
			*cursor++ = '\'';
	}
	*cursor++ = '"';
	out->len = (size_t)(cursor - out->ptr);
}

void
cell_append_csv(struct buffer *out, const struct cell *cell, struct buffer *scratch)
{
	if (cell->type == CELL_TEXT || cell->type == CELL_LIST) {
		scratch->len = 0;
		cell_append_text(scratch, cell, CSV_CELL_MAX_BYTES);
		if (scratch->len > CSV_CELL_MAX_BYTES || cell->text.len > CSV_CELL_MAX_BYTES) {
			scratch->len =
			    utf8_truncate(buffer_get_bytes(scratch), CSV_CELL_MAX_BYTES).len;
			buffer_printf(scratch, " [cut: %zu bytes in all]", cell->text.len);
		}
		append_csv_text(out, buffer_get_bytes(scratch));
	} else if (cell->type != CELL_EMPTY) {
		append_scalar(out, cell);
	}
}
