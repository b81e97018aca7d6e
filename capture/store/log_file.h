/* Appends to a log's file, and detects any change to it that another process makes. */
#ifndef CAPTURE_STORE_LOG_FILE_H
#define CAPTURE_STORE_LOG_FILE_H

#include <sys/stat.h>

#include "formats/base/bytes.h"

struct log_file {
	int fd;             /* owned; opened empty, with O_APPEND */
	char *path;         /* owned; nullptr until the file has its final name */
	struct stat status; /* after the last write */
	bool is_modified;   /* by another process */
};

/*
 * Appends `data`, and syncs it if `should_sync`. On failure errno has the cause. It fails, and sets
 * file->is_modified, if file->path no longer names the file as the last append left it.
 */
[[nodiscard]] bool log_file_append(struct log_file *file, struct bytes data, bool should_sync);
void log_file_close(struct log_file *file);

#endif
