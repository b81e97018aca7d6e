/* Compares the logs under a directory with a ledger. */
#ifndef CAPTURE_CHECKPOINT_LOG_SCAN_H
#define CAPTURE_CHECKPOINT_LOG_SCAN_H

#include "capture/checkpoint/cache.h"

/* Initialize with {}. */
struct log_scan_result {
	struct buffer head_lines; /* one for each log that has a new, verified and synced entry */
	size_t log_count, new_head_count;
	size_t error_count;        /* logs and files with an error, which has been logged */
	struct cached_files files; /* for the next cache */
	size_t new_file_count;     /* the items of `files` that the cache lacks */
};

/*
 * Fills *result from the logs under `directory`. `named_heads` are the ledger's. Returns false if
 * `directory` cannot be listed or synced; an error in one log is only logged and counted.
 */
[[nodiscard]] bool log_scan_directory(const char *directory, const struct head_index *named_heads,
                                      const struct checkpoint_cache *cache,
                                      struct log_scan_result *result, struct error *err);
void log_scan_free_result(struct log_scan_result *result);

#endif
