/* Common includes and utilities for unit tests. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "formats/base/buffer.h"
#include "formats/os/log.h"

#define TEST(name) static void name([[maybe_unused]] void **state)

/* Returns a pseudorandom number below `bound`, and advances *seed. Failures are reproducible. */
static inline uint32_t
random_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)((*seed >> 33) % bound);
}

/* Asserts that `buffer` contains the string `expected`, and frees `buffer`. */
#define assert_buffer(buffer, expected)                                                            \
	do {                                                                                       \
		assert_string_equal(buffer_get_string(buffer), expected);                          \
		buffer_free(buffer);                                                               \
	} while (0)

#endif
