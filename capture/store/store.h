/* A directory of numbered, chained logs, to which several processes may add concurrently. */
#ifndef CAPTURE_STORE_STORE_H
#define CAPTURE_STORE_STORE_H

#include "capture/store/log.h"

/*
 * Starts the next log in the directory `store`, which is created if necessary. On success the
 * `open` entry is durable under the log's final name, and the file is locked until
 * store_log_free(). `labels` is canonical JSON, or absent. `modified_heads` go into `open.heads`
 * instead of the last entries in those logs' files.
 */
[[nodiscard]] bool store_start_log(const char *store, const struct signing_key *key,
                                   struct bytes labels, const struct heads *modified_heads,
                                   struct store_log *log, struct error *err);

/* Returns true if `path` resolves to the directory `store` or to a path below it. */
bool store_contains_path(const char *store, const char *path);

#endif
