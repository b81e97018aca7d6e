/* File I/O utilities. Every error message includes the path. */
#ifndef FORMATS_OS_FILE_H
#define FORMATS_OS_FILE_H

#include <sys/stat.h>
#include <sys/types.h>

#include "formats/base/buffer.h"
#include "formats/base/error.h"

/* Appends the file or pipe `path` to `out`. Fails if it is longer than `max_bytes`. */
[[nodiscard]] bool file_read(const char *path, size_t max_bytes, struct buffer *out,
                             struct error *err);
/* Writes `data` to `fd`, retrying after short writes and EINTR. Sets errno on failure. */
[[nodiscard]] bool file_write_all(int fd, struct bytes data);
/*
 * Adds `len`, the length of a write to `fd`, to *unsynced_bytes (initially 0), and periodically
 * starts asynchronous writeback, which shortens the final fsync().
 */
void file_write_behind(int fd, size_t *unsynced_bytes, size_t len);
/* Replaces the file `path` with `data`, atomically and durably. Follows a symlink at `path`. */
[[nodiscard]] bool file_replace(const char *path, struct bytes data, mode_t mode,
                                struct error *err);
/* Creates the directory `path` and its missing parents, with mode 0700. */
[[nodiscard]] bool file_create_directory(const char *path, struct error *err);
/* Calls fsync() on the directory `path`, which makes its entries durable. */
[[nodiscard]] bool file_sync_directory(const char *path, struct error *err);
/* Returns the parent directory of `path`, which the caller frees. */
char *file_get_parent(const char *path);

/* Closes *fd unless it is negative. For use with [[gnu::cleanup(file_close)]]. */
void file_close(const int *fd);

static inline bool
file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
