/* Allocation functions that do not return when memory is exhausted. */
#ifndef FORMATS_BASE_MEMORY_H
#define FORMATS_BASE_MEMORY_H

#include <stdlib.h>

#include "formats/base/bytes.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Sets the function that ends the process when memory is exhausted. The default is abort(). */
void memory_set_exhaustion_handler(void (*handler)(void));
[[noreturn]] void memory_exit_exhausted(void);
NEVER_NULL void *memory_calloc(size_t size);
NEVER_NULL void *memory_realloc(void *old_block, size_t count, size_t size);
/* Returns a NUL-terminated copy of `text`, which the caller frees. */
NEVER_NULL char *memory_copy_string(struct bytes text);
NEVER_NULL char *memory_printf(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns `items`, reallocated if index `count` is beyond *capacity, and updates *capacity. */
NEVER_NULL void *memory_grow_array(void *items, size_t count, size_t *capacity, size_t size);

static inline void
memory_free_indirect(void *pointer_address)
{
	free(*(void **)pointer_address);
}

/* Declares a heap pointer that is freed when it goes out of scope. */
#define AUTO_FREE [[gnu::cleanup(memory_free_indirect)]]

/*
 * Appends an uninitialized item to `list`, a pointer to any struct with the fields `items`, `count`
 * and `capacity`. Evaluates to the item's address.
 */
#define LIST_APPEND(list)                                                                          \
	((list)->items = memory_grow_array((list)->items, (list)->count, &(list)->capacity,        \
	                                   sizeof(typeof(*(list)->items))),                        \
	 &(list)->items[(list)->count++])

#endif
