/* Sorts the rows of a receipt table, in time linear in their count. */
#ifndef WEB_EXPLORER_ROW_ORDER_H
#define WEB_EXPLORER_ROW_ORDER_H

#include "web/explorer/receipt_table.h"

enum sort_column {
	SORT_BY_INPUT,
	SORT_BY_TIME,
	SORT_BY_VERDICT, /* INVALID first */
	SORT_BY_OPERATION,
	SORT_BY_DURATION, /* rows without a duration first */
	SORT_BY_SERVER,
	SORT_BY_TOOL,
	SORT_BY_ACTOR,
};

/* Zero-initialize. It caches the last sort of one table. */
struct row_order {
	enum sort_column column;
	bool is_descending;
	uint32_t *row_indexes;
};

/*
 * Returns the indexes of all rows of `table`, sorted by `column`, with ties in input order. The
 * array is valid until the next call with `order`.
 */
const uint32_t *row_order_sort(struct row_order *order, const struct receipt_table *table,
                               enum sort_column column, bool is_descending);
void row_order_free(struct row_order *order);

#endif
