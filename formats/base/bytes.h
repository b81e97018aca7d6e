/* A borrowed byte slice. It may contain NULs, and is not NUL-terminated. */
#ifndef FORMATS_BASE_BYTES_H
#define FORMATS_BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PRINTF_LIKE(format_index, first_arg)                                                       \
	__attribute__((format(printf, format_index, first_arg)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* Three-way comparison of `a` and `b` for qsort(): -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
constexpr size_t KIB = 1024;
constexpr size_t MIB = 1024 * KIB;

/* For an optional value, a null `ptr` means absent (NO_BYTES), which differs from empty. */
struct bytes {
	const char *ptr;
	size_t len;
};

#define BYTES(literal) ((struct bytes){"" literal, sizeof(literal) - 1})
#define NO_BYTES ((struct bytes){nullptr, 0})
/* Expands to the two arguments of "%.*s". It does not escape untrusted text: see escape.h. */
#define BYTES_ARG(slice) (int)(slice).len, ((slice).ptr ? (slice).ptr : "")

/* Returns NO_BYTES if `string` is nullptr. */
static inline struct bytes
bytes_from_string(const char *string)
{
	return (struct bytes){string, string ? strlen(string) : 0};
}

static inline struct bytes
bytes_from_range(const char *start, const char *end)
{
	return (struct bytes){start, (size_t)(end - start)};
}

/* Returns `bytes` without its first `count` bytes. `count` must not exceed bytes.len. */
static inline struct bytes
bytes_skip(struct bytes bytes, size_t count)
{
	return (struct bytes){bytes.ptr + count, bytes.len - count};
}

/* Returns the part of `bytes` before its first NUL, or all of `bytes` if it has none. */
static inline struct bytes
bytes_truncate_at_nul(struct bytes bytes)
{
	return (struct bytes){bytes.ptr, bytes.len > 0 ? strnlen(bytes.ptr, bytes.len) : 0};
}

static inline bool
bytes_equal(struct bytes a, struct bytes b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool
bytes_equal_string(struct bytes bytes, const char *string)
{
	return bytes_equal(bytes, bytes_from_string(string));
}

static inline bool
bytes_starts_with(struct bytes bytes, struct bytes prefix)
{
	return bytes.len >= prefix.len &&
	       bytes_equal((struct bytes){bytes.ptr, prefix.len}, prefix);
}

/* Compares `a` and `b` lexicographically by byte. A proper prefix sorts first. */
int bytes_compare(struct bytes a, struct bytes b);
bool bytes_contains(struct bytes bytes, struct bytes substring);
/* Returns true if `bytes` ends with `suffix`, ignoring ASCII case. */
bool bytes_ends_with_nocase(struct bytes bytes, const char *suffix);
/* Returns `bytes` without leading and trailing spaces, tabs, CRs and LFs. */
struct bytes bytes_trim(struct bytes bytes);
/*
 * Sets *field to the part of *rest before the next `separator`, and advances *rest past the
 * separator. Returns false if *rest is empty.
 */
bool bytes_split(struct bytes *rest, char separator, struct bytes *field);
/* Parses `digits` into *out. Returns false unless it is a decimal number from 0 to `max`. */
[[nodiscard]] bool bytes_parse_uint(struct bytes digits, uint64_t max, uint64_t *out);

#endif
