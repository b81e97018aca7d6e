/*
 * Signs, writes and syncs the entries appended to a set of logs, in batches: on the caller's
 * thread, or on a writer thread while the caller continues to append. Entries are numbered from 1.
 */
#ifndef CAPTURE_STORE_BATCH_WRITER_H
#define CAPTURE_STORE_BATCH_WRITER_H

#include "capture/store/log.h"

struct batch_writer;

struct batch_writer_progress {
	uint64_t last_completed; /* the last entry that was written or failed */
	/*
	 * The first entry of the earliest batch that failed since the last
	 * batch_writer_consume_progress(), or 0.
	 */
	uint64_t first_failed;
};

struct batch_writer_status {
	size_t backlog_bytes; /* size of the entries that are not yet in a batch */
	bool is_busy;         /* the writer thread is writing */
};

/* Borrows `store_path` for log messages. Returns nullptr if eventfd() fails. */
struct batch_writer *batch_writer_new(const char *store_path, struct error *err);
/*
 * Returns an eventfd that is readable from the time that the writer thread completes a batch until
 * batch_writer_clear_event().
 */
int batch_writer_get_event_fd(const struct batch_writer *writer);
void batch_writer_clear_event(struct batch_writer *writer);

/*
 * Takes ownership of `log`, from store_start_log(). The result is valid until
 * batch_writer_retire_log().
 */
struct store_log *batch_writer_add_log(struct batch_writer *writer, const struct store_log *log);
/* Schedules `log` to be freed after its pending entries are written. */
void batch_writer_retire_log(struct batch_writer *writer, struct store_log *log);

/* Appends `record` and `content` (may be absent) to `log`, and returns the entry's number. */
uint64_t batch_writer_append_entry(struct batch_writer *writer, struct store_log *log,
                                   const struct record *record, struct bytes content);
struct batch_writer_status batch_writer_get_status(struct batch_writer *writer);
/*
 * Starts the writer thread if necessary and has it write all pending entries. Returns false if
 * pthread_create() fails.
 */
bool batch_writer_flush_async(struct batch_writer *writer);
/* Waits until the writer thread is idle, then writes all pending entries on this thread. */
void batch_writer_flush(struct batch_writer *writer);
/* Returns the progress of `writer`, and resets its `first_failed` to 0. */
struct batch_writer_progress batch_writer_consume_progress(struct batch_writer *writer);
/*
 * Appends to `heads` the last entry written to each log that another process has modified. Each log
 * is reported once.
 */
void batch_writer_drain_modified_heads(struct batch_writer *writer, struct heads *heads);
/* Frees `writer` (may be nullptr) and its logs, and discards unwritten entries. */
void batch_writer_free(struct batch_writer *writer);

#endif
