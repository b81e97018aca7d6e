/* Copies the ledgers of the input to a staging directory, and shortens them with `skip`. */
#ifndef AUDIT_COPY_LEDGER_COPY_H
#define AUDIT_COPY_LEDGER_COPY_H

#include "audit/copy/staging.h"
#include "verify/engine/sink.h"

/* Initialize with {}. Borrows `staging` for each call. */
struct ledger_copies {
	struct staged_name *items;
	size_t count, capacity;
	struct output file; /* the last item, if is_open */
	bool is_open;
};

/*
 * Appends `chunk` to the last ledger, or to a new one if `is_first` is true. A ledger is copied
 * unmodified, so that the copy of an invalid ledger is invalid too.
 */
void ledger_copies_add_text(struct ledger_copies *copies, struct staging *staging,
                            struct bytes chunk, bool is_first);
/* Closes the last ledger. Errors are recorded in `staging`. */
void ledger_copies_finish(struct ledger_copies *copies, struct staging *staging);
/*
 * Retains only the first ledger of each origin in `witnessing`, and adds the log id of each of its
 * required heads to `logs`. Errors are recorded in `staging`.
 */
void ledger_copies_select_required(struct ledger_copies *copies, struct staging *staging,
                                   const struct witnessing_summary *witnessing, struct map *logs);
/*
 * Replaces the start of each ledger with `skip`. Retains the start checkpoint in `witnessing`, and
 * every head of the log ids in `logs`, so that their entries keep their witness times. Errors are
 * recorded in `staging`.
 */
void ledger_copies_shorten(struct ledger_copies *copies, struct staging *staging,
                           const struct witnessing_summary *witnessing, const struct map *logs);
/* Frees `copies`, after ledger_copies_finish(). */
void ledger_copies_free(struct ledger_copies *copies);

#endif
