/*
 * SQLite index of the location of this gateway's receipts in the store. The logs are authoritative:
 * the index is a separate, unsynced file that is rebuilt from them and may be deleted.
 */
#ifndef CAPTURE_GATEWAY_MODEL_RECEIPT_INDEX_H
#define CAPTURE_GATEWAY_MODEL_RECEIPT_INDEX_H

#include "capture/gateway/model/gateway_context.h"

struct receipt_index *receipt_index_open(struct state *state, const char *store, struct error *err);
void receipt_index_close(struct receipt_index *index);

/*
 * Durably records location->file as this gateway's log. Call it before the call entry is written.
 */
[[nodiscard]] bool receipt_index_claim_log(struct receipt_index *index,
                                           const struct entry_location *location);
/*
 * Indexes the actor, server, tool, capability and effect_class of `call`, whose entry must be on
 * disk.
 */
void receipt_index_add_call(struct receipt_index *index, const struct record *call,
                            const struct entry_location *location);
void receipt_index_add_outcome(struct receipt_index *index, const struct call_outcome *outcome);
/*
 * Commits the pending entries, and reindexes the logs after an earlier failure. Call it
 * periodically.
 */
void receipt_index_commit(struct receipt_index *index);

/*
 * Returns a second database connection, for receipt_search_run() on one other thread, that includes
 * every receipt added so far. Returns nullptr while the index is unwritable and therefore stale.
 */
struct database *receipt_index_get_reader(struct receipt_index *index);
/*
 * Returns a new row with the location and size (`bytes`) of the receipt `id`, or nullptr. Only an
 * admin can locate another user's receipt.
 */
json_t *receipt_index_locate(struct receipt_index *index, const struct actor *actor,
                             struct bytes id, struct api_error *api_err);
/*
 * Appends to `out` the receipt document for `row`, a result of receipt_index_locate(). Thread-safe.
 */
[[nodiscard]] bool receipt_index_export(const struct receipt_index *index, const json_t *row,
                                        struct buffer *out, struct api_error *api_err);
uint64_t receipt_index_count_writes(struct receipt_index *index, const struct actor *actor,
                                    int64_t since_us);

#endif
