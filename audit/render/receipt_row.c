#include "audit/render/receipt_row.h"

constexpr size_t RECEIPT_COLUMN_COUNT = 16;
/* Before all untrusted text, which therefore cannot imitate a witness time. */
constexpr size_t DISPLAYED_WITNESS_TIME_INDEX = 2;

/* The verdict column precedes all untrusted text, which therefore cannot imitate a verdict. */
static const struct table_column columns[RECEIPT_COLUMN_COUNT] = {
    {"id", "Receipt", CELL_TEXT},
    {"time", "Time", CELL_TIME},
    {"verdict", "Verdict", CELL_TEXT},
    {"server", "Server", CELL_TEXT},
    {"tool", "Tool", CELL_TEXT},
    {"actor", "Actor", CELL_TEXT},
    {"duration_us", "Duration", CELL_DURATION},
    {"operation", nullptr, CELL_TEXT},
    {"reason", "Reason", CELL_TEXT},
    {"gaps", nullptr, CELL_LIST},
    {"problems", nullptr, CELL_LIST},
    {"masked", nullptr, CELL_NUMBER},
    {"contract", nullptr, CELL_TEXT},
    {"session", nullptr, CELL_TEXT},
    {"source", nullptr, CELL_TEXT},
    {"line", nullptr, CELL_NUMBER},
};

const struct table_schema *
receipt_row_build_schema(struct receipt_row *row, const struct table_column *extra_columns,
                         size_t extra_count, bool displays_witness_time)
{
	size_t first_extra_index = RECEIPT_COLUMN_COUNT + displays_witness_time;

	row->witness_time_index = displays_witness_time ? DISPLAYED_WITNESS_TIME_INDEX
	                                                : RECEIPT_COLUMN_COUNT + extra_count;
	row->extra_cells = row->cells + first_extra_index;
	for (size_t i = 0; i < RECEIPT_COLUMN_COUNT; i++)
		row->columns[i + (i >= row->witness_time_index)] = columns[i];
	for (size_t i = 0; i < extra_count; i++)
		row->columns[first_extra_index + i] = extra_columns[i];
	row->columns[row->witness_time_index] = (struct table_column){
	    "witnessed", displays_witness_time ? "Witnessed" : nullptr, CELL_TIME};
	row->schema = (struct table_schema){"receipts", "receipt", row->columns,
	                                    RECEIPT_COLUMN_COUNT + extra_count + 1};
	return &row->schema;
}

static void
append_list_item(struct bytes item, void *list)
{
	buffer_append(list, item);
	buffer_append_char(list, LIST_ITEM_END);
}

const char *
receipt_row_get_verdict(const struct receipt *receipt, enum table_format format)
{
	return table_format_is_human_readable(format) ? receipt_get_verdict_label(receipt)
	                                              : verdict_get_name(receipt->verdict);
}

void
receipt_row_fill(struct receipt_row *row, const struct receipt *receipt, enum table_format format)
{
	const struct record *record = receipt_get_record(receipt);
	const struct record *outcome = receipt->outcome ? &receipt->outcome->entry.record : nullptr;

	row->id = receipt_format_id(receipt);
	row->gaps.len = row->problems.len = 0;
	receipt_for_each_gap(receipt, append_list_item, &row->gaps);
	for (unsigned i = 0; i < PROBLEM_COUNT; i++)
		if (receipt->problems & 1u << i)
			append_list_item(bytes_from_string(rules[i].code), &row->problems);
	struct cell cells[RECEIPT_COLUMN_COUNT] = {
	    STRING_CELL(row->id.text),
	    TIME_CELL(record->time_us),
	    STRING_CELL(receipt_row_get_verdict(receipt, format)),
	    cell_from_bytes(record->server),
	    cell_from_bytes(record->tool),
	    cell_from_bytes(record->actor),
	    outcome && outcome->duration_us.is_present
	        ? NUMERIC_CELL(CELL_DURATION, outcome->duration_us.value)
	        : EMPTY_CELL,
	    STRING_CELL(operation_to_string(receipt->operation)),
	    cell_from_bytes(receipt->reason),
	    LIST_CELL(buffer_get_bytes(&row->gaps)),
	    LIST_CELL(buffer_get_bytes(&row->problems)),
	    NUMBER_CELL(receipt->masked_count),
	    cell_from_bytes(record->contract),
	    cell_from_bytes(record->session),
	    cell_from_bytes(receipt->location.source),
	    NUMBER_CELL(receipt->location.line),
	};

	for (size_t i = 0; i < RECEIPT_COLUMN_COUNT; i++)
		row->cells[i + (i >= row->witness_time_index)] = cells[i];
	row->cells[row->witness_time_index] = receipt->witnessed_us == NOT_WITNESSED_US
	                                          ? EMPTY_CELL
	                                          : TIME_CELL(receipt->witnessed_us);
}

void
receipt_row_free(struct receipt_row *row)
{
	buffer_free(&row->gaps);
	buffer_free(&row->problems);
}
