/*
 * The links among an archive's members. A link is never followed, so it is acceptable only if its
 * target is another member, which is read under its own name. Private to this directory.
 */
#ifndef FORMATS_ARCHIVE_ARCHIVE_LINKS_H
#define FORMATS_ARCHIVE_ARCHIVE_LINKS_H

#include "formats/base/arena.h"
#include "formats/base/error.h"
#include "formats/base/map.h"

/* Initialize with archive_links_create(). All member names are normalized. */
struct archive_links {
	struct map paths; /* a digest of each file's and each directory's name */
	struct archive_link *items;
	size_t count, capacity;
	struct arena arena;
};

struct archive_links archive_links_create(void);
/* Records that the archive has the member `name`, and therefore its parent directory. */
void archive_links_add_member(struct archive_links *links, struct bytes name, bool is_directory);
/*
 * Records the link `name`. `target` is relative to the link's directory, or to the archive's root
 * if `is_hard_link`.
 */
void archive_links_add_link(struct archive_links *links, struct bytes name, struct bytes target,
                            bool is_hard_link);
/* Call after the last member. Fails, naming the first such link, if a target was not read. */
[[nodiscard]] bool archive_links_check_targets(const struct archive_links *links,
                                               struct error *err);
void archive_links_free(struct archive_links *links);

#endif
