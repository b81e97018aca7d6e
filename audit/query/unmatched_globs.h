/* Tracks which --server, --tool and --actor globs have matched no record of the evidence. */
#ifndef AUDIT_QUERY_UNMATCHED_GLOBS_H
#define AUDIT_QUERY_UNMATCHED_GLOBS_H

#include "audit/query/filter.h"

struct unmatched_glob {
	const char *option_name, *glob;
	struct filter filter; /* has only this glob */
};

struct unmatched_globs {
	struct unmatched_glob *items;
	size_t count, capacity;
};

/* Returns every name glob of `filter`, which it borrows. The caller frees `items`. */
[[nodiscard]] struct unmatched_globs unmatched_globs_create(const struct filter *filter);
/* Removes from `unmatched` each glob that matches `record`. */
void unmatched_globs_remove_matches(struct unmatched_globs *unmatched, const struct record *record);

#endif
