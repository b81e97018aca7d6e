/* A witness's SQLite file: the checkpoints that it cosigned, and the evidence of forks. */
#ifndef CAPTURE_WITNESS_WITNESS_STATE_H
#define CAPTURE_WITNESS_WITNESS_STATE_H

#include "formats/keys/public_key.h"
#include "formats/ledger/checkpoint.h"

/* For each log. Earlier checkpoints are deleted, and a fork at their size is not recognized. */
constexpr int64_t WITNESS_HISTORY_MAX = 1000;
/* For each log, and for proven and unproven forks separately. The first ones are kept. */
constexpr int64_t WITNESS_FORKS_MAX = 16;

struct witness_state;

/* If there is none, `exists` is false and the other fields are zero. */
struct cosigned_checkpoint {
	bool exists;
	uint64_t size;
	struct merkle_hash root;
	int64_t timestamp_s;
};

struct fork_evidence {
	const struct checkpoint *checkpoint; /* the rejected one */
	struct bytes note;                   /* its text and the log's signature */
	const struct merkle_proof *proof;
	uint64_t cosigned_size; /* of the cosigned checkpoint that it conflicts with */
	bool is_proven;
};

/*
 * Opens or creates the state in `directory` for the witness key `key`. Fails if the watermark file
 * `watermark_path` shows that `key` has cosigned with another state, or with a later version.
 */
struct witness_state *witness_state_open(const char *directory, const char *watermark_path,
                                         const struct public_key *key, struct error *err);
void witness_state_close(struct witness_state *state);

/*
 * Starts a transaction that excludes other processes. The functions up to witness_state_commit()
 * require one, and report no errors, so their results are valid only if the commit succeeds.
 */
[[nodiscard]] bool witness_state_begin(struct witness_state *state, struct error *err);
struct cosigned_checkpoint witness_state_get_latest(struct witness_state *state,
                                                    struct bytes origin);
struct cosigned_checkpoint witness_state_find_size(struct witness_state *state, struct bytes origin,
                                                   uint64_t size);
/* Returns the latest timestamp that the key has cosigned for any log, or 0. */
int64_t witness_state_get_latest_timestamp(struct witness_state *state);
/* Stores `checkpoint` with its cosigned `note`, and replaces a stored one of the same size. */
void witness_state_store_checkpoint(struct witness_state *state,
                                    const struct checkpoint *checkpoint, struct bytes note,
                                    int64_t timestamp_s);
/* Returns false if `evidence` is already stored, or WITNESS_FORKS_MAX is reached. */
bool witness_state_store_fork(struct witness_state *state, const struct fork_evidence *evidence);
/* Ends the transaction. On success its changes are on disk. */
[[nodiscard]] bool witness_state_commit(struct witness_state *state, struct error *err);

/* Appends the latest cosigned note of `origin`, if any, to `note`. Needs no transaction. */
[[nodiscard]] bool witness_state_read_note(struct witness_state *state, struct bytes origin,
                                           struct buffer *note, struct error *err);
/*
 * Returns a new array of the fork evidence in `directory`, oldest first, as docs/witness.md
 * describes it. Returns nullptr on error, or if `directory` has no state.
 */
json_t *witness_state_list_forks(const char *directory, struct error *err);

#endif
