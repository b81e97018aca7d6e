/*
 * With the store locked, log N is written as `N.tmp`, the counter file is replaced, and the log is
 * renamed. Replacing the counter is the commit point: after a crash before it, the next process
 * overwrites `N.tmp`; after a later crash, the next process completes the rename.
 */
#include "capture/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/program.h"
#include "formats/base/utf8.h"
#include "formats/evidence/heads.h"
#include "formats/os/file.h"
#include "formats/os/log.h"
#include "formats/os/text_file.h"

#define COUNTER_NAME "counter"
constexpr int COUNTER_VERSION = 1;
/* The counter lists only the logs that no head references yet, at 60 bytes each. */
constexpr size_t COUNTER_MAX_BYTES = 16 * MIB;

struct store_counter {
	char store_id[ID_HEX_LEN + 1];
	uint64_t next_number;
	char last_file[LOG_NAME_LEN + 1]; /* file name of log `next_number - 1` */
	json_t *unreferenced_files;       /* logs that no `open.heads` references */
};

struct temp_file_name {
	char text[32];
};

static void
free_counter(struct store_counter *counter)
{
	json_decref(counter->unreferenced_files);
}

static struct temp_file_name
make_temp_file_name(uint64_t number)
{
	struct temp_file_name name;

	snprintf(name.text, sizeof(name.text), "%" PRIu64 ".tmp", number);
	return name;
}

static struct bytes
get_log_id(const char *file_name)
{
	return (struct bytes){file_name + LOG_NAME_LEN - strlen(".jsonl") - ID_HEX_LEN, ID_HEX_LEN};
}

static bool
is_log_name(const char *file_name)
{
	return file_name && strlen(file_name) == LOG_NAME_LEN && !strchr(file_name, '/') &&
	       hex_is_valid(get_log_id(file_name), ID_HEX_LEN);
}

static bool
parse_counter(struct store_counter *counter, json_t *root, struct error *err)
{
	const char *store_id, *last_file;
	json_int_t next_number;
	json_t *unreferenced_files;

	if (json_integer_value(json_object_get(root, "version")) > COUNTER_VERSION)
		return FAIL(err, "unsupported \"version\": the file was written by a later release "
		                 "of ardyn-capture");
	if (json_unpack(root, "{s:s, s:I, s:s, s:o}", "store", &store_id, "next", &next_number,
	                "last", &last_file, "unnamed", &unreferenced_files) != 0 ||
	    !hex_is_valid(bytes_from_string(store_id), ID_HEX_LEN) || next_number < 1 ||
	    !is_log_name(last_file) || !json_is_array(unreferenced_files))
		return FAIL(err,
		            "damaged counter file: \"store\", \"next\", \"last\" or \"unnamed\" is "
		            "missing or invalid; restore the file, or record into a new store");
	memcpy(counter->store_id, store_id, sizeof(counter->store_id));
	memcpy(counter->last_file, last_file, sizeof(counter->last_file));
	counter->next_number = (uint64_t)next_number;
	counter->unreferenced_files = json_incref(unreferenced_files);
	return true;
}

static bool
load_counter(struct store_counter *counter, const char *path, struct error *err)
{
	if (access(path, F_OK) != 0 && errno == ENOENT) {
		store_log_generate_id(counter->store_id);
		counter->unreferenced_files = json_array();
		return true;
	}
	json_auto_t *root = jansson_load_file(path, COUNTER_MAX_BYTES, err);
	if (!root)
		return false;
	if (parse_counter(counter, root, err))
		return true;
	error_add_prefix(err, "%s", path);
	return false;
}

static bool
advance_counter(struct store_counter *counter, const char *file_name, const char *path,
                struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	json_array_append_new(counter->unreferenced_files, json_string(file_name));
	jansson_append(&text,
	               json_pack("{s:i, s:s, s:I, s:s, s:O}", "version", COUNTER_VERSION, "store",
	                         counter->store_id, "next", (json_int_t)counter->next_number + 1,
	                         "last", file_name, "unnamed", counter->unreferenced_files),
	               JSON_COMPACT);
	buffer_append_char(&text, '\n');
	return file_replace(path, buffer_get_bytes(&text), 0600, err);
}

