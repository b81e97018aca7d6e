#include "capture/store/batch_writer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "formats/os/log.h"

struct managed_log {
	struct store_log log;
	bool is_retired, has_last_batch, is_modification_reported;
	struct managed_log *next;
};

/* `lock` protects every field, and each log except its `output` and its immutable file name. */
struct batch_writer {
	const char *store_path;
	int event_fd;
	pthread_mutex_t lock;
	pthread_cond_t state_changed; /* signalled when `is_busy` or `stop_requested` changes */
	pthread_t thread;
	bool has_thread, is_busy, stop_requested;
	struct managed_log *logs;
	uint64_t entry_count;
	size_t backlog_bytes;
	struct batch_writer_progress progress;
	struct heads modified_heads;
};

struct batch_writer *
batch_writer_new(const char *store_path, struct error *err)
{
	int event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (event_fd < 0) {
		error_set(err, "%s: cannot start a log: %s", store_path, strerror(errno));
		return nullptr;
	}
	struct batch_writer *writer = memory_calloc(sizeof(*writer));
	writer->store_path = store_path;
	writer->event_fd = event_fd;
	pthread_mutex_init(&writer->lock, nullptr);
	pthread_cond_init(&writer->state_changed, nullptr);
	return writer;
}

int
batch_writer_get_event_fd(const struct batch_writer *writer)
{
	return writer->event_fd;
}

void
batch_writer_clear_event(struct batch_writer *writer)
{
	eventfd_read(writer->event_fd, &(eventfd_t){});
}

struct store_log *
batch_writer_add_log(struct batch_writer *writer, const struct store_log *log)
{
	struct managed_log *managed = memory_calloc(sizeof(*managed));

	managed->log = *log;
	pthread_mutex_lock(&writer->lock);
	managed->next = writer->logs;
	writer->logs = managed;
	pthread_mutex_unlock(&writer->lock);
	return &managed->log;
}

void
batch_writer_retire_log(struct batch_writer *writer, struct store_log *log)
{
	pthread_mutex_lock(&writer->lock);
	((struct managed_log *)log)->is_retired = true;
	pthread_mutex_unlock(&writer->lock);
}

uint64_t
batch_writer_append_entry(struct batch_writer *writer, struct store_log *log,
                          const struct record *record, struct bytes content)
{
	pthread_mutex_lock(&writer->lock);
	store_log_append_entry(log, record, content);
	writer->backlog_bytes += log->last_entry.len;
	uint64_t entry_number = ++writer->entry_count;
	pthread_mutex_unlock(&writer->lock);
	return entry_number;
}

struct batch_writer_status
batch_writer_get_status(struct batch_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	struct batch_writer_status status = {writer->backlog_bytes, writer->is_busy};
	pthread_mutex_unlock(&writer->lock);
	return status;
}

static bool
write_log(const struct batch_writer *writer, struct store_log *log)
{
	struct log_output *output = &log->output;
	bool was_ok = !output->error_number, succeeded = store_log_write_batch(output);

	if (was_ok && !succeeded)
		log_error("cannot write %s/%s: %s; no message is forwarded until a log is writable",
		          writer->store_path, log->last_entry.file,
		          output->file.is_modified
		              ? "another process truncated, overwrote, moved or deleted it"
		              : strerror(output->error_number));
	return succeeded;
}

static void
collect_modified_heads(struct batch_writer *writer)
{
	for (struct managed_log *managed = writer->logs; managed; managed = managed->next) {
		if (!managed->log.output.file.is_modified || managed->is_modification_reported)
			continue;
		managed->is_modification_reported = true;
		*LIST_APPEND(&writer->modified_heads) = managed->log.output.last_written;
	}
}

static void
free_logs(struct batch_writer *writer, bool free_all)
{
	for (struct managed_log **link = &writer->logs, *managed; (managed = *link);) {
		if (free_all || managed->has_last_batch) {
			*link = managed->next;
			store_log_free(&managed->log);
			free(managed);
		} else {
			link = &managed->next;
		}
	}
}

