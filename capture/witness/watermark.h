/*
 * A file outside the state directory that records the latest version of the state that a key has
 * cosigned with. With a lost or restored state, a witness would cosign a fork; this detects both.
 */
#ifndef CAPTURE_WITNESS_WATERMARK_H
#define CAPTURE_WITNESS_WATERMARK_H

#include "formats/keys/public_key.h"

constexpr int STATE_ID_HEX_LEN = 32;

struct state_version {
	char state_id[STATE_ID_HEX_LEN + 1];
	uint64_t change_count; /* how often a log's tree has changed */
};

struct watermark;

/* Opens or creates `path` for `key`, and discards the record of any other key. */
struct watermark *watermark_open(const char *path, const struct public_key *key, struct error *err);
void watermark_close(struct watermark *watermark);

/* Waits for the lock, which the functions below require, and reads the file. */
[[nodiscard]] bool watermark_lock(struct watermark *watermark, struct error *err);
void watermark_unlock(struct watermark *watermark);
/*
 * Fails if the recorded version is of another state than `version`, or is later. A zeroed `version`
 * means that there is no state.
 */
[[nodiscard]] bool watermark_check_version(const struct watermark *watermark,
                                           const struct state_version *version, struct error *err);
/*
 * Records `version`, which must already be durable. Only the first record is synced: a later one
 * that a power failure discards leaves an earlier version, which the state still satisfies.
 */
[[nodiscard]] bool watermark_write_version(struct watermark *watermark,
                                           const struct state_version *version, struct error *err);

#endif
