/* 16-byte SIMD comparisons, using the compiler's portable vector extension. */
#ifndef FORMATS_BASE_SIMD_H
#define FORMATS_BASE_SIMD_H

#include "formats/base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#elifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

/* A macro, because GCC does not accept a constexpr in vector_size. */
#define SIMD_LANES 16

/* Lanes are signed, so that `< 0x20` matches both control characters and non-ASCII bytes. */
typedef signed char simd_i8x16 __attribute__((vector_size(SIMD_LANES)));

static inline simd_i8x16
simd_load(const char *data)
{
	simd_i8x16 vector;

	memcpy(&vector, data, sizeof(vector));
	return vector;
}

/* Returns a bit mask in which bit i is lane i of `comparison`. */
static inline uint64_t
simd_to_mask(simd_i8x16 comparison)
{
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8((__m128i)comparison);
#elifdef __wasm_simd128__
	return wasm_i8x16_bitmask((v128_t)comparison);
#else
	uint64_t mask = 0;

	for (int i = 0; i < SIMD_LANES; i++)
		mask |= (uint64_t)(comparison[i] & 1) << i;
	return mask;
#endif
}

/* Returns the index of the lowest set bit of `mask`, which must not be 0. */
static inline size_t
find_lowest_bit(uint64_t mask)
{
	return (size_t)__builtin_ctzll(mask);
}

#endif
