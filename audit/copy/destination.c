#include "audit/copy/destination.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/os/file.h"
#include "verify/engine/sniff.h"

static bool
can_replace_file(const char *path, replaceable_fn *is_replaceable)
{
	AUTO_FREE char *text = memory_calloc(SNIFF_BYTES);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t bytes_read = fd < 0 ? -1 : read(fd, text, SNIFF_BYTES);
	struct bytes start = {text, bytes_read > 0 ? (size_t)bytes_read : 0};
	bool can_replace =
	    bytes_read > 0 && !sniff_starts_as_evidence(start) && is_replaceable(path, start);

	if (fd >= 0)
		close(fd);
	return can_replace;
}

/* Reports an unwritable parent directory of `path` before a long run starts. */
static bool
check_parent(const char *path, struct error *err)
{
	AUTO_FREE char *parent = file_get_parent(path);

	return access(parent, W_OK) == 0 ||
	       FAIL(err, "%s: cannot write: %s", path, strerror(errno));
}

bool
destination_check_file(const char *path, const struct verify_options *inputs,
                       replaceable_fn *is_replaceable, struct error *err)
{
	struct stat file;

	if (strcmp(path, "-") == 0)
		return true;
	if (stat(path, &file) != 0)
		return check_parent(path, err);
	if (S_ISDIR(file.st_mode))
		return FAIL(err, "%s: is a directory; expected a file", path);
	if (!S_ISREG(file.st_mode))
		return true;
	if (verify_options_is_input_file(inputs, &file))
		return FAIL(err, "%s: is an input, and would be overwritten", path);
	return file.st_size == 0 || (is_replaceable && can_replace_file(path, is_replaceable)) ||
	       FAIL(err, "%s: exists, and would be overwritten; remove it or choose another name",
	            path);
}

bool
destination_check_outside_inputs(const char *path, const struct verify_options *inputs,
                                 struct error *err)
{
	AUTO_FREE char *parent = file_get_parent(path);
	AUTO_FREE char *real_path = realpath(path, nullptr);
	struct stat directory;

	if (!real_path)
		real_path = realpath(parent, nullptr);
	if (!real_path)
		return FAIL(err, "%s: cannot write: %s", path, strerror(errno));
	for (size_t len = strlen(real_path); len > 0; len--) {
		if (real_path[len] != '\0' && real_path[len] != '/' && len > 1)
			continue;
		real_path[len] = '\0';
		if (stat(real_path, &directory) == 0 &&
		    verify_options_is_input_file(inputs, &directory))
			return FAIL(err, "%s: is inside the input %s, which must not be modified",
			            path, real_path);
	}
	return true;
}

/* Returns true if rename() cannot replace `path`: a symbolic link, "." or a mount point. */
static bool
is_link_dot_or_mount(const char *path)
{
	AUTO_FREE char *parent = file_get_parent(path);
	AUTO_FREE char *name = memory_copy_string(bytes_from_string(path));
	struct stat path_status, parent_status;

	for (size_t len = strlen(name); len > 1 && name[len - 1] == '/';)
		name[--len] = '\0';
	return lstat(name, &path_status) == 0 && stat(parent, &parent_status) == 0 &&
	       (S_ISLNK(path_status.st_mode) || file_is_same(&path_status, &parent_status) ||
	        path_status.st_dev != parent_status.st_dev);
}

bool
destination_check_directory(const char *path, struct error *err)
{
	DIR *directory = opendir(path);
	size_t count = 0;

	if (!directory)
		return errno == ENOENT ||
		       FAIL(err, "%s: cannot open the output directory: %s", path, strerror(errno));
	while (count <= 2 && readdir(directory))
		count++;
	closedir(directory);
	if (count > 2)
		return FAIL(err, "%s: directory is not empty; specify a new directory", path);
	return !is_link_dot_or_mount(path) ||
	       FAIL(err,
	            "%s: cannot replace a symbolic link, mount point or current directory; specify "
	            "a new subdirectory",
	            path);
}

bool
destination_write(const char *path, struct bytes data, mode_t mode_mask, struct error *err)
{
	struct stat old;
	bool is_stdout = strcmp(path, "-") == 0, exists = !is_stdout && stat(path, &old) == 0;

	if (!is_stdout && (!exists || S_ISREG(old.st_mode)))
		return file_replace(path, data, exists ? old.st_mode & mode_mask : 0600, err);
	int fd = is_stdout ? STDOUT_FILENO : open(path, O_WRONLY | O_CLOEXEC);
	bool ok = (fd >= 0 && file_write_all(fd, data)) ||
	          FAIL(err, "%s: cannot write: %s", is_stdout ? "standard output" : path,
	               strerror(errno));

	if (fd > STDERR_FILENO)
		close(fd);
	return ok;
}
