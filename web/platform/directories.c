/* The directory functions of glibc that wasi-libc lacks. */
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/os/file.h"
#include "web/platform/host.h"

/* A stack of the paths that are not yet visited. */
struct fts {
	char **items;
	size_t count, capacity;
	bool has_visited_root;
	struct stat status;
	FTSENT entry;
};

static bool
is_dot_entry(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

/* Returns one entry for each call. As on Linux, the offset of `fd` is the position in the list. */
ssize_t
getdents64(int fd, void *entries, size_t capacity)
{
	struct {
		__wasi_dirent_t header;
		char name[PATH_MAX];
	} next;
	struct dirent64 *entry = entries;
	size_t len;

	if (host_set_errno(__wasi_fd_readdir(fd, (uint8_t *)&next, sizeof(next),
	                                     (uint64_t)lseek(fd, 0, SEEK_CUR), &len)) != 0)
		return -1;
	if (len == 0)
		return 0;
	size_t name_len = next.header.d_namlen, entry_len = sizeof(*entry) + name_len + 1;

	if (name_len > sizeof(next.name) || entry_len > capacity)
		return host_set_errno(EINVAL);
	entry->d_reclen = (unsigned short)entry_len;
	memcpy(entry->d_name, next.name, name_len);
	entry->d_name[name_len] = '\0';
	return lseek(fd, (off_t)next.header.d_next, SEEK_SET) < 0 ? -1 : (ssize_t)entry_len;
}

/* No host can sync a file system, so this syncs the directory `fd` and each file in it. */
int
syncfs(int fd)
{
	struct dirent **entries;
	int count = scandirat(fd, ".", &entries, nullptr, alphasort), status = 0;

	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];

		if (status != 0 || is_dot_entry(entry))
			continue;
		[[gnu::cleanup(file_close)]] int file_fd = openat(fd, entry->d_name, O_RDONLY);

		status = file_fd < 0 ? -1 : fsync(file_fd);
	}
	free(entries);
	return status == 0 ? fsync(fd) : status;
}

FTS *
fts_open(char *const *paths, int, void *)
{
	FTS *tree = memory_calloc(sizeof(*tree));

	*LIST_APPEND(tree) = memory_copy_string(bytes_from_string(paths[0]));
	tree->entry = (FTSENT){FTS_F, &tree->status};
	return tree;
}

static void
push_children(FTS *tree, const char *path)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
		if (!is_dot_entry(entry))
			*LIST_APPEND(tree) = memory_printf("%s/%s", path, entry->d_name);
	closedir(directory);
}

FTSENT *
fts_read(FTS *tree)
{
	while (tree->count > 0) {
		AUTO_FREE char *path = tree->items[--tree->count];
		int flags = tree->has_visited_root ? AT_SYMLINK_NOFOLLOW : 0;

		tree->has_visited_root = true;
		if (fstatat(AT_FDCWD, path, &tree->status, flags) != 0)
			continue;
		if (S_ISREG(tree->status.st_mode))
			return &tree->entry;
		if (S_ISDIR(tree->status.st_mode))
			push_children(tree, path);
	}
	return nullptr;
}

int
fts_close(FTS *tree)
{
	while (tree->count > 0)
		free(tree->items[--tree->count]);
	free(tree->items);
	free(tree);
	return 0;
}
