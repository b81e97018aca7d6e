/* Finds the escapes in 64-byte blocks of a string, as bit masks. Private to this directory. */
#ifndef FORMATS_JSON_STRING_SIMD_H
#define FORMATS_JSON_STRING_SIMD_H

#include "formats/base/simd.h"

constexpr int BLOCK_BYTES = 64;

/*
 * Evaluates to the bit mask of the bytes of `block` for which `test`, an expression of `c`, is
 * true.
 */
#define BLOCK_MASK(block, c, test)                                                                 \
	__extension__({                                                                            \
		uint64_t mask_ = 0;                                                                \
		_Pragma("GCC unroll 4") for (int at_ = 0; at_ < BLOCK_BYTES; at_ += SIMD_LANES)    \
		{                                                                                  \
			simd_i8x16 c = simd_load((block) + at_);                                   \
			mask_ |= simd_to_mask(test) << at_;                                        \
		}                                                                                  \
		mask_;                                                                             \
	})

/*
 * Returns the bits of `backslashes` that start an escape: the first, third and so on of each run.
 * The block must not start inside an escape. Adding a run's first bit to the run clears the run,
 * which identifies the runs that start on an even bit.
 */
static inline uint64_t
find_escape_starts(uint64_t backslashes)
{
	const uint64_t even_bits = UINT64_C(0x5555555555555555);
	uint64_t run_starts = backslashes & ~(backslashes << 1);
	uint64_t odd_runs = (backslashes + (run_starts & even_bits)) & backslashes;

	return backslashes & (even_bits ^ odd_runs);
}

/* The positions of each class of byte in a block. */
struct block_masks {
	uint64_t quotes, backslashes;
	uint64_t control_or_non_ascii;
	uint64_t escape_letters; /* a subset of the letters of valid two-byte escapes */
};

/*
 * Skips ASCII and common escapes from `cursor`, one block at a time, and sets *saw_escape if it
 * skips an escape. Returns the first other character or escape, or the position at which less than
 * a block remains. Inlined once for each `compute_masks`.
 */
[[gnu::always_inline]] static inline const char *
simd_skip_plain_chars(const char *cursor, const char *end, bool *saw_escape,
                      struct block_masks (*compute_masks)(const char *))
{
	uint64_t carry = 0, all_starts = 0; /* carry: the last block ended inside an escape */

	for (; end - cursor >= BLOCK_BYTES; cursor += BLOCK_BYTES) {
		struct block_masks masks = compute_masks(cursor);
		uint64_t starts = find_escape_starts(masks.backslashes & ~carry),
		         escaped = starts << 1 | carry;
		uint64_t special_mask =
		    ((masks.quotes | masks.control_or_non_ascii) & ~escaped) |
		    (escaped & ~(masks.quotes | masks.backslashes | masks.escape_letters));

		if (special_mask != 0) {
			*saw_escape |=
			    (all_starts | (starts & (special_mask - 1) & ~special_mask)) != 0;
			return cursor + find_lowest_bit(special_mask) -
			       (escaped >> find_lowest_bit(special_mask) & 1);
		}
		all_starts |= starts;
		carry = starts >> 63;
	}
	*saw_escape |= all_starts != 0;
	return cursor - carry;
}

/* Returns the character that a backslash and `letter` denote; 0 for `u` or an invalid escape. */
static inline char
unescape_letter(char letter)
{
	static const char unescaped_chars[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',
	                                          ['b'] = '\b', ['f'] = '\f',  ['n'] = '\n',
	                                          ['r'] = '\r', ['t'] = '\t'};

	return unescaped_chars[(uint8_t)letter];
}

/* Returns the code unit of the \uXXXX escape at the start of `text`, or -1. */
static inline int32_t
parse_code_unit(struct bytes text)
{
	int32_t unit = 0;

	if (text.len < 6 || text.ptr[0] != '\\' || text.ptr[1] != 'u')
		return -1;
	for (int i = 2; i < 6; i++) {
		int c = (uint8_t)text.ptr[i], letter = c | 0x20;

		if (c >= '0' && c <= '9')
			unit = unit * 16 + (c - '0');
		else if (letter >= 'a' && letter <= 'f')
			unit = unit * 16 + (letter - 'a' + 10);
		else
			return -1;
	}
	return unit;
}

static inline bool
is_surrogate(uint32_t code_point)
{
	return code_point >= 0xD800 && code_point <= 0xDFFF;
}

/* Parses \uXXXX or a surrogate pair at the start of `text`. Returns its length; 0 if invalid. */
static inline size_t
parse_unicode_escape(struct bytes text, uint32_t *code_point)
{
	int32_t unit = parse_code_unit(text);

	*code_point = (uint32_t)unit;
	if (unit < 0xD800 || unit > 0xDBFF)
		return unit < 0 ? 0 : 6;
	int32_t low = parse_code_unit(bytes_skip(text, 6));

	if (low < 0xDC00 || low > 0xDFFF)
		return 6;
	*code_point = (uint32_t)(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
	return 12;
}

#endif
