#include "formats/json/duplicate_keys.h"

#include "formats/base/ascii.h"
#include "formats/base/unicode.h"
#include "formats/base/utf8.h"

static inline uint32_t
fold_case(uint32_t code_point)
{
	return code_point < 0x80 ? (uint32_t)ascii_to_lower((int)code_point)
	                         : unicode_fold_case(code_point);
}

/* Reads a code point at *cursor. The key is a valid JSON string, so its closing quote bounds it. */
static uint32_t
read_code_point(const char **cursor, enum key_comparison comparison)
{
	struct bytes rest = {*cursor, SIZE_MAX / 2};
	uint32_t code_point = span_next_code_point(&rest);

	*cursor = rest.ptr;
	return comparison == KEYS_IGNORE_CASE ? fold_case(code_point) : code_point;
}

static int
compare_keys(const char *left, const char *right, enum key_comparison comparison)
{
	for (left++, right++; *left != '"' && *right != '"';) {
		uint32_t left_char = read_code_point(&left, comparison),
		         right_char = read_code_point(&right, comparison);

		if (left_char != right_char)
			return left_char < right_char ? -1 : 1;
	}
	return (*left != '"') - (*right != '"');
}

static int
compare_items(const void *left, const void *right, void *comparison)
{
	return compare_keys(*(const char *const *)left, *(const char *const *)right,
	                    *(enum key_comparison *)comparison);
}

void
key_set_add(struct key_set *keys, struct span key)
{
	if (keys->count < KEY_SET_INLINE_COUNT) {
		keys->inline_keys[keys->count++] = key;
		return;
	}
	keys->heap_keys =
	    memory_grow_array(keys->heap_keys, keys->count, &keys->capacity, sizeof(const char *));
	if (keys->count == KEY_SET_INLINE_COUNT)
		for (size_t i = 0; i < KEY_SET_INLINE_COUNT; i++)
			keys->heap_keys[i] = keys->inline_keys[i].raw.ptr;
	keys->heap_keys[keys->count++] = key.raw.ptr;
}

/* Fast path: most pairs of keys differ in an unescaped ASCII first character. */
static inline bool
first_chars_differ(char a, char b)
{
	return (signed char)(a | b) >= 0 && a != '\\' && b != '\\' && (a | 0x20) != (b | 0x20);
}

bool
key_set_finish(struct key_set *keys, enum key_comparison comparison)
{
	bool has_duplicate = false;

	if (keys->heap_keys) {
		qsort_r(keys->heap_keys, keys->count, sizeof(const char *), compare_items,
		        &comparison);
		for (size_t i = 1; i < keys->count && !has_duplicate; i++)
			has_duplicate = compare_keys(keys->heap_keys[i - 1], keys->heap_keys[i],
			                             comparison) == 0;
		free(keys->heap_keys);
		key_set_init(keys);
		return has_duplicate;
	}
	for (size_t i = 1; i < keys->count; i++)
		for (size_t j = 0; j < i; j++) {
			const char *a = keys->inline_keys[i].raw.ptr,
			           *b = keys->inline_keys[j].raw.ptr;

			if (!first_chars_differ(a[1], b[1]) && compare_keys(a, b, comparison) == 0)
				return true;
		}
	return false;
}

bool
key_equals_ignore_case(struct span key, struct bytes expected)
{
	const char *cursor = key.raw.ptr + 1;

	if (first_chars_differ(*cursor, expected.ptr[0]))
		return false;
	for (size_t len; expected.len > 0; expected = bytes_skip(expected, len)) {
		uint32_t code_point;

		len = utf8_decode(expected, &code_point);
		if (len == 0 || *cursor == '"' ||
		    read_code_point(&cursor, KEYS_IGNORE_CASE) != fold_case(code_point))
			return false;
	}
	/* A parser that uses C strings truncates the key at a NUL. */
	return *cursor == '"' || read_code_point(&cursor, KEYS_CASE_SENSITIVE) == 0;
}