/*
 * Appends the head of the last valid entry of `log_id` in `text` to `heads`, skipping lines that a
 * crash left incomplete. `text` is decoded in place.
 */
static void
add_last_entry_head(struct heads *heads, struct bytes text, struct bytes log_id)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	struct entry entry;
	struct error ignored;

	while (text.len > 0) {
		const char *newline = memrchr(text.ptr, '\n', text.len - 1);
		const char *line = newline ? newline + 1 : text.ptr;
		struct scanner scanner =
		    scanner_create(bytes_from_range(line, text.ptr + text.len));

		if (entry_read(&scanner, &arena, &entry, &ignored) &&
		    bytes_equal(entry.record.log, log_id)) {
			struct head *head = LIST_APPEND(heads);

			memcpy(head->log, log_id.ptr, ID_HEX_LEN);
			head->seq = entry.record.seq;
			head->hash = entry_compute_hash(&entry);
			break;
		}
		arena_reset(&arena);
		text = bytes_from_range(text.ptr, line);
	}
}

/*
 * Appends the head of `file_name` to `heads`. Returns false if the file is locked or unreadable, in
 * which case the next log retries it.
 */
static bool
add_file_head(struct heads *heads, int directory_fd, const char *file_name)
{
	int fd = openat(directory_fd, file_name, O_RDONLY | O_CLOEXEC);
	struct stat status;
	bool is_resolved = false;

	if (fd < 0)
		return errno == ENOENT;
	/* Sync first: a head must not reference an entry that a power failure could still lose. */
	if (flock(fd, LOCK_SH | LOCK_NB) == 0 && fdatasync(fd) == 0 && fstat(fd, &status) == 0) {
		size_t size = (size_t)status.st_size;
		char *text = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

		is_resolved = text != MAP_FAILED || size == 0;
		if (text != MAP_FAILED) {
			add_last_entry_head(heads, (struct bytes){text, size},
			                    get_log_id(file_name));
			munmap(text, size);
		}
	}
	close(fd);
	return is_resolved;
}

static bool
has_head_for_file(const struct heads *heads, const char *file_name)
{
	for (size_t i = 0; i < heads->count; i++)
		if (memcmp(heads->items[i].log, get_log_id(file_name).ptr, ID_HEX_LEN) == 0)
			return true;
	return false;
}

static void
collect_heads(struct buffer *out, struct store_counter *counter, int directory_fd,
              const struct heads *modified_heads)
{
	struct heads heads = {};

	for (size_t i = 0; i < modified_heads->count && i < OPEN_HEADS_MAX; i++)
		*LIST_APPEND(&heads) = modified_heads->items[i];
	for (size_t i = 0;
	     i < json_array_size(counter->unreferenced_files) && heads.count < OPEN_HEADS_MAX;) {
		const char *file_name =
		    json_string_value(json_array_get(counter->unreferenced_files, i));

		if (!is_log_name(file_name) || has_head_for_file(modified_heads, file_name) ||
		    add_file_head(&heads, directory_fd, file_name))
			json_array_remove(counter->unreferenced_files, i);
		else
			i++;
	}
	if (heads.count > 0)
		heads_write_array(out, &heads);
	free(heads.items);
}

static void
append_open_entry(struct store_log *log, struct store_counter *counter, int directory_fd,
                  struct bytes labels, const struct heads *modified_heads)
{
	[[gnu::cleanup(buffer_free)]] struct buffer heads = {};
	char host[HOST_NAME_MAX + 1] = "";

