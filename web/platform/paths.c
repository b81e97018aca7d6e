/* The functions that interpret a path. Only the host knows its syntax: it may be a Windows path. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/archive/file_source.h"
#include "web/platform/host.h"

constexpr size_t RANDOM_NAME_LEN = 6;

/* Overrides the search of wasi-libc for a preopened directory, so that `path` stays unchanged. */
int find_relative_path(const char *path, const char **prefix, const char **relative_path,
                       size_t) __asm__("__wasilibc_find_relpath");

int
find_relative_path(const char *path, const char **prefix, const char **relative_path, size_t)
{
	*prefix = "";
	*relative_path = path;
	return HOST_WORKING_DIRECTORY_FD;
}

struct source *open_files(const struct source_options *) __asm__("__wrap_source_open_files");
struct source *open_normalized(const struct source_options *) __asm__("__real_source_open_files");

/* The engine splits the names of its inputs at "/", and reports them. */
struct source *
open_files(const struct source_options *options)
{
	for (size_t i = 0; i < options->path_count; i++)
		if (strchr(options->paths[i], '\\'))
			host_normalize_separators(options->paths[i]);
	return open_normalized(options);
}

char *
realpath(const char *restrict path, char *restrict resolved)
{
	char result[PATH_MAX];

	if (host_set_errno(host_resolve_path(path, result, sizeof(result))) != 0)
		return nullptr;
	return resolved ? memcpy(resolved, result, strlen(result) + 1) : strdup(result);
}

char *
getcwd(char *buffer, size_t capacity)
{
	if (!buffer)
		return realpath(".", nullptr);
	return host_set_errno(host_resolve_path(".", buffer, capacity)) == 0 ? buffer : nullptr;
}

char *
dirname(char *path)
{
	static char *parent;
	size_t capacity = strlen(path) + sizeof(".");

	free(parent);
	parent = malloc(capacity);
	if (!parent || host_get_parent(path, parent, capacity) != 0)
		abort();
	return parent;
}

/* Replaces the RANDOM_NAME_LEN characters that precede the last `suffix_len` of `path`. */
static void
randomize_name(char *path, size_t suffix_len)
{
	/* One letter case, because the file system may not distinguish cases. */
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz0123456789";
	char *name = path + strlen(path) - suffix_len - RANDOM_NAME_LEN;

	for (size_t i = 0; i < RANDOM_NAME_LEN; i++)
		name[i] = alphabet[arc4random_uniform(sizeof(alphabet) - 1)];
}

char *
mkdtemp(char *path_template)
{
	int error;

	do {
		randomize_name(path_template, 0);
		error = host_create_temporary_directory(path_template);
	} while (error == EEXIST);
	return host_set_errno(error) == 0 ? path_template : nullptr;
}

int
mkostemps(char *path_template, int suffix_len, int flags)
{
	int fd;

	do {
		randomize_name(path_template, (size_t)suffix_len);
		fd = open(path_template, O_RDWR | O_CREAT | O_EXCL | flags, 0600);
	} while (fd < 0 && errno == EEXIST);
	return fd;
}
