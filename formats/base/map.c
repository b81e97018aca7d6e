#include "formats/base/map.h"

#include <sodium.h>
#include <stdatomic.h>

constexpr int MIN_BUCKET_COUNT = 16;

struct map_node {
	struct map_node *next_in_bucket, *previous, *next;
	uint64_t hash;
	size_t key_len;
	alignas(max_align_t) char value[]; /* followed by the key */
};

/* Zero until first use. */
static _Atomic uint64_t hash_secret[2];
static_assert(sizeof(hash_secret) == crypto_shorthash_KEYBYTES);

/* If several threads race, all of them return the value that was stored first. */
[[gnu::cold]] static uint64_t
generate_secret_word(_Atomic uint64_t *word)
{
	uint64_t candidate, stored = 0;

	randombytes_buf(&candidate, sizeof(candidate));
	atomic_compare_exchange_strong(word, &stored, candidate | 1);
	return *word;
}

static uint64_t
get_secret_word(size_t index)
{
	uint64_t word = hash_secret[index];

	return word != 0 ? word : generate_secret_word(&hash_secret[index]);
}

uint64_t
map_hash_key(struct bytes key)
{
	uint64_t hash, secret[] = {get_secret_word(0), get_secret_word(1)};

	crypto_shorthash((uint8_t *)&hash, (const uint8_t *)(key.ptr ? key.ptr : ""), key.len,
	                 (const uint8_t *)secret);
	return hash;
}

static struct map_node *
get_node(const void *value)
{
	return (struct map_node *)((uintptr_t)value - offsetof(struct map_node, value));
}

static struct map_node **
get_bucket(const struct map *map, uint64_t hash)
{
	return &map->buckets[hash & (map->bucket_count - 1)];
}

struct bytes
map_get_key(const struct map *map, const void *value)
{
	return (struct bytes){(const char *)value + map->value_size, get_node(value)->key_len};
}

static void *
find_by_hash(const struct map *map, struct bytes key, uint64_t hash)
{
	if (map->count == 0)
		return nullptr;
	for (struct map_node *node = *get_bucket(map, hash); node; node = node->next_in_bucket)
		if (node->hash == hash && bytes_equal(map_get_key(map, node->value), key))
			return node->value;
	return nullptr;
}

void *
map_find(const struct map *map, struct bytes key)
{
	return map->count > 0 ? find_by_hash(map, key, map_hash_key(key)) : nullptr;
}

static void
link_to_bucket(struct map *map, struct map_node *node)
{
	struct map_node **bucket = get_bucket(map, node->hash);

	node->next_in_bucket = *bucket;
	*bucket = node;
}

static void
grow_buckets(struct map *map)
{
	free(map->buckets);
	map->bucket_count = map->bucket_count > 0 ? 2 * map->bucket_count : MIN_BUCKET_COUNT;
	map->buckets = memory_calloc(map->bucket_count * sizeof(struct map_node *));
	for (struct map_node *node = map->first; node; node = node->next)
		link_to_bucket(map, node);
}

void *
map_put(struct map *map, struct bytes key, bool *is_new)
{
	uint64_t hash = map_hash_key(key);
	void *existing = find_by_hash(map, key, hash);

	if (is_new)
		*is_new = !existing;
	if (existing)
		return existing;
	if (map->count == map->bucket_count)
		grow_buckets(map);
	struct map_node *node = memory_calloc(sizeof(*node) + map->value_size + key.len + 1);

	node->hash = hash;
	node->key_len = key.len;
	if (key.len > 0)
		memcpy(node->value + map->value_size, key.ptr, key.len);
	link_to_bucket(map, node);
	node->previous = map->last;
	*(map->last ? &map->last->next : &map->first) = node;
	map->last = node;
	map->count++;
	return node->value;
}

void
map_remove(struct map *map, void *value)
{
	struct map_node *node = get_node(value);
	struct map_node **link = get_bucket(map, node->hash);

	while (*link != node)
		link = &(*link)->next_in_bucket;
	*link = node->next_in_bucket;
	*(node->previous ? &node->previous->next : &map->first) = node->next;
	*(node->next ? &node->next->previous : &map->last) = node->previous;
	map->count--;
	free(node);
}

void *
map_get_first(const struct map *map)
{
	return map->first ? map->first->value : nullptr;
}

void *
map_get_next(const void *value)
{
	struct map_node *next = get_node(value)->next;

	return next ? next->value : nullptr;
}

struct sort_context {
	const struct map *map;
	int (*compare)(const void *, const void *);
};

static int
compare_values(const void *a, const void *b, void *context)
{
	const struct sort_context *sort = context;
	const void *left = *(void *const *)a, *right = *(void *const *)b;

	return sort->compare
	           ? sort->compare(left, right)
	           : bytes_compare(map_get_key(sort->map, left), map_get_key(sort->map, right));
}

void *
map_sort_values(const struct map *map, int (*compare)(const void *, const void *))
{
	void **values = memory_realloc(nullptr, map->count, sizeof(void *)), **next = values;

	for (struct map_node *node = map->first; node; node = node->next)
		*next++ = node->value;
	qsort_r(values, map->count, sizeof(void *), compare_values,
	        &(struct sort_context){map, compare});
	return values;
}

void
map_clear(struct map *map)
{
	for (struct map_node *node = map->first, *next; node; node = next) {
		next = node->next;
		free(node);
	}
	free(map->buckets);
	*map = (struct map){.value_size = map->value_size};
}
