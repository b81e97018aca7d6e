/* Verifies the input once, and retains what the page queries afterwards. */
#ifndef WEB_EXPLORER_EVIDENCE_INDEX_H
#define WEB_EXPLORER_EVIDENCE_INDEX_H

#include "audit/query/tool_versions.h"
#include "web/explorer/line_index.h"
#include "web/explorer/row_order.h"

struct evidence_index {
	struct receipt_table table; /* includes the receipts outside the period */
	struct row_order order;
	struct line_index lines;
	struct tool_versions tool_versions;
	int64_t since_us, until_us;
};

/*
 * Verifies `options->input` into *index, which needs evidence_index_free(). `period` has no other
 * criterion than its bounds. Returns a new `Summary` object (see web/page/worker/types.js).
 */
json_t *evidence_index_build(struct evidence_index *index, const struct engine_options *options,
                             const struct filter *period);
/* Returns a new `ReceiptLocation` object for `row_index`, which must be less than the row count. */
json_t *evidence_index_locate_receipt(struct evidence_index *index, size_t row_index);
void evidence_index_free(struct evidence_index *index);

#endif
