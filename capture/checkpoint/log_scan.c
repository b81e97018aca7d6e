#include "capture/checkpoint/log_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "capture/checkpoint/log_tail.h"
#include "capture/store/log.h"
#include "formats/archive/directory.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/source/file_type.h"

/* Upper bounds on the resolution of st_ctim: a kernel tick, or FAT's 2 s if it has no fraction. */
constexpr int64_t FINE_CTIME_RESOLUTION_US = SECOND_US / 50;
constexpr int64_t COARSE_CTIME_RESOLUTION_US = 2 * SECOND_US;

/* The combined state of all files that have a copy of one log. */
struct log_state {
	struct head new_head;
	bool has_new_head, has_named_entry;
	char *mismatched_path; /* a file that lacks the named entry */
};

struct log_scan {
	const char *directory;
	const struct head_index *named_heads;
	const struct checkpoint_cache *cache;
	struct log_scan_result *result;
	int64_t started_us;
	struct map logs;                 /* struct log_state, by log id */
	struct map unsynced_directories; /* a set of paths */
};

struct log_scan_file {
	const char *path;
	int fd;
	struct stat status;
};

static void
free_scan(struct log_scan *scan)
{
	for (struct log_state *log = map_get_first(&scan->logs); log; log = map_get_next(log))
		free(log->mismatched_path);
	map_clear(&scan->logs);
	map_clear(&scan->unsynced_directories);
}

static void
report_file_error(struct log_scan *scan, const char *path, const char *message)
{
	log_error("%s: %s", path, message);
	scan->result->error_count++;
}

static void
mark_mismatched(struct log_scan *scan, struct bytes log_id, const char *path)
{
	struct log_state *log = map_put(&scan->logs, log_id, nullptr);

	if (!log->has_named_entry && !log->mismatched_path)
		log->mismatched_path = memory_copy_string(bytes_from_string(path));
}

/* Returns the log id in `path` if a recorder named the file, and NO_BYTES otherwise. */
static struct bytes
get_log_id_from_path(const char *path)
{
	struct bytes name =
	    file_name_strip_supported_compression(file_name_get_base(bytes_from_string(path)));

	if (name.len != LOG_NAME_LEN)
		return NO_BYTES;
	struct bytes log_id = {name.ptr + name.len - strlen(".jsonl") - ID_HEX_LEN, ID_HEX_LEN};

	return hex_is_valid(log_id, ID_HEX_LEN) ? log_id : NO_BYTES;
}

/* A recorder names a file only after its first entry is durable. Others may be unrelated files. */
static void
report_no_entry(struct log_scan *scan, const char *path)
{
	struct bytes log_id = get_log_id_from_path(path);

	if (!log_id.ptr)
		log_warning("warning: %s has no " FORMAT_NAME " entry, and gets no head", path);
	else if (!head_index_find(scan->named_heads, log_id))
		report_file_error(scan, path, "the log has no well-formed " FORMAT_NAME " entry");
}

/* Returns true if the cache shows that each log in `file` ends with its named entry. */
static bool
add_cached_file(struct log_scan *scan, const struct log_scan_file *file)
{
	struct file_version version = file_version_from_status(&file->status);
	size_t count;
	const struct cached_file *items = checkpoint_cache_find_file(scan->cache, &version, &count);

	if (count == 1 && items[0].head.log[0] == '\0') {
		*LIST_APPEND(&scan->result->files) = items[0];
		report_no_entry(scan, file->path);
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		const struct head *named =
		    head_index_find(scan->named_heads, head_get_log_id(&items[i].head));

		if (!named || !head_is_equal(named, &items[i].head))
			return false;
	}
	for (size_t i = 0; i < count; i++) {
		struct log_state *log =
		    map_put(&scan->logs, head_get_log_id(&items[i].head), nullptr);

		log->has_named_entry = true;
		*LIST_APPEND(&scan->result->files) = items[i];
	}
	return count > 0;
}

static bool
sync_file(struct log_scan *scan, const struct log_scan_file *file)
{
	struct bytes path = bytes_from_string(file->path);

	if (fdatasync(file->fd) != 0) {
		AUTO_FREE char *message = memory_printf("cannot sync: %s", strerror(errno));

		report_file_error(scan, file->path, message);
		return false;
	}
	for (size_t len = strlen(scan->directory); len < path.len; len++)
		if (path.ptr[len] == '/')
			map_put(&scan->unsynced_directories, (struct bytes){path.ptr, len},
			        nullptr);
	return true;
}

/* Returns true if the ledger, with the new heads, will name the end of this copy of the log. */
static bool
add_tail(struct log_scan *scan, const struct log_scan_file *file, struct bytes log_id,
         const struct log_tail *tail)
{
	const struct head *named = head_index_find(scan->named_heads, log_id);
	struct log_state *log = map_put(&scan->logs, log_id, nullptr);

	if (tail->has_invalid_signature)
		report_file_error(
		    scan, file->path,
		    "the signature of the last entry is invalid, so no head names it");
	if (named && !tail->has_named_entry) {
		mark_mismatched(scan, log_id, file->path);
		return false;
	}
	log->has_named_entry |= tail->has_named_entry;
	const struct head *latest = log->has_new_head ? &log->new_head : named;

	if (tail->has_last && (!latest || tail->last.seq > latest->seq)) {
		if (!sync_file(scan, file))
			return false;
		log->new_head = tail->last;
		log->has_new_head = true;
	}
	return !tail->has_invalid_signature;
}

