#include "capture/recorder/secret_patterns.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "formats/base/memory.h"
#include "formats/base/simd.h"

/* The number of bytes of each prefix that the filter compares. */
constexpr size_t FILTER_BYTES = 4;
constexpr size_t MATCH_MIN_BYTES = 15;
/* The longest escape that can precede a token, \u003d. */
constexpr size_t LOOKBEHIND_BYTES = 6;

/* Identifiers and slugs have no digit or capital in a long run of letters. */
#define GENERATED                                                                                  \
	"(?=[\\w.~+/"                                                                              \
	"-]{0,64}?(?:[0-9][A-Za-z]++[0-9]|[a-z0-9][A-Z]++[a-z0-9]{1,3}[A-Z0-9]|[0-9]{6}))"
#define URL_SAFE(min) GENERATED "[\\w-]{" #min ",}+"
#define ALPHANUMERIC(min) "[A-Za-z0-9]{" #min ",}+"
#define STRIPE "(?:live|test|prod)_" ALPHANUMERIC(16)
#define BEARER " {0,8}+\\K" GENERATED "(?:[\\w.~+/|-]|%[[:xdigit:]]{2}){16,}+=*+"
#define SQL_STRING "'\\K(?![%$<{:?*.]|(?i:\\w{0,16}?(?:password|secret)')|xxx)[^'\\s]{4,256}+(?=')"

/*
 * `rest` is matched after `prefix`. The match includes the prefix unless `rest` has \K. To keep
 * the search linear, a pattern never fails after an unbounded repeat: it matches the empty string
 * instead, and is not tried again before that offset.
 */
static const struct {
	const char *prefix, *rest;
} pattern_definitions[] = {
    {"gh",
     "[pousr]_(?=[A-Za-z0-9]{20}|\\d{1,12}_eyJ)\\w++(?:(?:-[\\w-]*+)?+(?:\\.[\\w-]{20,}+){2})?"},
    {"github_pat_", "\\w{22,}+"},
    {"gl",
     "(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-[\\w-]{20,}+(?:\\.\\w{2}\\.\\w{9}|\\.\\w{9})?"},
    {"sk-", "(?<![A-Za-z][_-]sk-)" URL_SAFE(20)},
    {"sk_", STRIPE},
    {"rk_", STRIPE},
    {"whsec_", "[A-Za-z0-9+/]{24,}+=*+"},
    {"xox", "(?:e\\.xox)?[abcdeoprs]-[A-Za-z0-9%+/-]{10,}+=*+"},
    {"xapp-", "\\d-[A-Za-z0-9-]{10,}+"},
    {"hooks.slack.com/", "(?:services|workflows|triggers)/\\K[A-Z][A-Za-z0-9/]{30,}+"},
    {"discord.com/api/webhooks/", "\\d{1,24}+/\\K[\\w-]{40,}+"},
    {"AKIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"},
    {"ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"},
    {"AIza", "[\\w-]{35,}+"},
    {"GOCSPX-", "[\\w-]{24,}+"},
    {"ya29.", "[\\w-][\\w.-]{18,}+"},
    {"npm_", ALPHANUMERIC(36)},
    {"pypi-Ag", "[\\w-]{40,}+"},
    {"hf_", ALPHANUMERIC(30)},
    {"gsk_", ALPHANUMERIC(40)},
    {"xai-", ALPHANUMERIC(40)},
    {"pplx-", ALPHANUMERIC(40)},
    {"ntn_", ALPHANUMERIC(40)},
    {"lin_api_", ALPHANUMERIC(32)},
    {"dop_v1_", ALPHANUMERIC(40)},
    {"dckr_pat_", "[\\w-]{24,}+"},
    {"shp", "(?:at|ca|pa|ss)_" ALPHANUMERIC(32)},
    {"sbp_", ALPHANUMERIC(40)},
    {"dapi", "[0-9a-f]{32,}+"},
    {"hvs.", URL_SAFE(24)},
    {"ATATT3", "[\\w=-]{40,}+"},
    {"AGE-SECRET-KEY-1", ALPHANUMERIC(50)},
    {"ardyn_", "(?:rest|access|refresh|browser|client)_[\\w-]{43,}+"},
    {"SG.", "[\\w-]{16,64}+\\.[\\w-]{32,}+"},
    {"eyJ", "[\\w-]{8,}+(?:\\.(?=\\.?[\\w-]{7})[\\w-]*+(?:\\.[\\w-]++){0,3}+|\\K)"},
    {"Bearer ", BEARER},
    {"bearer ", BEARER},
    {"Bearer%20", BEARER},
    {"IDENTIFIED BY ", SQL_STRING},
    {"PASSWORD ", SQL_STRING},
    {"login ", "\\S{1,64}+\\s{1,16}+password {1,8}+\\K(?=\\S{0,64}?[0-9])\\S{6,}+"},
    {"curl ", "[^\\n]{0,200}?(?<= )(?:-u|--user) "
              "['\"]?+[^\\s:]{1,64}+:\\K(?![$<{]|pass|secret)[^\\s'\"]{6,}+"},
    {"mysql", "[^\\n]{0,200}? -p['\"]?+\\K(?![$<{])(?=\\S{0,64}?[0-9])[^\\s'\"]{6,}+"},
};

constexpr size_t PATTERN_COUNT = COUNT_OF(pattern_definitions);
static_assert(PATTERN_COUNT <= 64, "the filter needs a bit for each pattern");

struct secret_patterns {
	uint64_t filter[FILTER_BYTES][256];  /* a bit for each prefix that matches */
	pcre2_code *compiled[PATTERN_COUNT]; /* compiled on first use */
	pcre2_match_data *match;
};

