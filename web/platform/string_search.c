/* Overrides the memchr() of wasi-libc, which has no SIMD. Splitting a log into lines depends on it.
 */
#include <string.h>

#include "formats/base/simd.h"

void *
memchr(const void *data, int byte, size_t len)
{
	const char *cursor = data;

	for (; len >= SIMD_LANES; cursor += SIMD_LANES, len -= SIMD_LANES) {
		uint64_t mask = simd_to_mask(simd_load(cursor) == (signed char)byte);

		if (mask != 0)
			return (void *)(uintptr_t)(cursor + find_lowest_bit(mask));
	}
	for (; len > 0; cursor++, len--)
		if (*cursor == (char)byte)
			return (void *)(uintptr_t)cursor;
	return nullptr;
}
