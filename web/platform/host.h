/*
 * The imports that web/runtime/host.js provides in addition to WASI. Each returns 0 or an errno
 * value. A function that returns text writes at most `capacity` bytes to `out`, including the NUL.
 */
#ifndef WEB_PLATFORM_HOST_H
#define WEB_PLATFORM_HOST_H

#include <errno.h>

#include "formats/base/bytes.h"

#define HOST_IMPORT(name) [[clang::import_module("ardyn"), clang::import_name(#name)]]

/* The descriptor against which the host resolves relative paths. */
constexpr int HOST_WORKING_DIRECTORY_FD = 3;

struct host_file_status {
	uint64_t device, inode, size;
	uint32_t mode, owner, group;
};

/* Describes `path`, relative to the directory `fd`. If `path` is nullptr, describes `fd`. */
HOST_IMPORT(get_status)
int host_get_status(int fd, const char *path, bool follows_link, struct host_file_status *out);
HOST_IMPORT(check_access) int host_check_access(const char *path, int mode);
HOST_IMPORT(get_file_system_type) int host_get_file_system_type(const char *path, uint32_t *out);
/* The result is absolute, and is separated by "/" on every system. */
HOST_IMPORT(resolve_path) int host_resolve_path(const char *path, char *out, size_t capacity);
/* Replaces each of the host's directory separators in `path` with "/". */
HOST_IMPORT(normalize_separators) int host_normalize_separators(char *path);
HOST_IMPORT(get_parent) int host_get_parent(const char *path, char *out, size_t capacity);
HOST_IMPORT(set_mode) int host_set_mode(int fd, uint32_t mode);
HOST_IMPORT(set_owner) int host_set_owner(int fd, uint32_t owner, uint32_t group);
HOST_IMPORT(get_user_id) int host_get_user_id(uint32_t *out);
/* Waits for an exclusive lock on the directory `fd`. Closing `fd` releases it. */
HOST_IMPORT(lock_directory) int host_lock_directory(int fd);
/* Creates a directory that the host removes if a signal or a trap ends the program. */
HOST_IMPORT(create_temporary_directory) int host_create_temporary_directory(const char *path);
/* `zone` is an IANA name, or nullptr for the local zone. Fails if the host does not know it. */
HOST_IMPORT(get_utc_offset)
int host_get_utc_offset(const char *zone, int64_t unix_seconds, int32_t *offset_seconds);
/* Writes 64 hex digits to `hex`. Fails in a browser, whose SHA-256 is asynchronous. */
HOST_IMPORT(compute_sha256)
int host_compute_sha256(const struct bytes *parts, size_t count, char *hex);

/* Converts the result of an import to the convention of libc: 0, or -1 with errno set. */
static inline int
host_set_errno(int error)
{
	if (error == 0)
		return 0;
	errno = error;
	return -1;
}

#endif
