/* Counts the selected receipts over time. */
#ifndef WEB_EXPLORER_HISTOGRAM_H
#define WEB_EXPLORER_HISTOGRAM_H

#include "web/explorer/row_selection.h"

/*
 * Returns a new `Chart` object for `selection`, with at most `max_buckets` (2 or more) buckets.
 * They span the period of `filter` if it has both bounds, and otherwise the selected rows.
 */
json_t *histogram_build(const struct row_selection *selection, const struct filter *filter,
                        size_t max_buckets);

#endif
