/*
 * Each encoding of a key is a pattern, and every 16-byte substring (gram) of a pattern is indexed.
 * A match is at least 21 bytes long, so it is enough to look up every sixth gram of the text.
 */
#include "capture/recorder/key_detector.h"

#include <ctype.h>
#include <sodium.h>

#include "formats/base/memory.h"

constexpr size_t GRAM_BYTES = 16;
/* Half of the shortest pattern, which is the 42 base64 characters that depend on the key alone. */
constexpr size_t MATCH_MIN_BYTES = 21;
constexpr size_t GRAM_STRIDE = MATCH_MIN_BYTES - GRAM_BYTES + 1;
/* The longest pattern is the hex of the key's hex. */
constexpr size_t PATTERN_MAX_BYTES = 4 * DETECTED_KEY_BYTES;
/* The 108 patterns of one key take under 9 KiB. */
constexpr size_t PATTERN_STORAGE_BYTES = 18 * KIB;
/* Keeps the load factor under one half. */
constexpr size_t SLOT_COUNT = 2 * PATTERN_STORAGE_BYTES;
/* 32 KiB, so that the Bloom filter stays in the L1 cache. */
constexpr unsigned FILTER_INDEX_BITS = 12;
constexpr size_t WINDOW_BYTES = 8 * KIB;

struct key_detector {
	uint64_t filter[1 << FILTER_INDEX_BITS];
	uint16_t slots[SLOT_COUNT]; /* offsets of grams in `patterns`; 0 is an empty slot */
	char patterns[PATTERN_STORAGE_BYTES]; /* each has a NUL before and after it */
	size_t patterns_len;
};

struct key_detector *
key_detector_new()
{
	struct key_detector *detector = sodium_malloc(sizeof(*detector));

	if (!detector)
		memory_exit_exhausted();
	memset(detector, 0, sizeof(*detector));
	detector->patterns_len = 1;
	return detector;
}

void
key_detector_free(struct key_detector *detector)
{
	sodium_free(detector);
}

static inline uint64_t
hash_gram(const char *gram)
{
	uint64_t words[2];

	memcpy(words, gram, sizeof(words));
	return ((words[0] ^ words[0] >> 29) * 0x9e3779b97f4a7c15) ^
	       ((words[1] ^ words[1] >> 29) * 0xc2b2ae3d27d4eb4f);
}

static inline size_t
get_filter_index(uint64_t hash)
{
	return hash >> (64 - FILTER_INDEX_BITS);
}

static inline uint64_t
get_filter_mask(uint64_t hash)
{
	return UINT64_C(1) << (hash >> 46 & 63) | UINT64_C(1) << (hash >> 40 & 63);
}

static size_t
get_first_slot(uint64_t hash)
{
	return (hash >> 32) % SLOT_COUNT;
}

static void
add_pattern(struct key_detector *detector, struct bytes pattern)
{
	size_t start = detector->patterns_len;

	if (start + pattern.len >= PATTERN_STORAGE_BYTES)
		abort();
	memcpy(detector->patterns + start, pattern.ptr, pattern.len);
	detector->patterns_len += pattern.len + 1;
	for (size_t offset = start; offset + GRAM_BYTES <= start + pattern.len; offset++) {
		uint64_t hash = hash_gram(detector->patterns + offset);
		size_t slot = get_first_slot(hash);

		detector->filter[get_filter_index(hash)] |= get_filter_mask(hash);
		while (detector->slots[slot] != 0)
			slot = (slot + 1) % SLOT_COUNT;
		detector->slots[slot] = (uint16_t)offset;
	}
}

enum key_encoding {
	/* Each base64 variant has three values, one for each offset in a 3-byte group. */
	ENCODING_BASE64 = 0,
	ENCODING_BASE64_URL = ENCODING_BASE64 + 3,
	ENCODING_HEX_LOWER = ENCODING_BASE64_URL + 3,
	ENCODING_HEX_UPPER = ENCODING_HEX_LOWER + 1,
	ENCODING_COUNT = ENCODING_HEX_UPPER + 1,
};

/* Omits the characters at either end that also depend on the bytes around `data`. */
static struct bytes
encode_base64(struct bytes data, size_t alignment, int variant, char *out, size_t out_size)
{
	uint8_t padded[PATTERN_MAX_BYTES + 2] = {};
	size_t padded_len = alignment + data.len;

	memcpy(padded + alignment, data.ptr, data.len);
	sodium_bin2base64(out, out_size, padded, padded_len, variant);
	sodium_memzero(padded, sizeof(padded));
	return bytes_from_range(out + (8 * alignment + 5) / 6, out + 8 * padded_len / 6);
}

static struct bytes
encode_data(struct bytes data, unsigned encoding, char *out, size_t out_size)
{
	if (encoding < ENCODING_BASE64_URL)
		return encode_base64(data, encoding, sodium_base64_VARIANT_ORIGINAL, out, out_size);
	if (encoding < ENCODING_HEX_LOWER)
		return encode_base64(data, encoding - ENCODING_BASE64_URL,
		                     sodium_base64_VARIANT_URLSAFE, out, out_size);
	sodium_bin2hex(out, out_size, (const uint8_t *)data.ptr, data.len);
	if (encoding == ENCODING_HEX_UPPER)
		for (size_t i = 0; i < 2 * data.len; i++)
			out[i] = (char)toupper((uint8_t)out[i]);
	return (struct bytes){out, 2 * data.len};
}

