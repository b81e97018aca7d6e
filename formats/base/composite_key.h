/* Encodes a list of strings as one map key. Distinct lists have distinct keys. */
#ifndef FORMATS_BASE_COMPOSITE_KEY_H
#define FORMATS_BASE_COMPOSITE_KEY_H

#include "formats/base/buffer.h"

/* Terminators of a part. Parts are valid UTF-8, in which neither byte occurs. */
constexpr char KEY_PART_END = '\xFF';
constexpr char KEY_PART_ABSENT = '\xFE';

/* Replaces the content of `scratch` with the key of `count` `parts`, and returns that content. */
static inline struct bytes
composite_key_build(struct buffer *scratch, const struct bytes *parts, size_t count)
{
	scratch->len = 0;
	for (size_t i = 0; i < count; i++) {
		buffer_append(scratch, parts[i]);
		buffer_append_char(scratch, parts[i].ptr ? KEY_PART_END : KEY_PART_ABSENT);
	}
	return buffer_get_bytes(scratch);
}

#define COMPOSITE_KEY(scratch, ...)                                                                \
	composite_key_build(scratch, (struct bytes[]){__VA_ARGS__},                                \
	                    COUNT_OF(((struct bytes[]){__VA_ARGS__})))

/* Returns the first part of *key, borrowed, and advances *key past it. */
static inline struct bytes
composite_key_next_part(struct bytes *key)
{
	struct bytes part = {key->ptr, 0};

	while (part.ptr[part.len] != KEY_PART_END && part.ptr[part.len] != KEY_PART_ABSENT)
		part.len++;
	*key = bytes_skip(*key, part.len + 1);
	return part.ptr[part.len] == KEY_PART_END ? part : NO_BYTES;
}

#endif
