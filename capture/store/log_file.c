#include "capture/store/log_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/os/file.h"

static bool
mark_modified(struct log_file *file)
{
	file->is_modified = true;
	errno = ESTALE;
	return false;
}

/* Compares st_mtim, because chmod and a backup's hard link also change st_ctim. */
static bool
is_unmodified(const struct log_file *file)
{
	struct stat actual;

	if (stat(file->path, &actual) != 0)
		return false;
	return file_is_same(&actual, &file->status) && actual.st_size == file->status.st_size &&
	       actual.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
	       actual.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

bool
log_file_append(struct log_file *file, struct bytes data, bool should_sync)
{
	off_t expected_size = file->status.st_size + (off_t)data.len;

	if (file->path && !is_unmodified(file))
		return mark_modified(file);
	if (!file_write_all(file->fd, data))
		return false;
	if (should_sync && fdatasync(file->fd) != 0)
		return false;
	if (fstat(file->fd, &file->status) != 0)
		return false;
	/* The file may have been truncated or deleted during the write or the sync. */
	if (file->status.st_size != expected_size || file->status.st_nlink == 0)
		return mark_modified(file);
	return true;
}

void
log_file_close(struct log_file *file)
{
	close(file->fd);
	free(file->path);
}