	collect_heads(&heads, counter, directory_fd, modified_heads);
	bool has_host =
	    gethostname(host, sizeof(host) - 1) == 0 && utf8_is_valid(bytes_from_string(host));
	store_log_append_entry(
	    log,
	    &(struct record){
	        .kind = KIND_OPEN,
	        .recorder = BYTES("ardyn-capture/" PROGRAM_VERSION),
	        .store = bytes_from_string(counter->store_id),
	        .number = RECORD_NUMBER(counter->next_number),
	        .after = counter->next_number > 0 ? get_log_id(counter->last_file) : NO_BYTES,
	        .heads = {heads.ptr, heads.len},
	        .host = has_host ? bytes_from_string(host) : NO_BYTES,
	        .labels = labels,
	    },
	    NO_BYTES);
}

static bool
set_start_error(const char *store, int error_number, struct error *err)
{
	return FAIL(err, "%s: cannot start a log: %s", store, strerror(error_number));
}

/* Writes the `open` entry of `log`, locks its file, advances `counter`, and renames the file. */
static bool
commit_log(const char *store, int directory_fd, struct store_counter *counter,
           const char *counter_path, struct store_log *log, struct error *err)
{
	struct temp_file_name temp_name = make_temp_file_name(counter->next_number);

	store_log_swap_batch(log);
	if (!store_log_write_batch(&log->output))
		return set_start_error(store, log->output.error_number, err);
	if (flock(log->output.file.fd, LOCK_EX) != 0)
		return set_start_error(store, errno, err);
	if (fsync(directory_fd) != 0)
		return set_start_error(store, errno, err);
	if (!advance_counter(counter, log->last_entry.file, counter_path, err))
		return false;
	if (renameat(directory_fd, temp_name.text, directory_fd, log->last_entry.file) != 0)
		return set_start_error(store, errno, err);
	if (fsync(directory_fd) != 0)
		return set_start_error(store, errno, err);
	return true;
}

static bool
start_log_locked(const char *store, int directory_fd, const struct signing_key *key,
                 struct bytes labels, const struct heads *modified_heads, struct store_log *log,
                 struct error *err)
{
	AUTO_FREE char *counter_path = memory_printf("%s/" COUNTER_NAME, store);
	[[gnu::cleanup(free_counter)]] struct store_counter counter = {};

	if (!load_counter(&counter, counter_path, err))
		return false;
	if (counter.next_number > 0) {
		struct temp_file_name previous = make_temp_file_name(counter.next_number - 1);

		if (renameat(directory_fd, previous.text, directory_fd, counter.last_file) != 0 &&
		    errno != ENOENT)
			return set_start_error(store, errno, err);
	}
	int fd = openat(directory_fd, make_temp_file_name(counter.next_number).text,
	                O_WRONLY | O_APPEND | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return set_start_error(store, errno, err);
	store_log_init(log, fd, key);
	append_open_entry(log, &counter, directory_fd, labels, modified_heads);
	if (!commit_log(store, directory_fd, &counter, counter_path, log, err)) {
		store_log_free(log);
		return false;
	}
	log->output.file.path = memory_printf("%s/%s", store, log->last_entry.file);
	return true;
}

bool
store_start_log(const char *store, const struct signing_key *key, struct bytes labels,
                const struct heads *modified_heads, struct store_log *log, struct error *err)
{
	if (!file_create_directory(store, err))
		return false;
	int directory_fd = open(store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory_fd < 0)
		return set_start_error(store, errno, err);
	bool is_locked = TEMP_FAILURE_RETRY(flock(directory_fd, LOCK_EX)) == 0;
	bool is_started =
	    is_locked ? start_log_locked(store, directory_fd, key, labels, modified_heads, log, err)
	              : set_start_error(store, errno, err);
	close(directory_fd);
	return is_started;
}

bool
store_contains_path(const char *store, const char *path)
{
	AUTO_FREE char *real_store = realpath(store, nullptr);
	AUTO_FREE char *real_path = realpath(path, nullptr);

	if (!real_store || !real_path)
		return false;
	size_t len = strlen(real_store);

	return strncmp(real_path, real_store, len) == 0 &&
	       (real_path[len] == '/' || real_path[len] == '\0');
}
