#include "audit/copy/staging.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/evidence/document.h"
#include "formats/os/file.h"
#include "verify/cli/file_output.h"

/* Above this file count, one syncfs() is likely to be faster than fsync() on each file. */
constexpr size_t FSYNC_FILES_MAX = 64;

static const int termination_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
/* A process stages one copy. A signal handler may read this on any thread, so it is static. */
static char staging_directory[PATH_MAX];

/* Async-signal-safe. Retries if another thread has created a file in the meantime. */
static void
remove_staging_directory(void)
{
	alignas(struct dirent64) char names[4 * KIB];

	for (int attempt = 0; attempt < 100 && rmdir(staging_directory) != 0 && errno == ENOTEMPTY;
	     attempt++) {
		int directory_fd = open(staging_directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (directory_fd < 0)
			continue;
		for (ssize_t len; (len = getdents64(directory_fd, names, sizeof(names))) > 0;)
			for (ssize_t offset = 0; offset < len;
			     offset += ((struct dirent64 *)&names[offset])->d_reclen)
				unlinkat(directory_fd, ((struct dirent64 *)&names[offset])->d_name,
				         0);
		close(directory_fd);
	}
}

static void
on_termination_signal(int signal_number)
{
	remove_staging_directory();
	raise(signal_number);
}

/* Removes `directory` on a termination signal, because it may contain content not yet redacted. */
static void
install_cleanup_handlers(const char *directory)
{
	struct sigaction action = {.sa_handler = on_termination_signal,
	                           .sa_flags = (int)SA_RESETHAND},
	                 old;

	snprintf(staging_directory, sizeof(staging_directory), "%s", directory);
	for (size_t i = 0; i < COUNT_OF(termination_signals); i++)
		if (sigaction(termination_signals[i], nullptr, &old) == 0 &&
		    old.sa_handler != SIG_IGN)
			sigaction(termination_signals[i], &action, nullptr);
}

bool
staging_init(struct staging *staging, const char *destination, struct error *err)
{
	AUTO_FREE char *parent = file_get_parent(destination);

	*staging =
	    (struct staging){.directory = memory_printf("%s/ardyn-unfinished-XXXXXX", parent),
	                     .log = {.fd = -1},
	                     .names = MAP_OF(char)};
	if (mkdtemp(staging->directory)) {
		install_cleanup_handlers(staging->directory);
		return true;
	}
	error_set(err, "%s: cannot write: %s", destination, strerror(errno));
	free(staging->directory);
	staging->directory = nullptr;
	return false;
}

void
staging_record_error(struct staging *staging)
{
	if (!staging->has_failed)
		error_set(&staging->error, "%s: cannot write: %s", staging->directory,
		          strerror(errno));
	staging->has_failed = true;
}

char *
staging_build_path(const struct staging *staging, const char *name)
{
	return memory_printf("%s/%s", staging->directory, name);
}

struct output
staging_create_file(struct staging *staging, const char *name)
{
	AUTO_FREE char *path = staging_build_path(staging, name);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		staging_record_error(staging);
	map_put(&staging->names, bytes_from_string(name), nullptr);
	return output_from_fd(fd, staging->directory);
}

void
staging_close_file(struct staging *staging, struct output *file)
{
	struct error err;

	if (!output_close(file, &err)) {
		errno = file->write_errno;
		staging_record_error(staging);
	}
	*file = (struct output){.fd = -1};
}

void
staging_begin_log(struct staging *staging, const struct record *first)
{
	const char *time = first->time.ptr;

	snprintf(staging->log_name.text, sizeof(staging->log_name.text),
	         "%.4s%.2s%.2sT%.2s%.2s%.2sZ-%.*s.jsonl", time, time + 5, time + 8, time + 11,
	         time + 14, time + 17, ID_HEX_LEN, first->log.ptr);
	staging->log = staging_create_file(staging, staging->log_name.text);
}

struct staged_line
staging_add_entry(struct staging *staging, const struct checked_entry *checked, bool withhold)
{
	struct entry entry = checked->entry;
	size_t start = staging->log.text.len;

	if (withhold) {
		entry.content = NO_BYTES;
	} else if (entry_is_withheld(&entry) && !checked->is_withheld) {
		/*
		 * The engine dropped the content (see sink.h), so the copy would withhold it
		 * unintentionally.
		 */
		errno = EFBIG;
		staging_record_error(staging);
	}
	size_t signature_end =
	    entry_write(&staging->log.text, &entry).sig + entry.sig.len + strlen("\"");

	buffer_append_char(&staging->log.text, '\n');
	struct staged_line line = {(uint32_t)(staging->log.text.len - start),
	                           (uint32_t)(signature_end - start)};

	if (staging->log.fd < 0)
		staging->log.text.len = 0;
	output_flush_if_full(&staging->log);
	if (staging->is_write_behind)
		file_write_behind(staging->log.fd, &staging->unsynced_bytes, line.len);
	return line;
}

void
staging_end_log(struct staging *staging)
{
	staging_close_file(staging, &staging->log);
}

struct staged_name
staging_add_document(struct staging *staging, const struct receipt *receipt, struct bytes request,
                     bool with_content)
{
	struct entry call = receipt->call->entry, outcome = {};
	struct receipt_id id = receipt_format_id(receipt);
	struct staged_name name;

	snprintf(name.text, sizeof(name.text), "%s.json", id.text);
	if (map_find(&staging->names, bytes_from_string(name.text)))
		snprintf(name.text, sizeof(name.text), "%s.%zu.json", id.text,
		         staging->names.count);
	call.content = with_content && !receipt->call->is_withheld ? request : NO_BYTES;
	if (receipt->outcome)
		outcome = receipt->outcome->entry;
	if (!with_content)
		outcome.content = NO_BYTES;
	struct output file = staging_create_file(staging, name.text);

	document_write(&file.text, &call, receipt->outcome ? &outcome : nullptr);
	staging_close_file(staging, &file);
	return name;
}

static bool
sync_staged_file(const struct staging *staging, const char *name, int (*sync)(int fd))
{
	AUTO_FREE char *path = staging_build_path(staging, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool ok = fd >= 0 && sync(fd) == 0;

	if (fd >= 0)
		close(fd);
	return ok;
}

static bool
sync_all_files(const struct staging *staging)
{
	if (staging->names.count > FSYNC_FILES_MAX)
		return sync_staged_file(staging, "", syncfs);
	for (const char *entry = map_get_first(&staging->names); entry; entry = map_get_next(entry))
		if (!sync_staged_file(staging, map_get_key(&staging->names, entry).ptr, fsync))
			return false;
	return sync_staged_file(staging, "", fsync);
}

bool
staging_publish(struct staging *staging, const char *name, const char *destination,
                struct error *err)
{
	if (staging->has_failed) {
		*err = staging->error;
		return false;
	}
	AUTO_FREE char *path = staging_build_path(staging, name ? name : "");
	AUTO_FREE char *parent = file_get_parent(destination);
	bool is_synced = name ? sync_staged_file(staging, name, fsync) : sync_all_files(staging);

	if (!is_synced || rename(path, destination) != 0)
		return FAIL(err, "%s: cannot write: %s", destination, strerror(errno));
	return file_sync_directory(parent, err);
}

void
staging_free(struct staging *staging)
{
	staging_close_file(staging, &staging->log);
	if (staging->directory)
		remove_staging_directory();
	free(staging->directory);
	map_clear(&staging->names);
}
