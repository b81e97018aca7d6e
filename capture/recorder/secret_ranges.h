/* The byte ranges that the detectors report, and their replacement. */
#ifndef CAPTURE_RECORDER_SECRET_RANGES_H
#define CAPTURE_RECORDER_SECRET_RANGES_H

#include "formats/base/buffer.h"

#define SECRET_MASK "[masked]"

struct secret_range {
	size_t start, end;
	/*
	 * For a JSON number, which is masked as a string: 1 + the number of enclosing strings.
	 * Otherwise 0.
	 */
	unsigned quote_depth;
};

struct secret_ranges {
	struct secret_range *items;
	size_t count, capacity;
};

/* Appends the range of `secret` to `ranges`, as offsets from `origin`. */
void secret_ranges_add(struct secret_ranges *ranges, const char *origin, struct bytes secret);
/* Sorts the items of `ranges` from `first_index` on, and merges those that overlap. */
void secret_ranges_merge(struct secret_ranges *ranges, size_t first_index);
/*
 * Appends `text` to `out` with SECRET_MASK for each range, or nothing if `ranges` is empty. Frees
 * `ranges`, and returns the number of replacements.
 */
size_t secret_ranges_write_masked(struct secret_ranges *ranges, struct bytes text,
                                  struct buffer *out);

#endif
