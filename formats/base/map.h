/* An insertion-ordered hash map from bytes to fixed-size values. Initialize with MAP_OF(type). */
#ifndef FORMATS_BASE_MAP_H
#define FORMATS_BASE_MAP_H

#include "formats/base/memory.h"

/* Keys are hashed with SipHash under a random secret, which prevents hash flooding. */
struct map {
	size_t value_size;
	size_t count, bucket_count;
	struct map_node **buckets, *first, *last;
};

#define MAP_OF(type) ((struct map){.value_size = sizeof(type)})

/* Returns the hash of `key`, for use in other hash tables. The result differs between processes. */
uint64_t map_hash_key(struct bytes key);

/* Returns the value of `key`, or nullptr. A value's address is stable until it is removed. */
void *map_find(const struct map *map, struct bytes key);
/*
 * Returns the value of `key`, first inserting a copy of `key` with a zeroed value if it is missing.
 * Sets *is_new accordingly, unless `is_new` is nullptr.
 */
NEVER_NULL void *map_put(struct map *map, struct bytes key, bool *is_new);
void map_remove(struct map *map, void *value);
/* Returns the NUL-terminated key of `value`, which must be in `map`. */
struct bytes map_get_key(const struct map *map, const void *value);
/* Returns the first value in insertion order, or nullptr if `map` is empty. */
void *map_get_first(const struct map *map);
/* Returns the value inserted after `value`, or nullptr if `value` is the last. */
void *map_get_next(const void *value);
/*
 * Returns an array of pointers to the values of `map`, which the caller frees. It is sorted by
 * `compare`, which receives two values, or by key if `compare` is nullptr.
 */
NEVER_NULL void *map_sort_values(const struct map *map, int (*compare)(const void *, const void *));
/* Removes all entries; `map` remains usable. The caller first frees what the values own. */
void map_clear(struct map *map);

#endif