/*
 * Level 1 is a key file's text, and level 2 that file returned as a blob. Level 3 is the file's
 * base64, such as the value for --key-env, saved in another file that is returned as a blob.
 * `is_file_text` is true if `data` is at level 1, in the encoding of a real key file.
 */
static void
add_encodings(struct key_detector *detector, struct bytes data, unsigned level, bool is_file_text)
{
	char encoded[PATTERN_MAX_BYTES + 1];
	unsigned encoding_count = level < 3 ? ENCODING_COUNT : ENCODING_BASE64_URL;

	for (unsigned encoding = 0; encoding < encoding_count; encoding++) {
		struct bytes pattern = encode_data(data, encoding, encoded, sizeof(encoded));
		bool is_base64 = encoding < ENCODING_BASE64_URL;

		add_pattern(detector, pattern);
		if (level == 1)
			add_encodings(detector, pattern, 2,
			              is_base64 || encoding == ENCODING_HEX_LOWER);
		else if (is_file_text && is_base64)
			add_encodings(detector, pattern, 3, false);
	}
	sodium_memzero(encoded, sizeof(encoded));
}

void
key_detector_add_key(struct key_detector *detector, const uint8_t key[DETECTED_KEY_BYTES])
{
	add_encodings(detector, (struct bytes){(const char *)key, DETECTED_KEY_BYTES}, 1, false);
}

/* Returns true if `text` around `index` equals half or more of the pattern that contains `gram`. */
static bool
extend_match(const char *gram, struct bytes text, size_t index)
{
	const char *pattern = gram, *start = gram, *end = gram + GRAM_BYTES;

	if (memcmp(gram, text.ptr + index, GRAM_BYTES) != 0)
		return false;
	while (pattern[-1] != '\0')
		pattern--;
	for (size_t i = index; i > 0 && start > pattern && start[-1] == text.ptr[i - 1]; i--)
		start--;
	for (size_t i = index + GRAM_BYTES; i < text.len && *end && *end == text.ptr[i]; i++)
		end++;
	return (size_t)(end - start) >= strlen(pattern) / 2;
}

static bool
search_decoded_text(const struct key_detector *detector, struct bytes text)
{
	for (size_t index = 0; index + GRAM_BYTES <= text.len; index += GRAM_STRIDE) {
		uint64_t hash = hash_gram(text.ptr + index), mask = get_filter_mask(hash);

		if ((detector->filter[get_filter_index(hash)] & mask) != mask)
			continue;
		for (size_t slot = get_first_slot(hash); detector->slots[slot] != 0;
		     slot = (slot + 1) % SLOT_COUNT)
			if (extend_match(detector->patterns + detector->slots[slot], text, index))
				return true;
	}
	return false;
}

/*
 * Consumes the escape at the start of *rest, writes at most one byte to `out`, and returns the byte
 * count. JSON inside a JSON string doubles each backslash, so a run of them counts as one.
 */
static size_t
decode_escape(struct bytes *rest, char *out)
{
	while (rest->len > 0 && rest->ptr[0] == '\\')
		*rest = bytes_skip(*rest, 1);
	if (rest->len == 0)
		return 0;
	if (rest->ptr[0] == 'n' || rest->ptr[0] == 'r') {
		*rest = bytes_skip(*rest, 1);
		return 0;
	}
	if (rest->len < 5 || !bytes_starts_with(*rest, BYTES("u00")))
		return 0;
	if (sodium_hex2bin((uint8_t *)out, 1, rest->ptr + 3, 2, nullptr, nullptr, nullptr) != 0)
		return 0;
	*rest = bytes_skip(*rest, 5);
	return *out != '\n' && *out != '\r';
}

/* Decodes from *rest into `window`, which holds `len` bytes, and returns its new length. */
static size_t
fill_window(char window[WINDOW_BYTES], size_t len, struct bytes *rest)
{
	while (rest->len > 0 && len < WINDOW_BYTES) {
		size_t limit = rest->len < WINDOW_BYTES - len ? rest->len : WINDOW_BYTES - len;
		const char *escape = memchr(rest->ptr, '\\', limit);
		size_t plain_len = escape ? (size_t)(escape - rest->ptr) : limit;

		memcpy(window + len, rest->ptr, plain_len);
		len += plain_len;
		*rest = bytes_skip(*rest, plain_len);
		if (escape)
			len += decode_escape(rest, window + len);
	}
	return len;
}

bool
key_detector_search(const struct key_detector *detector, struct bytes text)
{
	char window[WINDOW_BYTES];

	if (text.len < MATCH_MIN_BYTES)
		return false;
	for (size_t overlap_len = 0;; overlap_len = PATTERN_MAX_BYTES) {
		size_t len = fill_window(window, overlap_len, &text);

		if (search_decoded_text(detector, (struct bytes){window, len})) {
			sodium_memzero(window, sizeof(window));
			return true;
		}
		if (text.len == 0)
			return false;
		memcpy(window, window + len - PATTERN_MAX_BYTES, PATTERN_MAX_BYTES);
	}
}
