/* Detects duplicate keys in a JSON object, in O(n log n) time. */
#ifndef FORMATS_JSON_DUPLICATE_KEYS_H
#define FORMATS_JSON_DUPLICATE_KEYS_H

#include "formats/json/span.h"

enum key_comparison {
	KEYS_CASE_SENSITIVE,
	KEYS_IGNORE_CASE, /* as the JSON parsers of Go and .NET do */
};

/* Enough for a typical JSON-RPC envelope, which therefore needs no allocation. */
constexpr int KEY_SET_INLINE_COUNT = 12;

struct key_set {
	size_t count, capacity;
	struct span inline_keys[KEY_SET_INLINE_COUNT];
	const char **heap_keys; /* each key's opening quote, once `inline_keys` overflows */
};

static inline void
key_set_init(struct key_set *keys)
{
	keys->count = keys->capacity = 0;
	keys->heap_keys = nullptr;
}

/* Adds `key` to `keys`, which borrows it until key_set_finish(). */
void key_set_add(struct key_set *keys, struct span key);
/* Frees `keys`. Returns true if two of its keys were equal under `comparison`. */
bool key_set_finish(struct key_set *keys, enum key_comparison comparison);
/* Returns true if `key`, up to any NUL, equals the non-empty string `expected`, ignoring case. */
bool key_equals_ignore_case(struct span key, struct bytes expected);

#endif
