/* AVX2 versions of the string loops, about twice as fast. Private to this directory. */
#ifndef FORMATS_JSON_STRING_AVX2_H
#define FORMATS_JSON_STRING_AVX2_H

#include "formats/base/bytes.h"

/* Tests define DISABLE_AVX2 to run the portable loops on any processor. */
#if defined(__x86_64__) && !defined(DISABLE_AVX2)
#define HAS_AVX2 1
#define avx2_is_available() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))

/* simd_skip_plain_chars() with AVX2 masks. */
const char *avx2_skip_plain_chars(const char *cursor, const char *end, bool *saw_escape);
/*
 * Decodes complete blocks of the valid string content `text` to *out, stopping at a block that
 * contains \u or \b. *out needs `len` bytes. Returns the number of bytes consumed, which never ends
 * inside an escape.
 */
size_t avx2_unescape(const char *text, size_t len, char **out);
#else
#define HAS_AVX2 0
#define avx2_is_available() false
#define avx2_skip_plain_chars(cursor, end, saw_escape) (cursor)
#define avx2_unescape(text, len, out) ((void)(len), (size_t)0)
#endif

#endif
