#include "capture/store/journal.h"

#include "capture/store/batch_writer.h"
#include "capture/store/store.h"
#include "capture/transport/loop.h"
#include "formats/base/timestamp.h"
#include "formats/os/clock.h"
#include "formats/os/log.h"

/* Delay before a new log after a failure, so that logs with only `open` do not fill the disk. */
constexpr int64_t RETRY_DELAY_US = 2 * SECOND_US;
/*
 * The writer thread adds 0.1 ms to a single call, so it is used only with this many calls in
 * flight, or for a batch of ASYNC_MIN_BYTES or more.
 */
constexpr size_t CONCURRENT_CALLS_MIN = 4;
constexpr size_t ASYNC_MIN_BYTES = MIB;
/*
 * With at least CONCURRENT_CALLS_MIN calls in flight, the writer thread is woken after every
 * EARLY_WAKE_ENTRIES entries, before the event loop iteration ends.
 */
constexpr uint64_t EARLY_WAKE_ENTRIES = 12;
/* Backpressure: above either limit the event loop blocks on the writer, and so stops reading. */
constexpr size_t BACKLOG_MAX_WAITERS = 1024;
constexpr size_t BACKLOG_MAX_BYTES = 4 * MIB;

struct journal_log {
	struct journal *journal;
	struct store_log *log;
	size_t ref_count;
	bool is_closed, has_failed;
	struct journal_log *next;
};

struct journal_waiter {
	journal_durable_fn *callback;
	void *context;
	uint64_t last_entry;
	bool has_failed;
};

struct journal {
	char *store_path, *labels;
	const struct signing_key *key;
	uint64_t rotate_bytes;
	struct batch_writer *writer;
	struct journal_log *current; /* list head; older logs that are still referenced follow */
	struct event *flush_event, *batch_written_event;
	struct {
		struct journal_waiter *items;
		size_t count, capacity;
	} waiters;
	uint64_t last_entry;
	bool has_dropped_entry; /* an entry of this loop iteration was dropped */
	bool is_in_callback, is_closed;
	int64_t retry_at_us;
	/*
	 * Heads of the logs that another process modified. The next `open` signs them to expose a
	 * loss.
	 */
	struct heads modified_heads;
};

static bool
start_log(struct journal *journal, struct error *err)
{
	struct store_log log;

	if (!signing_key_check_validity(journal->key, err))
		return false;
	if (!store_start_log(journal->store_path, journal->key, bytes_from_string(journal->labels),
	                     &journal->modified_heads, &log, err))
		return false;
	journal->modified_heads.count = 0;
	struct journal_log *current = memory_calloc(sizeof(*current));
	current->journal = journal;
	current->log = batch_writer_add_log(journal->writer, &log);
	current->next = journal->current;
	journal->current = current;
	return true;
}

static void
append_close_entry(struct journal_log *log, const char *reason)
{
	if (!log->is_closed && !log->has_failed)
		journal_append_entry(
		    log, &(struct record){.kind = KIND_CLOSE, .reason = bytes_from_string(reason)},
		    NO_BYTES, nullptr);
	log->is_closed = true;
}

static void
retire_finished_logs(struct journal *journal)
{
	for (struct journal_log **link = &journal->current->next, *log; (log = *link);) {
		if (log->ref_count > 0) {
			link = &log->next;
			continue;
		}
		append_close_entry(log, "rotated");
		batch_writer_retire_log(journal->writer, log->log);
		*link = log->next;
		free(log);
	}
}

/*
 * Fails every waiter at or after entry `first_failed`, because any of them may have had an entry in
 * the failed batch.
 */
static void
handle_write_failure(struct journal *journal, uint64_t first_failed)
{
	for (size_t i = 0; i < journal->waiters.count; i++)
		journal->waiters.items[i].has_failed |=
		    journal->waiters.items[i].last_entry >= first_failed;
	for (struct journal_log *log = journal->current; log; log = log->next)
		log->has_failed |= log->log->output.error_number != 0;
	batch_writer_drain_modified_heads(journal->writer, &journal->modified_heads);
	/* A modified log does not indicate a full disk, so the next log can start immediately. */
	if (journal->modified_heads.count == 0)
		journal->retry_at_us = timestamp_get_monotonic() + RETRY_DELAY_US;
}

