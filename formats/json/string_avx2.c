#include "formats/json/string_avx2.h"

#if HAS_AVX2
#include <immintrin.h>

#include "formats/json/string_simd.h"

#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
constexpr int HALF_BYTES = BLOCK_BYTES / 2;

/* A shuffle table indexed by a byte's low nibble, which is distinct for these escape letters. */
#define NIBBLE_TABLE(r, t, f, backslash, n, slash)                                                 \
	_mm256_broadcastsi128_si256(                                                               \
	    _mm_setr_epi8(1, 0, r, 0, t, 0, f, 0, 0, 0, 0, 0, backslash, 0, n, slash))
#define ESCAPE_LETTERS NIBBLE_TABLE('r', 't', 'f', '\\', 'n', '/')
#define UNESCAPED_CHARS NIBBLE_TABLE('\r', '\t', '\f', '\\', '\n', '/')

static inline TARGET_AVX2 __m256i
load_vector(const char *data)
{
	return _mm256_loadu_si256((const __m256i_u *)data);
}

static inline TARGET_AVX2 uint64_t
combine_masks(__m256i low, __m256i high)
{
	return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
	                                                 << 32;
}

static inline TARGET_AVX2 __m256i
match_byte(__m256i vector, char c)
{
	return _mm256_cmpeq_epi8(vector, _mm256_set1_epi8(c));
}

static inline TARGET_AVX2 __m256i
match_escape_letter(__m256i vector)
{
	return _mm256_cmpeq_epi8(vector, _mm256_shuffle_epi8(ESCAPE_LETTERS, vector));
}

static inline TARGET_AVX2 struct block_masks
compute_masks(const char *block)
{
	__m256i low = load_vector(block), high = load_vector(block + HALF_BYTES),
	        space = _mm256_set1_epi8(' ');

	return (struct block_masks){
	    combine_masks(match_byte(low, '"'), match_byte(high, '"')),
	    combine_masks(match_byte(low, '\\'), match_byte(high, '\\')),
	    combine_masks(_mm256_cmpgt_epi8(space, low), _mm256_cmpgt_epi8(space, high)),
	    combine_masks(match_escape_letter(low), match_escape_letter(high)),
	};
}

TARGET_AVX2 const char *
avx2_skip_plain_chars(const char *cursor, const char *end, bool *saw_escape)
{
	return simd_skip_plain_chars(cursor, end, saw_escape, compute_masks);
}

/* For each 8-bit mask of bytes to drop, the shuffle indexes of the remaining bytes. */
static uint64_t compress_shuffles[256];

[[gnu::constructor]] static void
init_compress_shuffles(void)
{
	for (unsigned drop_mask = 0; drop_mask < 256; drop_mask++)
		for (unsigned index = 8; index-- > 0;)
			if (!(drop_mask >> index & 1))
				compress_shuffles[drop_mask] =
				    compress_shuffles[drop_mask] << 8 | index;
}

/* Returns a vector in which byte i is 0xFF if bit i of `mask` is set, and 0 otherwise. */
static inline TARGET_AVX2 __m256i
expand_mask(uint32_t mask)
{
	const int64_t ones = INT64_C(0x0101010101010101);
	__m256i bits = _mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201));
	__m256i spread = _mm256_shuffle_epi8(_mm256_set1_epi32((int)mask),
	                                     _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));

	return _mm256_cmpeq_epi8(_mm256_and_si256(spread, bits), bits);
}

static inline TARGET_AVX2 char *
compress_8_bytes(char *dest, __m128i bytes, uint32_t drop_mask)
{
	__m128i shuffle = _mm_cvtsi64_si128((int64_t)compress_shuffles[drop_mask & 255]);

	_mm_storeu_si64(dest, _mm_shuffle_epi8(bytes, shuffle));
	return dest + 8 - __builtin_popcount(drop_mask & 255);
}

/* Writes `vector` to `dest`, decoding the bytes in `letters` and dropping those in `starts`. */
static inline TARGET_AVX2 char *
unescape_vector(char *dest, __m256i vector, uint32_t letters, uint32_t starts)
{
	vector = _mm256_blendv_epi8(vector, _mm256_shuffle_epi8(UNESCAPED_CHARS, vector),
	                            expand_mask(letters));
	__m128i low = _mm256_castsi256_si128(vector), high = _mm256_extracti128_si256(vector, 1);

	dest = compress_8_bytes(dest, low, starts);
	dest = compress_8_bytes(dest, _mm_srli_si128(low, 8), starts >> 8);
	dest = compress_8_bytes(dest, high, starts >> 16);
	return compress_8_bytes(dest, _mm_srli_si128(high, 8), starts >> 24);
}

TARGET_AVX2 size_t
avx2_unescape(const char *text, size_t len, char **out)
{
	uint64_t carry = 0;
	size_t offset = 0;
	char *dest = *out;

	for (; len - offset >= BLOCK_BYTES; offset += BLOCK_BYTES) {
		struct block_masks masks = compute_masks(text + offset);
		uint64_t starts = find_escape_starts(masks.backslashes & ~carry),
		         escaped = starts << 1 | carry;
		uint64_t letters = escaped & masks.escape_letters;

		if (escaped & ~(masks.escape_letters | masks.quotes))
			break;
		dest = unescape_vector(dest, load_vector(text + offset), (uint32_t)letters,
		                       (uint32_t)starts);
		dest = unescape_vector(dest, load_vector(text + offset + HALF_BYTES),
		                       (uint32_t)(letters >> 32), (uint32_t)(starts >> 32));
		carry = starts >> 63;
	}
	*out = dest;
	return offset - carry;
}
#endif
