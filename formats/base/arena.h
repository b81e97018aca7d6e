/* Arena allocator: allocations never move, and are freed together. Initialize with {}. */
#ifndef FORMATS_BASE_ARENA_H
#define FORMATS_BASE_ARENA_H

#include "formats/base/memory.h"

struct arena {
	struct arena_block *current;
	size_t used_bytes;
};

/* Returns `size` uninitialized bytes, aligned for any type. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
/* Returns a NUL-terminated copy of `text` in `arena`, or NO_BYTES if `text` is absent. */
struct bytes arena_copy_bytes(struct arena *arena, struct bytes text);
/* Invalidates every allocation of `arena`, and retains one block for reuse. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
