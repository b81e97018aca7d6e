/* The uncommitted changes of a sync. Private to this directory. */
#ifndef CAPTURE_CATALOGUE_CHANGESET_H
#define CAPTURE_CATALOGUE_CHANGESET_H

#include "capture/catalogue/database.h"
#include "capture/catalogue/sync.h"
#include "formats/base/map.h"

/* About 400,000 typical entries. Bounds memory if a registry's listing never ends. */
constexpr size_t CHANGESET_MAX_BYTES = 256 * MIB;

struct entry_change {
	char *entry_json; /* a tenth of the size of a json_t; nullptr to delete the entry */
	char *version;
	bool is_package;
	/* The stored version is deleted or superseded, and no replacement was received. */
	bool needs_recheck;
};

struct changeset {
	struct catalogue *catalogue;
	struct map changes_by_name; /* of struct entry_change */
	size_t size_bytes;
	struct sync_counts counts;
};

struct changeset changeset_init(struct catalogue *catalogue);
void changeset_free(struct changeset *changeset);

/* Adds the rows of the registry response `page`, and sets *next_cursor to its nextCursor. */
[[nodiscard]] bool changeset_add_page(struct changeset *changeset, struct span page,
                                      struct span *next_cursor, struct error *err);
/*
 * Resolves a `change` that needs a recheck with `row`, the server's latest version, or NO_SPAN if
 * it has none. Returns false if `row` is malformed or has another name.
 */
[[nodiscard]] bool changeset_apply_recheck(struct changeset *changeset, struct entry_change *change,
                                           struct span row);

struct sync_checkpoint {
	const char *registry;
	int64_t since_us;
};

/*
 * Writes `changeset` in one transaction. With `is_full_listing`, deletes the unedited entries that
 * are not in it. If `checkpoint` is nullptr, the next sync is a full one.
 */
[[nodiscard]] bool changeset_commit(struct changeset *changeset, bool is_full_listing,
                                    const struct sync_checkpoint *checkpoint, struct error *err);
/* Returns the updated_since timestamp for `registry`, which the caller frees, or nullptr. */
char *changeset_read_checkpoint(struct catalogue *catalogue, const char *registry);

#endif