/* Runs the callbacks of waiters whose entries are complete. Returns false if a batch failed. */
static bool
notify_waiters(struct journal *journal)
{
	struct batch_writer_progress progress = batch_writer_consume_progress(journal->writer);
	size_t waiter_count = journal->waiters.count, notified_count = 0;

	if (progress.first_failed)
		handle_write_failure(journal, progress.first_failed);
	journal->has_dropped_entry = false;
	journal->is_in_callback = true;
	for (; notified_count < waiter_count &&
	       journal->waiters.items[notified_count].last_entry <= progress.last_completed;
	     notified_count++) {
		struct journal_waiter waiter = journal->waiters.items[notified_count];

		waiter.callback(waiter.context, !waiter.has_failed);
	}
	journal->is_in_callback = false;
	journal->waiters.count -= notified_count;
	if (notified_count > 0)
		memmove(journal->waiters.items, journal->waiters.items + notified_count,
		        journal->waiters.count * sizeof(struct journal_waiter));
	return !progress.first_failed;
}

static bool
is_high_concurrency(const struct journal *journal)
{
	return journal->current->ref_count >= CONCURRENT_CALLS_MIN;
}

static bool
should_flush_async(const struct journal *journal)
{
	struct batch_writer_status status = batch_writer_get_status(journal->writer);

	if (status.is_busy)
		return status.backlog_bytes <= BACKLOG_MAX_BYTES &&
		       journal->waiters.count <= BACKLOG_MAX_WAITERS;
	return (status.backlog_bytes > 0 && is_high_concurrency(journal)) ||
	       status.backlog_bytes >= ASYNC_MIN_BYTES;
}

static void
on_flush_event(evutil_socket_t, short, void *context)
{
	struct journal *journal = context;

	retire_finished_logs(journal);
	if (!should_flush_async(journal) || !batch_writer_flush_async(journal->writer))
		batch_writer_flush(journal->writer);
	notify_waiters(journal);
}

static void
on_batch_written(evutil_socket_t, short, void *context)
{
	struct journal *journal = context;

	batch_writer_clear_event(journal->writer);
	notify_waiters(journal);
}

static bool
flush_batch(struct journal *journal)
{
	retire_finished_logs(journal);
	batch_writer_flush(journal->writer);
	return notify_waiters(journal);
}

void
journal_flush(struct journal *journal)
{
	if (journal->is_in_callback)
		return;
	do
		flush_batch(journal);
	while (journal->waiters.count > 0);
}

struct journal *
journal_open(struct event_base *base, const struct journal_options *options, struct error *err)
{
	struct journal *journal = memory_calloc(sizeof(*journal));

	journal->store_path = memory_copy_string(bytes_from_string(options->store));
	journal->labels = options->labels.ptr ? memory_copy_string(options->labels) : nullptr;
	journal->key = options->key;
	journal->rotate_bytes =
	    options->rotate_bytes ? options->rotate_bytes : JOURNAL_ROTATE_BYTES;
	journal->writer = batch_writer_new(journal->store_path, err);
	if (!journal->writer || !start_log(journal, err)) {
		journal_free(journal);
		return nullptr;
	}
	journal->flush_event = loop_create_event(base, -1, 0, on_flush_event, journal);
	journal->batch_written_event =
	    loop_create_event(base, batch_writer_get_event_fd(journal->writer),
	                      EV_READ | EV_PERSIST, on_batch_written, journal);
	if (event_add(journal->batch_written_event, nullptr) != 0)
		memory_exit_exhausted();
	return journal;
}

static bool
needs_new_log(const struct journal *journal)
{
	const struct journal_log *current = journal->current;

	return current->has_failed || current->log->size >= journal->rotate_bytes ||
	       current->ref_count >= PENDING_CALLS_MAX ||
	       timestamp_get_realtime() / DAY_US != current->log->started_us / DAY_US;
}

