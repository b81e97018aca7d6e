/* Adds mallopt() as a function that does nothing: the allocator has one arena. */
#ifndef WEB_PLATFORM_INCLUDE_MALLOC_H
#define WEB_PLATFORM_INCLUDE_MALLOC_H

#include_next <malloc.h>

#define M_ARENA_MAX (-8)

static inline int
mallopt(int, int)
{
	return 1;
}

#endif
