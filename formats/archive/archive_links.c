#include "formats/archive/archive_links.h"

#include "formats/base/buffer.h"
#include "formats/base/digest.h"
#include "formats/source/file_type.h"

struct archive_link {
	struct bytes name, target;
	bool is_hard_link;
};

struct archive_links
archive_links_create(void)
{
	return (struct archive_links){.paths = MAP_OF(bool)};
}

/* Names can be 4 KiB long, so the map's keys are digests. */
static struct bytes
get_key(const struct digest *digest)
{
	return (struct bytes){digest->hex, DIGEST_HEX_LEN / 2};
}

static struct bytes
get_parent(struct bytes name)
{
	size_t base_len = file_name_get_base(name).len;

	return (struct bytes){name.ptr, name.len > base_len ? name.len - base_len - 1 : 0};
}

static void
add_path(struct archive_links *links, struct bytes name, bool is_directory)
{
	struct digest digest = digest_compute(name);
	bool is_new;
	bool *value = map_put(&links->paths, get_key(&digest), &is_new);

	/* If a name is both a file's and a directory's, the stricter rule for files applies. */
	*value = is_directory && (is_new || *value);
}

void
archive_links_add_member(struct archive_links *links, struct bytes name, bool is_directory)
{
	add_path(links, name, is_directory);
	add_path(links, get_parent(name), true);
}

void
archive_links_add_link(struct archive_links *links, struct bytes name, struct bytes target,
                       bool is_hard_link)
{
	*LIST_APPEND(links) =
	    (struct archive_link){arena_copy_bytes(&links->arena, name),
	                          arena_copy_bytes(&links->arena, target), is_hard_link};
}

static bool
is_target_read(const struct archive_links *links, const struct archive_link *link,
               struct buffer *resolved)
{
	resolved->len = 0;
	if (!link->is_hard_link)
		buffer_append(resolved, get_parent(link->name));
	bool is_inside = file_name_append_normalized(resolved, link->target);

	if (!link->is_hard_link && (!is_inside || bytes_starts_with(link->target, BYTES("/"))))
		return false;
	struct bytes target = buffer_get_bytes(resolved);
	struct digest digest = digest_compute(target);
	const bool *is_directory = map_find(&links->paths, get_key(&digest));

	return is_directory && (*is_directory || file_name_covers_link(target, link->name));
}

bool
archive_links_check_targets(const struct archive_links *links, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer resolved = {};

	for (size_t i = 0; i < links->count; i++) {
		const struct archive_link *link = &links->items[i];

		if (!is_target_read(links, link, &resolved))
			return FAIL(
			    err,
			    "member %.*s is a link to %.*s, which is not in the archive or has the "
			    "extension of another file type; archive the target itself (tar -h)",
			    BYTES_ARG(link->name), BYTES_ARG(link->target));
	}
	return true;
}

void
archive_links_free(struct archive_links *links)
{
	map_clear(&links->paths);
	free(links->items);
	arena_free(&links->arena);
}