struct pattern_scan {
	struct bytes text;
	const char *origin;
	struct secret_ranges *ranges;
	size_t resume_offset;                /* the end of the last token */
	size_t skipped_index, skipped_until; /* the pattern and end of the last empty match */
};

struct secret_patterns *
secret_patterns_new(void)
{
	struct secret_patterns *patterns = memory_calloc(sizeof(*patterns));

	for (size_t i = 0; i < PATTERN_COUNT; i++) {
		struct bytes prefix = bytes_from_string(pattern_definitions[i].prefix);

		for (size_t offset = 0; offset < FILTER_BYTES; offset++)
			for (int byte = 0; byte < 256; byte++)
				if (offset >= prefix.len || byte == prefix.ptr[offset])
					patterns->filter[offset][byte] |= UINT64_C(1) << i;
	}
	patterns->match = pcre2_match_data_create(1, nullptr);
	if (!patterns->match)
		memory_exit_exhausted();
	return patterns;
}

void
secret_patterns_free(struct secret_patterns *patterns)
{
	if (!patterns)
		return;
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		pcre2_code_free(patterns->compiled[i]);
	pcre2_match_data_free(patterns->match);
	free(patterns);
}

static pcre2_code *
compile_pattern(size_t index)
{
	AUTO_FREE char *source = memory_printf("\\Q%s\\E%s", pattern_definitions[index].prefix,
	                                       pattern_definitions[index].rest);
	int error_code;
	PCRE2_SIZE error_offset;
	pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
	                                     PCRE2_ANCHORED, &error_code, &error_offset, nullptr);

	if (!compiled)
		memory_exit_exhausted();
	/* Where the system forbids JIT compilation, PCRE2 interprets the pattern instead. */
	pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
	return compiled;
}

static void
match_pattern(struct secret_patterns *patterns, struct pattern_scan *scan, size_t index,
              size_t offset)
{
	struct bytes text = scan->text;

	if (offset < scan->resume_offset ||
	    (index == scan->skipped_index && offset < scan->skipped_until))
		return;
	if (!bytes_starts_with(bytes_skip(text, offset),
	                       bytes_from_string(pattern_definitions[index].prefix)))
		return;
	if (!patterns->compiled[index])
		patterns->compiled[index] = compile_pattern(index);
	int result = pcre2_match(patterns->compiled[index], (PCRE2_SPTR)text.ptr, text.len, offset,
	                         0, patterns->match, nullptr);
	if (result == PCRE2_ERROR_NOMATCH)
		return;
	const PCRE2_SIZE *match = pcre2_get_ovector_pointer(patterns->match);
	/* Text that could not be searched is not known to be free of secrets. */
	size_t start = result < 0 ? offset : match[0], end = result < 0 ? text.len : match[1];
	if (start == end) {
		scan->skipped_index = index;
		scan->skipped_until = end;
		return;
	}
	secret_ranges_add(scan->ranges, scan->origin,
	                  (struct bytes){text.ptr + start, end - start});
	scan->resume_offset = end;
}

static inline simd_i8x16
match_letters(simd_i8x16 block)
{
	return ((block | 0x20) >= 'a') & ((block | 0x20) <= 'z');
}

/*
 * Returns a bit for each letter in the block at `cursor` that follows punctuation, an escape such
 * as \n, %3D or \u003d, or an ANSI colour code.
 */
static inline uint64_t
find_word_starts(const char *cursor)
{
	simd_i8x16 previous = simd_load(cursor - 1), second_previous = simd_load(cursor - 2);

	return simd_to_mask(match_letters(simd_load(cursor)) & (simd_load(cursor + 3) > ' ') &
	                    (~(match_letters(previous) | ((previous >= '0') & (previous <= '9'))) |
	                     (second_previous == '\\') | (simd_load(cursor - 3) == '%') |
	                     (simd_load(cursor - LOOKBEHIND_BYTES) == '\\') |
	                     ((previous == 'm') & ~match_letters(second_previous))));
}

void
secret_patterns_find(struct secret_patterns *patterns, struct bytes text, const char *origin,
                     struct secret_ranges *ranges)
{
	struct pattern_scan scan = {.text = text, .origin = origin, .ranges = ranges};

	for (size_t offset = 0; offset + MATCH_MIN_BYTES <= text.len; offset += SIMD_LANES) {
		char padded[LOOKBEHIND_BYTES + SIMD_LANES + FILTER_BYTES];
		const char *block = text.ptr + offset;
		size_t len = text.len - offset;

		if (offset == 0 || len < SIMD_LANES + FILTER_BYTES) {
			size_t lookbehind_len = offset > 0 ? LOOKBEHIND_BYTES : 0;

			memset(padded, 0, sizeof(padded));
			memcpy(padded + LOOKBEHIND_BYTES - lookbehind_len, block - lookbehind_len,
			       lookbehind_len + (len < SIMD_LANES + FILTER_BYTES
			                             ? len
			                             : SIMD_LANES + FILTER_BYTES));
			block = padded + LOOKBEHIND_BYTES;
		}
		for (uint64_t starts = find_word_starts(block); starts; starts &= starts - 1) {
			const uint8_t *word = (const uint8_t *)block + find_lowest_bit(starts);
			uint64_t candidates =
			    patterns->filter[0][word[0]] & patterns->filter[1][word[1]] &
			    patterns->filter[2][word[2]] & patterns->filter[3][word[3]];

			for (; candidates; candidates &= candidates - 1)
				match_pattern(patterns, &scan, find_lowest_bit(candidates),
				              offset + find_lowest_bit(starts));
		}
	}
}
