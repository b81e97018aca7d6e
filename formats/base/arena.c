#include "formats/base/arena.h"

#include <stdalign.h>

/* Block sizes double from the minimum to the maximum, so a small arena stays small. */
constexpr size_t MIN_BLOCK_BYTES = KIB;
constexpr size_t MAX_BLOCK_BYTES = MIB;

struct arena_block {
	struct arena_block *previous;
	size_t size;
	alignas(max_align_t) char data[];
};

void *
arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->current;

	if (size > SIZE_MAX / 2)
		memory_exit_exhausted();
	size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!block || block->size - arena->used_bytes < size) {
		size_t block_size = block ? 2 * block->size : MIN_BLOCK_BYTES;

		if (block_size > MAX_BLOCK_BYTES)
			block_size = MAX_BLOCK_BYTES;
		if (block_size < size)
			block_size = size;
		block = memory_realloc(nullptr, sizeof(*block) + block_size, 1);
		block->previous = arena->current;
		block->size = block_size;
		*arena = (struct arena){.current = block};
	}
	arena->used_bytes += size;
	return block->data + arena->used_bytes - size;
}

struct bytes
arena_copy_bytes(struct arena *arena, struct bytes text)
{
	if (!text.ptr)
		return text;
	char *copy = arena_alloc(arena, text.len + 1);

	memcpy(copy, text.ptr, text.len);
	copy[text.len] = '\0';
	return (struct bytes){copy, text.len};
}

static void
free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *previous = block->previous;

		free(block);
		block = previous;
	}
}

void
arena_reset(struct arena *arena)
{
	if (!arena->current || arena->current->size > MAX_BLOCK_BYTES) {
		arena_free(arena);
		return;
	}
	free_blocks(arena->current->previous);
	arena->current->previous = nullptr;
	arena->used_bytes = 0;
}

void
arena_free(struct arena *arena)
{
	free_blocks(arena->current);
	*arena = (struct arena){};
}
