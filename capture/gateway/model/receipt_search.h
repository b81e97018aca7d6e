/*
 * Queries of the receipt index. Each block of rows has a summary, and only blocks that may contain
 * a match are read. This costs far less per call than one SQL index for each filter.
 */
#ifndef CAPTURE_GATEWAY_MODEL_RECEIPT_SEARCH_H
#define CAPTURE_GATEWAY_MODEL_RECEIPT_SEARCH_H

#include "capture/state/connection_store.h"

/* Writes the summaries of complete blocks in `db`. Call it after adding receipts. */
void receipt_search_summarize_blocks(struct database *db);
/*
 * Returns a page of the receipts that `actor` may read, newest first, or nullptr if `filter` is
 * invalid. Its optional members are server, tool, actor, operation, since, until, limit and cursor.
 */
json_t *receipt_search_run(struct database *db, const struct actor *actor, const json_t *filter,
                           struct api_error *api_err);

#endif
