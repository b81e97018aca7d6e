/*
 * A directory traversal in byte order of the names. It follows symbolic links, and enters each
 * directory once.
 */
#ifndef FORMATS_ARCHIVE_DIRECTORY_H
#define FORMATS_ARCHIVE_DIRECTORY_H

#include <sys/stat.h>

#include "formats/base/buffer.h"
#include "formats/base/error.h"
#include "formats/base/map.h"

enum directory_entry_type {
	DIRECTORY_FILE,
	DIRECTORY_LINK, /* its target is read under another name */
	DIRECTORY_EMPTY,
	DIRECTORY_SPECIAL,
	DIRECTORY_UNREADABLE, /* the traversal can continue */
	DIRECTORY_END,
};

/* Initialize with {}. */
struct directory_iterator {
	struct directory_frame *items;
	size_t count, capacity;
	char *real_root;    /* resolved at the first link */
	struct map visited; /* directories, by device and inode */
};

/*
 * Starts a traversal. Takes ownership of `fd`, a directory whose path is the first `path_len` bytes
 * of the `path` that is passed to directory_iterator_next().
 */
[[nodiscard]] bool directory_iterator_open(struct directory_iterator *iterator, int fd,
                                           size_t path_len, struct error *err);
/*
 * Sets `path` to the next entry. With DIRECTORY_FILE, the caller owns *fd, and *status describes
 * it.
 */
enum directory_entry_type directory_iterator_next(struct directory_iterator *iterator,
                                                  struct buffer *path, int *fd, struct stat *status,
                                                  struct error *err);
void directory_iterator_free(struct directory_iterator *iterator);

#endif