/* A file that changed within the clock's resolution could change again and keep its st_ctim. */
static bool
has_stable_version(const struct log_scan *scan, const struct stat *status)
{
	int64_t resolution_us =
	    status->st_ctim.tv_nsec == 0 ? COARSE_CTIME_RESOLUTION_US : FINE_CTIME_RESOLUTION_US;
	int64_t limit_us = scan->started_us - resolution_us;

	if (status->st_ctim.tv_sec != limit_us / SECOND_US)
		return status->st_ctim.tv_sec < limit_us / SECOND_US;
	return status->st_ctim.tv_nsec / 1000 < limit_us % SECOND_US;
}

static void
add_uncached_file(struct log_scan *scan, const struct log_scan_file *file)
{
	[[gnu::cleanup(log_tail_clear_map)]] struct map tails = MAP_OF(struct log_tail);
	struct cached_file item = {.version = file_version_from_status(&file->status)};
	bool is_cacheable = has_stable_version(scan, &file->status);
	struct error err;

	if (!log_tail_read_file(file->fd, &file->status, scan->named_heads, &tails, &err)) {
		report_file_error(scan, file->path, err.message);
		return;
	}
	if (tails.count == 0)
		report_no_entry(scan, file->path);
	for (const struct log_tail *tail = map_get_first(&tails); tail; tail = map_get_next(tail))
		is_cacheable &= add_tail(scan, file, map_get_key(&tails, tail), tail);
	if (!is_cacheable)
		return;
	scan->result->new_file_count++;
	if (tails.count == 0)
		*LIST_APPEND(&scan->result->files) = item;
	for (const struct log_tail *tail = map_get_first(&tails); tail; tail = map_get_next(tail)) {
		item.head = tail->last;
		*LIST_APPEND(&scan->result->files) = item;
	}
}

static void
add_file(struct log_scan *scan, const struct log_scan_file *file)
{
	size_t initial_error_count = scan->result->error_count;

	if (file_name_get_type(bytes_from_string(file->path)) != FILE_TYPE_LOG)
		return;
	if (!add_cached_file(scan, file))
		add_uncached_file(scan, file);
	/* A file that was emptied or overwritten identifies its log only by its name. */
	struct bytes log_id = get_log_id_from_path(file->path);

	if (scan->result->error_count > initial_error_count || !log_id.ptr)
		return;
	if (head_index_find(scan->named_heads, log_id))
		mark_mismatched(scan, log_id, file->path);
}

/* Returns false if `path`, which could not be opened, was removed or cannot hold a log. */
static bool
may_hold_log(const char *path)
{
	struct bytes name = file_name_get_base(bytes_from_string(path));
	struct stat status;

	if (lstat(path, &status) != 0)
		return errno != ENOENT;
	if (file_name_get_type(name) == FILE_TYPE_LOG)
		return true;
	/* Only root can read lost+found, which a volume has at its mount point. */
	return !S_ISREG(status.st_mode) && !bytes_equal_string(name, "lost+found");
}

static bool
add_files(struct log_scan *scan, struct error *err)
{
	[[gnu::cleanup(directory_iterator_free)]] struct directory_iterator iterator = {};
	[[gnu::cleanup(buffer_free)]] struct buffer path = {};
	int directory_fd = open(scan->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory_fd < 0)
		return FAIL(err, "%s: %s", scan->directory, strerror(errno));
	buffer_append_string(&path, scan->directory);
	if (!directory_iterator_open(&iterator, directory_fd, path.len, err)) {
		error_add_prefix(err, "%s", scan->directory);
		return false;
	}
	for (;;) {
		struct log_scan_file file;
		struct error file_error;
		enum directory_entry_type type =
		    directory_iterator_next(&iterator, &path, &file.fd, &file.status, &file_error);

		if (type == DIRECTORY_END)
			return true;
		file.path = buffer_get_string(&path);
		if (type == DIRECTORY_UNREADABLE && may_hold_log(file.path))
			report_file_error(scan, file.path, file_error.message);
		if (type == DIRECTORY_FILE) {
			add_file(scan, &file);
			close(file.fd);
		}
	}
}

static bool
sync_directories(const struct log_scan *scan, struct error *err)
{
	const struct map *directories = &scan->unsynced_directories;

	for (const void *item = map_get_first(directories); item; item = map_get_next(item))
		if (!file_sync_directory(map_get_key(directories, item).ptr, err))
			return false;
	return true;
}

static void
collect_heads(const struct log_scan *scan)
{
	struct log_scan_result *result = scan->result;

	result->log_count = scan->logs.count;
	for (const struct log_state *log = map_get_first(&scan->logs); log;
	     log = map_get_next(log)) {
		struct bytes log_id = map_get_key(&scan->logs, log);

		if (log->has_new_head) {
			ledger_write_head(&result->head_lines, &log->new_head);
			result->new_head_count++;
		} else if (log->mismatched_path && !log->has_named_entry) {
			log_error(
			    "%s: log %s no longer has the entry with seq %" PRIu64
			    " that the ledger names; it was truncated or rewritten, and gets no "
			    "new head",
			    log->mismatched_path, log_id.ptr,
			    head_index_find(scan->named_heads, log_id)->seq);
			result->error_count++;
		}
	}
}

bool
log_scan_directory(const char *directory, const struct head_index *named_heads,
                   const struct checkpoint_cache *cache, struct log_scan_result *result,
                   struct error *err)
{
	[[gnu::cleanup(free_scan)]] struct log_scan scan = {
	    .directory = directory,
	    .named_heads = named_heads,
	    .cache = cache,
	    .result = result,
	    .started_us = timestamp_get_realtime(),
	    .logs = MAP_OF(struct log_state),
	    .unsynced_directories = MAP_OF(char),
	};

	if (!add_files(&scan, err) || !sync_directories(&scan, err))
		return false;
	collect_heads(&scan);
	return true;
}

void
log_scan_free_result(struct log_scan_result *result)
{
	buffer_free(&result->head_lines);
	free(result->files.items);
}
