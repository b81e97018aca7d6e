/*
 * A file that saves a checkpoint run from reading the whole ledger and every log. It is used only
 * under the ledger's lock. A missing, corrupt or stale cache changes nothing but the run time.
 */
#ifndef CAPTURE_CHECKPOINT_CACHE_H
#define CAPTURE_CHECKPOINT_CACHE_H

#include "capture/checkpoint/ledger_file.h"

/* Identifies one version of a file. The device number is omitted, because a reboot can change it.
 */
struct file_version {
	uint64_t inode;
	int64_t size, mtime_s, mtime_ns, ctime_s, ctime_ns;
};

/* The last entry of one log in a file. If the file has no entry, `head` is zeroed. */
struct cached_file {
	struct file_version version;
	struct head head;
};

struct cached_files {
	struct cached_file *items;
	size_t count, capacity;
};

/* Initialize with {}. */
struct checkpoint_cache {
	const char *path; /* borrowed */
	struct buffer content;
	struct digest checksum;
	const struct cached_file *files; /* in `content`, sorted by version */
	size_t file_count;
	bool matches_ledger;
};

struct file_version file_version_from_status(const struct stat *status);

/*
 * Loads `path` if it is intact. If `ledger` is as the last writer left it, also sets
 * ledger->resumed and ledger->heads, which then borrows from `cache`.
 */
void checkpoint_cache_load(struct checkpoint_cache *cache, const char *path,
                           struct ledger_file *ledger);
/* Returns the borrowed items that have `version`, and sets *count, which may be 0. */
const struct cached_file *checkpoint_cache_find_file(const struct checkpoint_cache *cache,
                                                     const struct file_version *version,
                                                     size_t *count);
/*
 * Updates the file for `ledger` and `files`, which it sorts. `new_file_count` is the number of
 * `files` that `cache` lacks. The file is rewritten only once enough is new to justify the cost.
 */
[[nodiscard]] bool checkpoint_cache_save(const struct checkpoint_cache *cache,
                                         const struct ledger_file *ledger,
                                         struct cached_files *files, size_t new_file_count,
                                         struct error *err);
void checkpoint_cache_free(struct checkpoint_cache *cache);

#endif
