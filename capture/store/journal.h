/*
 * Manages the logs that one process writes, on an event loop. Entries are signed and written at the
 * end of each loop iteration, so that they share one sync. Under load, a writer thread processes
 * each batch while the loop collects the next.
 *
 * A log is never modified after a write failure. A later append starts a new log if the store is
 * writable.
 */
#ifndef CAPTURE_STORE_JOURNAL_H
#define CAPTURE_STORE_JOURNAL_H

#include "capture/store/log.h"

constexpr uint64_t JOURNAL_ROTATE_BYTES = 256 * MIB;

struct event_base;
struct journal;
/* A reference-counted log. It stays open after rotation while a call in it has no outcome. */
struct journal_log;

struct journal_options {
	const char *store;             /* copied */
	const struct signing_key *key; /* borrowed */
	struct bytes labels;           /* canonical JSON or absent; copied */
	uint64_t rotate_bytes;         /* 0 for JOURNAL_ROTATE_BYTES */
};

/* If `is_durable` is false, nothing that depends on the entries may be forwarded. */
typedef void journal_durable_fn(void *context, bool is_durable);

/* Starts a log in options->store. Returns nullptr and sets `err` on failure. */
struct journal *journal_open(struct event_base *base, const struct journal_options *options,
                             struct error *err);
/*
 * Rotates the log if necessary, and returns a reference to the log for new entries. Release it with
 * journal_release_log().
 */
struct journal_log *journal_acquire_log(struct journal *journal);
void journal_release_log(struct journal_log *log);
struct bytes journal_log_get_id(const struct journal_log *log);
/*
 * Appends `record` and `content` (may be absent) to `log`. `location` may be nullptr; its `len` is
 * 0 if the entry was dropped.
 */
void journal_append_entry(struct journal_log *log, const struct record *record,
                          struct bytes content, struct entry_location *location);
/*
 * Calls `callback` from the event loop when the entries appended so far are written and, unless all
 * are of kind `message` or `contract`, synced. Callbacks run in order of registration.
 */
void journal_on_durable(struct journal *journal, journal_durable_fn *callback, void *context);
/* Writes all pending entries and runs their callbacks. Does nothing inside such a callback. */
void journal_flush(struct journal *journal);
/*
 * Flushes `journal` and appends `close` with `reason` to every log; later appends fail. Returns
 * false if a log could not be closed.
 */
bool journal_close(struct journal *journal, const char *reason);
void journal_free(struct journal *journal);

#endif
