#include "formats/archive/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/source/file_type.h"

struct directory_frame {
	int fd;
	size_t path_len;
	struct dirent **entries;
	int count, next_index;
};

static int
is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int
compare_entry_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static bool
push_directory(struct directory_iterator *iterator, int fd, size_t path_len, struct error *err)
{
	struct directory_frame frame = {.fd = fd, .path_len = path_len};

	frame.count = scandirat(fd, ".", &frame.entries, is_child, compare_entry_names);
	if (frame.count < 0) {
		error_set(err, "cannot list the directory: %s", strerror(errno));
		close(fd);
		return false;
	}
	*LIST_APPEND(iterator) = frame;
	return true;
}

bool
directory_iterator_open(struct directory_iterator *iterator, int fd, size_t path_len,
                        struct error *err)
{
	directory_iterator_free(iterator);
	iterator->visited = MAP_OF(char);
	return push_directory(iterator, fd, path_len, err);
}

static void
pop_directory(struct directory_iterator *iterator)
{
	struct directory_frame *frame = &iterator->items[--iterator->count];

	for (int i = 0; i < frame->count; i++)
		free(frame->entries[i]);
	free(frame->entries);
	close(frame->fd);
}

/* Returns true if `path` is `directory` or is below it. Both paths must be canonical. */
static bool
is_within(const char *path, const char *directory)
{
	size_t len = strlen(directory);

	return strncmp(path, directory, len) == 0 &&
	       (len == 1 || path[len] == '\0' || path[len] == '/');
}

static bool
resolve_root(struct directory_iterator *iterator, const char *path)
{
	if (!iterator->real_root) {
		AUTO_FREE char *root =
		    memory_copy_string((struct bytes){path, iterator->items[0].path_len});

		iterator->real_root = realpath(root, nullptr);
	}
	return iterator->real_root != nullptr;
}

/* Reading a file of these file systems can block, or have side effects. */
static bool
is_kernel_interface(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 &&
	       (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC ||
	        status.f_type == DEBUGFS_MAGIC || status.f_type == TRACEFS_MAGIC);
}

/* Returns DIRECTORY_FILE if the symbolic link `path` leads to a file or directory to open. */
static enum directory_entry_type
check_link(struct directory_iterator *iterator, const char *path, struct error *err)
{
	AUTO_FREE char *target = resolve_root(iterator, path) ? realpath(path, nullptr) : nullptr;
	struct stat status;

	if (!target || stat(target, &status) != 0) {
		error_set(err, "cannot follow the symbolic link: %s", strerror(errno));
		return DIRECTORY_UNREADABLE;
	}
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return DIRECTORY_SPECIAL;
	if (is_within(target, iterator->real_root)) {
		bool is_covered =
		    S_ISDIR(status.st_mode) ||
		    file_name_covers_link(bytes_from_string(target), bytes_from_string(path));

		return is_covered ? DIRECTORY_LINK : DIRECTORY_FILE;
	}
	/* Following ".." or "/" would make unrelated files, or the whole file system, the input. */
	if (is_within(iterator->real_root, target) || is_kernel_interface(target)) {
		error_set(
		    err,
		    "the symbolic link resolves to %s, which is a parent of the input or a kernel "
		    "interface, and is not followed",
		    target);
		return DIRECTORY_UNREADABLE;
	}
	return DIRECTORY_FILE;
}

/* Checks the file type first, because opening a device or a FIFO can block or have side effects. */
static enum directory_entry_type
open_child(struct directory_iterator *iterator, const struct dirent *child, const char *path,
           int *fd, struct stat *status, struct error *err)
{
	int parent_fd = iterator->items[iterator->count - 1].fd;
	int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	unsigned type = child->d_type;

	if (type == DT_UNKNOWN &&
	    fstatat(parent_fd, child->d_name, status, AT_SYMLINK_NOFOLLOW) == 0)
		type = IFTODT(status->st_mode);
	if (type == DT_LNK) {
		enum directory_entry_type entry_type = check_link(iterator, path, err);

		if (entry_type != DIRECTORY_FILE)
			return entry_type;
	} else if (type != DT_REG && type != DT_DIR && type != DT_UNKNOWN) {
		return DIRECTORY_SPECIAL;
	}
	*fd = openat(parent_fd, child->d_name, type == DT_LNK ? flags : flags | O_NOFOLLOW);
	if (*fd >= 0 && fstat(*fd, status) == 0)
		return DIRECTORY_FILE;
	error_set(err, "cannot open: %s", strerror(errno));
	if (*fd >= 0)
		close(*fd);
	return DIRECTORY_UNREADABLE;
}

/* Returns false if the traversal has already entered the directory that `status` describes. */
static bool
mark_visited(struct directory_iterator *iterator, const struct stat *status)
{
	uint64_t key[] = {status->st_dev, status->st_ino};
	bool is_new;

	map_put(&iterator->visited, (struct bytes){(const char *)key, sizeof(key)}, &is_new);
	return is_new;
}

enum directory_entry_type
directory_iterator_next(struct directory_iterator *iterator, struct buffer *path, int *fd,
                        struct stat *status, struct error *err)
{
	while (iterator->count > 0) {
		struct directory_frame *frame = &iterator->items[iterator->count - 1];

		if (frame->next_index == frame->count) {
			pop_directory(iterator);
			continue;
		}
		const struct dirent *child = frame->entries[frame->next_index++];

		path->len = frame->path_len;
		if (path->ptr[path->len - 1] != '/')
			buffer_append_char(path, '/');
		buffer_append_string(path, child->d_name);
		enum directory_entry_type entry_type =
		    open_child(iterator, child, buffer_get_string(path), fd, status, err);

		if (entry_type != DIRECTORY_FILE || !S_ISDIR(status->st_mode))
			return entry_type;
		if (!mark_visited(iterator, status)) {
			close(*fd);
			return DIRECTORY_LINK;
		}
		if (!push_directory(iterator, *fd, path->len, err))
			return DIRECTORY_UNREADABLE;
		if (iterator->items[iterator->count - 1].count == 0)
			return DIRECTORY_EMPTY;
	}
	return DIRECTORY_END;
}

void
directory_iterator_free(struct directory_iterator *iterator)
{
	while (iterator->count > 0)
		pop_directory(iterator);
	free(iterator->items);
	free(iterator->real_root);
	map_clear(&iterator->visited);
	*iterator = (struct directory_iterator){};
}
