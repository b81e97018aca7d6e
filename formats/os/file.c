#include "formats/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/memory.h"

constexpr size_t READ_CHUNK_BYTES = 16 * KIB;
/* Large enough that the cost of sync_file_range() is negligible relative to the writes. */
constexpr size_t WRITE_BEHIND_BYTES = 8 * MIB;

void
file_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static bool
read_to_end(int fd, const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
	size_t start = out->len;

	for (;;) {
		ssize_t bytes_read =
		    read(fd, buffer_reserve(out, READ_CHUNK_BYTES), READ_CHUNK_BYTES);

		if (bytes_read == 0)
			return true;
		if (bytes_read < 0 && errno != EINTR)
			return FAIL(err, "%s: %s", path, strerror(errno));
		out->len += bytes_read > 0 ? (size_t)bytes_read : 0;
		if (out->len - start > max_bytes)
			return FAIL(err, "%s: file size exceeds the limit of %zu KiB", path,
			            max_bytes / KIB);
	}
}

bool
file_read(const char *path, size_t max_bytes, struct buffer *out, struct error *err)
{
	[[gnu::cleanup(file_close)]] int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return FAIL(err, "%s: %s", path, strerror(errno));
	return read_to_end(fd, path, max_bytes, out, err);
}

bool
file_write_all(int fd, struct bytes data)
{
	while (data.len > 0) {
		ssize_t bytes_written = write(fd, data.ptr, data.len);

		if (bytes_written < 0 && errno != EINTR)
			return false;
		data = bytes_skip(data, bytes_written > 0 ? (size_t)bytes_written : 0);
	}
	return true;
}

void
file_write_behind(int fd, size_t *unsynced_bytes, size_t len)
{
	*unsynced_bytes += len;
	if (*unsynced_bytes < WRITE_BEHIND_BYTES)
		return;
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	*unsynced_bytes = 0;
}

/* Gives `fd` the owner of `path`, so that a file that root replaces still belongs to its user. */
static bool
preserve_owner(int fd, const char *path)
{
	struct stat status;

	return stat(path, &status) != 0 || fchown(fd, status.st_uid, status.st_gid) == 0 ||
	       errno == EPERM;
}

bool
file_replace(const char *path, struct bytes data, mode_t mode, struct error *err)
{
	AUTO_FREE char *real_path = realpath(path, nullptr);
	const char *target = real_path ? real_path : path;
	AUTO_FREE char *temp_path = memory_printf("%s.XXXXXX.tmp", target);
	AUTO_FREE char *directory = file_get_parent(target);
	int fd = mkostemps(temp_path, sizeof(".tmp") - 1, O_CLOEXEC);

	if (fd < 0)
		return FAIL(err, "%s: cannot write: %s", path, strerror(errno));
	bool ok = preserve_owner(fd, target) && fchmod(fd, mode) == 0 && file_write_all(fd, data) &&
	          fsync(fd) == 0 && rename(temp_path, target) == 0;

	if (!ok) {
		error_set(err, "%s: cannot write: %s", path, strerror(errno));
		unlink(temp_path);
	}
	close(fd);
	return ok && file_sync_directory(directory, err);
}

bool
file_create_directory(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) || FAIL(err, "%s: not a directory", path);
	if (errno != ENOENT || path[0] == '\0')
		return FAIL(err, "%s: %s", path, strerror(errno));
	AUTO_FREE char *parent = file_get_parent(path);

	if (strcmp(parent, path) != 0 && !file_create_directory(parent, err))
		return false;
	if (mkdir(path, 0700) != 0 && errno != EEXIST)
		return FAIL(err, "%s: cannot create the directory: %s", path, strerror(errno));
	return file_sync_directory(parent, err);
}

bool
file_sync_directory(const char *path, struct error *err)
{
	[[gnu::cleanup(file_close)]] int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || fsync(fd) != 0)
		return FAIL(err, "%s: cannot sync the directory: %s", path, strerror(errno));
	return true;
}

char *
file_get_parent(const char *path)
{
	AUTO_FREE char *path_copy = memory_copy_string(bytes_from_string(path));

	return memory_copy_string(bytes_from_string(dirname(path_copy)));
}
