/*
 * The file is a struct cache_header, the heads and the files, in this machine's layout. It is
 * written in place and never synced, because the checksum exposes an incomplete write.
 */
#include "capture/checkpoint/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "formats/base/program.h"
#include "formats/os/file.h"

/* A release may change the layout of the structs, so it reads only its own cache. */
#define CACHE_MAGIC "ardyn-checkpoint-cache/1 " PROGRAM_VERSION "\n"
/* LEDGER_HEADS_MAX logs, each with a file, need less. */
constexpr size_t CACHE_MAX_BYTES = 4095 * MIB;
/* A rewrite is due when the uncached lines and files reach 1/64 of the cached items. */
constexpr size_t REWRITE_RATIO = 64;

struct cache_header {
	char magic[64];
	struct digest ledger_stamp; /* the only member that every run updates */
	struct digest checksum;     /* of all later bytes */
	uint64_t header_bytes, head_count, file_count;
	struct ledger_position position;
};

constexpr size_t CHECKSUMMED_OFFSET = offsetof(struct cache_header, header_bytes);

struct file_version
file_version_from_status(const struct stat *status)
{
	return (struct file_version){status->st_ino,         status->st_size,
	                             status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
	                             status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
}

/* Asserts that the cache with `checksum` describes a prefix of this version of `ledger`. */
static struct digest
compute_ledger_stamp(const struct digest *checksum, const struct ledger_file *ledger)
{
	struct file_version version = file_version_from_status(&ledger->file.status);
	struct hasher hasher;

	hasher_init(&hasher);
	hasher_update(&hasher, digest_get_hex(checksum));
	hasher_update(&hasher, (struct bytes){(const char *)&version, sizeof(version)});
	return hasher_finish(&hasher);
}

static struct digest
compute_checksum(const struct buffer *content)
{
	return digest_compute(bytes_skip(buffer_get_bytes(content), CHECKSUMMED_OFFSET));
}

static bool
is_intact(const struct buffer *content)
{
	const struct cache_header *header = (const void *)content->ptr;

	if (content->len < sizeof(*header))
		return false;
	if (memcmp(header->magic, CACHE_MAGIC, sizeof(CACHE_MAGIC)) != 0)
		return false;
	if (header->header_bytes != sizeof(*header))
		return false;
	if (header->head_count > content->len || header->file_count > content->len)
		return false;
	if (content->len != sizeof(*header) + header->head_count * sizeof(struct head) +
	                        header->file_count * sizeof(struct cached_file))
		return false;
	struct digest checksum = compute_checksum(content);

	return bytes_equal(digest_get_hex(&checksum), digest_get_hex(&header->checksum));
}

void
checkpoint_cache_load(struct checkpoint_cache *cache, const char *path, struct ledger_file *ledger)
{
	struct stat status;
	struct error ignored;

	cache->path = path;
	if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return;
	if (!file_read(path, CACHE_MAX_BYTES, &cache->content, &ignored))
		return;
	if (!is_intact(&cache->content))
		return;
	const struct cache_header *header = (const void *)cache->content.ptr;
	const struct head *heads = (const void *)(header + 1);
	struct digest stamp = compute_ledger_stamp(&header->checksum, ledger);

	cache->checksum = header->checksum;
	cache->files = (const void *)(heads + header->head_count);
	cache->file_count = header->file_count;
	cache->matches_ledger =
	    bytes_equal(digest_get_hex(&stamp), digest_get_hex(&header->ledger_stamp));
	if (cache->matches_ledger) {
		ledger->resumed = header->position;
		ledger->heads.cached = heads;
		ledger->heads.cached_count = header->head_count;
	}
}

static int
compare_versions(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_version));
}

static int
compare_files(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct cached_file));
}

const struct cached_file *
checkpoint_cache_find_file(const struct checkpoint_cache *cache, const struct file_version *version,
                           size_t *count)
{
	*count = 0;
	if (cache->file_count == 0)
		return nullptr;
	const struct cached_file *first =
	    bsearch(version, cache->files, cache->file_count, sizeof(*first), compare_versions);

	if (!first)
		return nullptr;
	while (first > cache->files && compare_versions(first - 1, version) == 0)
		first--;
	while (first + *count < cache->files + cache->file_count &&
	       compare_versions(first + *count, version) == 0)
		++*count;
	return first;
}

/* Omits duplicates, which hard links cause. Returns the number of items appended. */
static size_t
write_files(struct buffer *out, struct cached_files *files)
{
	size_t count = 0;

	if (files->count > 0)
		qsort(files->items, files->count, sizeof(*files->items), compare_files);
	for (size_t i = 0; i < files->count; i++) {
		const struct cached_file *file = &files->items[i];

		if (i > 0 && compare_files(file - 1, file) == 0)
			continue;
		buffer_append(out, (struct bytes){(const char *)file, sizeof(*file)});
		count++;
	}
	return count;
}

static bool
rewrite_cache(const char *path, const struct ledger_file *ledger, struct cached_files *files)
{
	[[gnu::cleanup(buffer_free)]] struct buffer content = {};

	memset(buffer_reserve(&content, sizeof(struct cache_header)), 0,
	       sizeof(struct cache_header));
	content.len = sizeof(struct cache_header);
	size_t head_count = head_index_write(&ledger->heads, &content);
	size_t file_count = write_files(&content, files);
	struct cache_header *header = (void *)content.ptr;

	memcpy(header->magic, CACHE_MAGIC, sizeof(CACHE_MAGIC));
	header->header_bytes = sizeof(*header);
	header->head_count = head_count;
	header->file_count = file_count;
	header->position = ledger->end;
	header->checksum = compute_checksum(&content);
	header->ledger_stamp = compute_ledger_stamp(&header->checksum, ledger);

	/* A new file also replaces one that belongs to another user, or a link. */
	unlink(path);
	[[gnu::cleanup(file_close)]] int fd =
	    open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return fd >= 0 && file_write_all(fd, buffer_get_bytes(&content));
}

static bool
update_ledger_stamp(const struct checkpoint_cache *cache, const struct ledger_file *ledger)
{
	struct digest stamp = compute_ledger_stamp(&cache->checksum, ledger);
	[[gnu::cleanup(file_close)]] int fd = open(cache->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && pwrite(fd, &stamp, sizeof(stamp),
	                         offsetof(struct cache_header, ledger_stamp)) == sizeof(stamp);
}

bool
checkpoint_cache_save(const struct checkpoint_cache *cache, const struct ledger_file *ledger,
                      struct cached_files *files, size_t new_file_count, struct error *err)
{
	uint64_t new_line_count = ledger->end.reader.line_count - ledger->resumed.reader.line_count;
	bool is_rewrite_due = (new_line_count + new_file_count) * REWRITE_RATIO >
	                      ledger->heads.cached_count + cache->file_count;

	if (cache->matches_ledger && !is_rewrite_due && update_ledger_stamp(cache, ledger))
		return true;
	if (rewrite_cache(cache->path, ledger, files))
		return true;
	error_set(err, "%s: cannot write: %s", cache->path, strerror(errno));
	unlink(cache->path);
	return false;
}

void
checkpoint_cache_free(struct checkpoint_cache *cache)
{
	buffer_free(&cache->content);
}