/* If no new log can be started, a log that is only too old or too large remains in use. */
static void
rotate_log(struct journal *journal)
{
	struct error err;

	if (timestamp_get_monotonic() < journal->retry_at_us)
		return;
	if (start_log(journal, &err)) {
		loop_schedule_now(journal->flush_event);
		return;
	}
	log_error("%s", err.message);
	journal->retry_at_us = timestamp_get_monotonic() + RETRY_DELAY_US;
}

struct journal_log *
journal_acquire_log(struct journal *journal)
{
	if (!journal->is_closed && needs_new_log(journal))
		rotate_log(journal);
	journal->current->ref_count++;
	return journal->current;
}

void
journal_release_log(struct journal_log *log)
{
	if (--log->ref_count == 0 && log != log->journal->current)
		loop_schedule_now(log->journal->flush_event);
}

struct bytes
journal_log_get_id(const struct journal_log *log)
{
	return bytes_from_string(log->log->last_entry.log);
}

/* One entry signed after the key's retirement would make the verifier fail the whole log. */
static void
fail_if_key_invalid(struct journal_log *log)
{
	struct error err;

	if (log->is_closed || log->has_failed ||
	    signing_key_check_validity(log->journal->key, &err))
		return;
	log_error("forwarding is stopped: %s", err.message);
	log->has_failed = true;
	log->journal->retry_at_us = timestamp_get_monotonic() + RETRY_DELAY_US;
}

void
journal_append_entry(struct journal_log *log, const struct record *record, struct bytes content,
                     struct entry_location *location)
{
	fail_if_key_invalid(log);

	struct journal *journal = log->journal;
	bool exceeds_call_limit = record->kind == KIND_CALL && log->ref_count > PENDING_CALLS_MAX;
	bool has_no_call = record->kind == KIND_OUTCOME && !record->call.is_present;
	bool is_dropped = log->is_closed || log->has_failed || exceeds_call_limit || has_no_call;

	if (!is_dropped)
		journal->last_entry =
		    batch_writer_append_entry(journal->writer, log->log, record, content);
	if (location) {
		*location = log->log->last_entry;
		location->len = is_dropped ? 0 : location->len;
	}
	journal->has_dropped_entry |= is_dropped;
	if (is_high_concurrency(journal) && journal->last_entry % EARLY_WAKE_ENTRIES == 0)
		batch_writer_flush_async(journal->writer);
	loop_schedule_now(journal->flush_event);
}

void
journal_on_durable(struct journal *journal, journal_durable_fn *callback, void *context)
{
	*LIST_APPEND(&journal->waiters) = (struct journal_waiter){
	    callback, context, journal->last_entry, journal->has_dropped_entry};
	loop_schedule_now(journal->flush_event);
}

/* Starts and closes a log only to sign journal->modified_heads, which only this process stores. */
static void
record_modified_heads(struct journal *journal, const char *reason)
{
	struct error err;

	if (!start_log(journal, &err)) {
		log_error("%s", err.message);
		return;
	}
	append_close_entry(journal->current, reason);
	flush_batch(journal);
}

bool
journal_close(struct journal *journal, const char *reason)
{
	journal_flush(journal);
	journal->is_closed = true;
	append_close_entry(journal->current, reason);
	for (struct journal_log *log = journal->current->next; log; log = log->next)
		append_close_entry(log, reason);
	bool is_written = flush_batch(journal);
	bool is_closed = is_written && !journal->current->has_failed;

	if (journal->modified_heads.count > 0)
		record_modified_heads(journal, reason);
	return is_closed;
}

void
journal_free(struct journal *journal)
{
	if (!journal)
		return;
	for (struct journal_log *log; (log = journal->current); free(log))
		journal->current = log->next;
	loop_free_event(&journal->flush_event);
	loop_free_event(&journal->batch_written_event);
	batch_writer_free(journal->writer);
	free(journal->waiters.items);
	free(journal->modified_heads.items);
	free(journal->labels);
	free(journal->store_path);
	free(journal);
}
