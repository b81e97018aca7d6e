/* Applies the filter of the audit commands to a receipt table. */
#ifndef WEB_EXPLORER_ROW_SELECTION_H
#define WEB_EXPLORER_ROW_SELECTION_H

#include "audit/query/filter.h"
#include "web/explorer/receipt_table.h"

struct row_selection {
	const struct receipt_table *table;
	bool *is_selected; /* for each row */
	size_t count;
	int64_t first_us, last_us; /* of the selected rows; first_us > last_us if there is none */
	/* These cover the rows that match every criterion except the search. */
	uint64_t unsearched_body_count, masked_body_count;
};

/*
 * Selects the rows of `table` that match the period, names, verdicts and operations of `filter`.
 * `search_results` is nullptr, or the result of search_pass_run() for the input of `table`.
 */
struct row_selection row_selection_create(const struct receipt_table *table,
                                          const struct filter *filter, const char *search_results);
/* Returns a new array of up to `limit` selected rows from `offset` on, in the order `row_indexes`.
 */
json_t *row_selection_build_page(const struct row_selection *selection, const uint32_t *row_indexes,
                                 uint64_t offset, uint64_t limit);
/* Returns a new `facets` object: the most frequent names of the selected rows, by column. */
json_t *row_selection_build_facets(const struct row_selection *selection);
void row_selection_free(struct row_selection *selection);

#endif