/*
 * Called with writer->lock held, and releases it during the I/O. The traversal is safe without the
 * lock because logs are inserted only at the head of the list, and removed only here.
 */
static void
write_batch(struct batch_writer *writer)
{
	struct managed_log *first = writer->logs;
	uint64_t last_entry = writer->entry_count;
	bool succeeded = true;

	for (struct managed_log *managed = first; managed; managed = managed->next) {
		store_log_swap_batch(&managed->log);
		managed->has_last_batch = managed->is_retired;
	}
	writer->backlog_bytes = 0;
	pthread_mutex_unlock(&writer->lock);
	for (struct managed_log *managed = first; managed; managed = managed->next)
		succeeded &= write_log(writer, &managed->log);
	pthread_mutex_lock(&writer->lock);
	if (!succeeded && !writer->progress.first_failed)
		writer->progress.first_failed = writer->progress.last_completed + 1;
	writer->progress.last_completed = last_entry;
	collect_modified_heads(writer);
	free_logs(writer, false);
}

static void *
run_thread(void *context)
{
	struct batch_writer *writer = context;

	pthread_mutex_lock(&writer->lock);
	while (!writer->stop_requested) {
		if (!writer->is_busy) {
			pthread_cond_wait(&writer->state_changed, &writer->lock);
			continue;
		}
		write_batch(writer);
		writer->is_busy = writer->progress.last_completed < writer->entry_count;
		/* Unlock before signalling, because the woken thread locks immediately. */
		pthread_mutex_unlock(&writer->lock);
		eventfd_write(writer->event_fd, 1);
		pthread_cond_signal(&writer->state_changed);
		pthread_mutex_lock(&writer->lock);
	}
	pthread_mutex_unlock(&writer->lock);
	return nullptr;
}

/* The writer thread blocks all signals, so that they are delivered to the caller's thread. */
static bool
start_thread(struct batch_writer *writer)
{
	sigset_t all_signals, previous_mask;

	sigfillset(&all_signals);
	pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
	writer->has_thread = pthread_create(&writer->thread, nullptr, run_thread, writer) == 0;
	pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
	return writer->has_thread;
}

bool
batch_writer_flush_async(struct batch_writer *writer)
{
	if (!writer->has_thread && !start_thread(writer))
		return false;
	pthread_mutex_lock(&writer->lock);
	bool should_wake =
	    !writer->is_busy && writer->progress.last_completed < writer->entry_count;
	writer->is_busy |= should_wake;
	pthread_mutex_unlock(&writer->lock);
	if (should_wake)
		pthread_cond_signal(&writer->state_changed);
	return true;
}

void
batch_writer_flush(struct batch_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	while (writer->is_busy)
		pthread_cond_wait(&writer->state_changed, &writer->lock);
	write_batch(writer);
	pthread_mutex_unlock(&writer->lock);
}

struct batch_writer_progress
batch_writer_consume_progress(struct batch_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	struct batch_writer_progress progress = writer->progress;
	writer->progress.first_failed = 0;
	pthread_mutex_unlock(&writer->lock);
	return progress;
}

void
batch_writer_drain_modified_heads(struct batch_writer *writer, struct heads *heads)
{
	pthread_mutex_lock(&writer->lock);
	for (size_t i = 0; i < writer->modified_heads.count; i++)
		*LIST_APPEND(heads) = writer->modified_heads.items[i];
	writer->modified_heads.count = 0;
	pthread_mutex_unlock(&writer->lock);
}

void
batch_writer_free(struct batch_writer *writer)
{
	if (!writer)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->stop_requested = true;
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->state_changed);
	if (writer->has_thread)
		pthread_join(writer->thread, nullptr);
	free_logs(writer, true);
	pthread_cond_destroy(&writer->state_changed);
	pthread_mutex_destroy(&writer->lock);
	close(writer->event_fd);
	free(writer->modified_heads.items);
	free(writer);
}
