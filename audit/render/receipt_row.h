/* The table row of a receipt, shared by all commands that list receipts. */
#ifndef AUDIT_RENDER_RECEIPT_ROW_H
#define AUDIT_RENDER_RECEIPT_ROW_H

#include "audit/render/table.h"
#include "verify/rules/receipt.h"

/* Zero-initialize.  */
struct receipt_row {
	struct table_column columns[TABLE_MAX_COLUMNS];
	struct table_schema schema;
	struct cell cells[TABLE_MAX_COLUMNS];
	struct cell *extra_cells; /* in `cells`; the command sets one for each extra column */
	size_t witness_time_index;
	struct receipt_id id;
	struct buffer gaps, problems;
};

/*
 * Returns the schema of the receipt columns followed by `extra_columns`, stored in `row`. If
 * `displays_witness_time` is true, which is only for text output, the witness time follows the
 * time. Otherwise it is the last column, and text output omits it.
 */
const struct table_schema *receipt_row_build_schema(struct receipt_row *row,
                                                    const struct table_column *extra_columns,
                                                    size_t extra_count, bool displays_witness_time);
/* Sets the cells of `row` for output in `format`. They borrow from `receipt`. */
void receipt_row_fill(struct receipt_row *row, const struct receipt *receipt,
                      enum table_format format);
void receipt_row_free(struct receipt_row *row);

/* Returns the verdict of `receipt` for `format`. In text and HTML it includes the partial cause. */
const char *receipt_row_get_verdict(const struct receipt *receipt, enum table_format format);

#endif
