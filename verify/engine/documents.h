/* Receipt documents: each is verified independently, and duplicates count once. */
#ifndef VERIFY_ENGINE_DOCUMENTS_H
#define VERIFY_ENGINE_DOCUMENTS_H

#include "verify/engine/witnessed_logs.h"

struct documents {
	struct results *results;
	struct witnessed_logs *witnessed_logs; /* nullptr without a witness policy */
	struct map identities;
	/* The first document is an excerpt only if other evidence follows. */
	bool first_is_pending;
	struct source_location first_location;
	char first_log[ID_HEX_LEN];
};

void documents_init(struct documents *documents, struct results *results,
                    struct witnessed_logs *witnessed_logs);
/* `outcome` may be nullptr. `location->source` must stay valid for the run. */
void documents_add_receipt(struct documents *documents, struct checked_entry *call,
                           struct checked_entry *outcome, const struct source_location *location);
/*
 * Reports the first document as EXCERPT unless `document_is_standalone` (docs/format.md defines
 * when a document is alone), and frees `documents`.
 */
void documents_finish(struct documents *documents, bool document_is_standalone);

#endif
