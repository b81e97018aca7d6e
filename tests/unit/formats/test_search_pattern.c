/* Compares regular expressions and globs with glibc's regexec() and fnmatch() in C.UTF-8. */
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <locale.h>
#include <regex.h>
#include <wctype.h>

#include "formats/policy/glob.h"
#include "formats/policy/search_pattern.h"

#define CHOOSE(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

static const char *const text_fragments[] = {
    "a",      "a",      "a",      "b",      "b",      "c",         "A",      "k",
    "s",      "i",      "1",      "_",      "/",      "\\",        "]",      "-",
    ".",      " ",      "\t",     "é",      "É",      "\u017F",    "\u0131", "\u0130",
    "\u212A", "\u2003", "\u00A0", "\u0663", "\u0301", "\U0001F600"};

static void
append_random_text(struct buffer *out, uint64_t *seed, size_t count, bool has_newlines,
                   bool is_ascii)
{
	for (size_t i = 0; i < count; i++) {
		const char *fragment = CHOOSE(seed, text_fragments);

		if (has_newlines && random_below(seed, 10) == 0)
			fragment = "\n";
		buffer_append_string(out,
		                     is_ascii && (uint8_t)fragment[0] >= 0x80 ? "a" : fragment);
	}
}

static enum match_result
search_once(const char *source, struct bytes text)
{
	struct error err;
	struct search_pattern *pattern = search_pattern_new(source, PATTERN_REGEX, &err);

	if (!pattern)
		fail_msg("%s", err.message);
	enum match_result result = search_pattern_match(pattern, text);

	search_pattern_free(pattern);
	return result;
}

/* Asserts that `source` matches as regexec() does on `text_count` random texts. */
static void
compare_with_regexec(const char *source, bool ignore_case, size_t text_count, size_t max_len,
                     bool has_newlines, uint64_t *seed, size_t result_counts[2])
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};
	struct error err;
	regex_t reference;
	struct search_pattern *pattern = search_pattern_new(
	    source, ignore_case ? PATTERN_REGEX_IGNORE_CASE : PATTERN_REGEX, &err);

	if (!pattern)
		fail_msg("%s", err.message);
	assert_int_equal(
	    regcomp(&reference, source, REG_EXTENDED | REG_NOSUB | (ignore_case ? REG_ICASE : 0)),
	    0);
	for (size_t i = 0; i < text_count; i++) {
		text.len = 0;
		append_random_text(&text, seed, random_below(seed, max_len + 1), has_newlines,
		                   i % 3 == 0);
		bool matches = regexec(&reference, buffer_get_string(&text), 0, nullptr, 0) == 0;

		if (search_pattern_match(pattern, buffer_get_bytes(&text)) !=
		    (matches ? MATCH_FOUND : MATCH_NOT_FOUND))
			fail_msg("/%s/ with ignore_case=%d on \"%s\": expected %d", source,
			         ignore_case, text.ptr, matches);
		result_counts[matches]++;
	}
	regfree(&reference);
	search_pattern_free(pattern);
}

TEST(test_search_matches_regexec)
{
	static const char *const sources[] = {
	    "ab+c", "^a", "c$", "(^|/)b/", "^a|cc/", "b.é", "\\bab\\b", "[/]{3}", "a.b",
	    "a[^b]{2}c", "as|ai|ak", "a[r-t]", "a[^a-z]", "a\\wb", "a\\sb", "\\<a\\>", "^.{9}$",
	    "a[ -~]c", "a[[:alpha:]]b", "a[^[:upper:]]b", "a.*b.*c.*k$", "a.*{2}bc",
	    /* These exhaust the backtracking budget, so the DFA decides them. */
	    "^(.|..)*ab$", "(.*a|.*b){4}k\\w$", "^([^é]+)+[[:punct:]]\\b.$"};
	uint64_t seed = 1;
	size_t result_counts[2] = {};

	for (size_t i = 0; i < 2 * COUNT_OF(sources); i++)
		compare_with_regexec(sources[i / 2], i % 2, 100, 200, true, &seed, result_counts);
	assert_true(result_counts[false] > 300 && result_counts[true] > 300);
}

/* glibc loses an assertion when it copies a repeated group, so none is generated there. */
static void
append_random_regex(struct buffer *out, uint64_t *seed, unsigned depth, bool allows_assertions)
{
	static const char *const atoms[] = {"a",
	                                    "a",
	                                    "b",
	                                    "c",
	                                    "A",
	                                    "k",
	                                    "s",
	                                    "I",
	                                    "é",
	                                    "É",
	                                    " ",
	                                    "/",
	                                    "]",
	                                    "}",
	                                    ".",
	                                    ".",
	                                    "\\.",
	                                    "\\\\",
	                                    "\\w",
	                                    "\\W",
	                                    "\\s",
	                                    "\\S",
	                                    "[ab]",
	                                    "[^a]",
	                                    "[a-k]",
	                                    "[^A-Z]",
	                                    "[_-~]",
	                                    "[\\.]",
	                                    "[\\]",
	                                    "[^\\\\]",
	                                    "[]a]",
	                                    "[^]]",
	                                    "[a-]",
	                                    "[--/]",
	                                    "[éb]",
	                                    "[[.a.]-c]",
	                                    "[[=a=]]",
	                                    "[[:alpha:]]",
	                                    "[^[:alpha:]1]",
	                                    "[[:upper:]]",
	                                    "[[:lower:]_]",
	                                    "[[:punct:][:digit:]]",
	                                    "[^[:alnum:][:space:]]",
	                                    "[[:blank:]]",
	                                    "[[:graph:]]"};
	static const char *const quantifiers[] = {"*",    "+",     "?",    "+?",  "*?",
	                                          "??",   "++",    "*+",   "{2}", "{0}",
	                                          "{,2}", "{1,2}", "{2,}", "{,}", "{1,2}{2}"};
	static const char *const assertions[] = {"^",   "$",   "\\<", "\\>",
	                                         "\\b", "\\B", "\\`", "\\'"};

	for (size_t count = 1 + random_below(seed, 4); count > 0; count--) {
		uint32_t kind = random_below(seed, 12);
		bool is_repeated = random_below(seed, 3) == 0;

		if (kind == 0 && allows_assertions) {
			buffer_append_string(out, CHOOSE(seed, assertions));
			continue;
		}
		if (kind == 1) {
			buffer_append_char(out, '|');
			continue;
		}
		if (kind <= 3 && depth < 2) {
			buffer_append_char(out, '(');
			append_random_regex(out, seed, depth + 1,
			                    allows_assertions && !is_repeated);
			buffer_append_char(out, ')');
		} else {
			buffer_append_string(out, CHOOSE(seed, atoms));
		}
		buffer_append_string(out, is_repeated ? CHOOSE(seed, quantifiers) : "");
	}
}

TEST(test_random_patterns_match_as_in_regexec)
{
	[[gnu::cleanup(buffer_free)]] struct buffer body = {}, source = {};
	uint64_t seed = 2;
	size_t result_counts[2] = {};

	for (size_t i = 0; i < 2000; i++) {
		body.len = source.len = 0;
		append_random_regex(&body, &seed, 0, true);
		/* Next to a newline that the pattern consumes, glibc lets ^ and $ match, unlike
		 * POSIX. */
		bool has_newlines = !strpbrk(buffer_get_string(&body), "^$");

		buffer_printf(&source, i % 3 == 0 ? "^(%s)$" : "%s", body.ptr);
		compare_with_regexec(buffer_get_string(&source), i % 2, 30, 6, has_newlines, &seed,
		                     result_counts);
	}
	assert_true(result_counts[false] > 10000 && result_counts[true] > 10000);
}

/* Only blocks that are old and stable, because glibc and PCRE2 may differ in Unicode version. */
TEST(test_classes_match_iswctype)
{
	static const char *const names[] = {"alpha", "alnum", "digit", "xdigit", "upper", "lower",
	                                    "space", "blank", "cntrl", "graph",  "print", "punct"};
	static const uint32_t ranges[][2] = {{1, 0x362},       {0x400, 0x4FF},   {0x660, 0x66F},
	                                     {0x2000, 0x2064}, {0x2160, 0x2188}, {0x3000, 0x3096},
	                                     {0xE000, 0xE001}, {0xFFFD, 0xFFFF}};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		for (size_t range = 0; range < COUNT_OF(ranges); range++)
			for (uint32_t code_point = ranges[range][0]; code_point <= ranges[range][1];
			     code_point++)
				if (regex_class_contains(bytes_from_string(names[i]), code_point) !=
				    (iswctype(code_point, wctype(names[i])) != 0))
					fail_msg("[:%s:] differs at U+%04X", names[i], code_point);
}

TEST(test_newlines_nuls_invalid_bytes_and_perl_syntax)
{
	const struct {
		const char *source;
		struct bytes text;
		bool matches;
	} cases[] = {
	    {"a$", BYTES("a\n"), false},
	    {"^b", BYTES("a\nb"), false},
	    {".^b", BYTES("a\nb"), false},
	    {"^a.b$", BYTES("a\nb"), true},
	    {"^a[[:cntrl:]]b$", BYTES("a\0b"), true},
	    {"[\1-\37]", BYTES("a\0"), true},
	    {"^a$", BYTES("a\0"), false},
	    {"^a..z$", BYTES("a\xFF\xC3z"), true},
	    {"\\bz", BYTES("a\xFFz"), true},
	    {"^\\d+$", BYTES("042"), true},
	    {"\\d", BYTES("d\u0663"), false},
	    {"^\\D[\\d.]+$", BYTES("v1.2"), true},
	    {"^[\\\\d]+$", BYTES("\\d"), true},
	    {"^[\\w-]+\\t\\n$", BYTES("é-1\t\n"), true},
	    {"(?i)drop (?:table|índex)", BYTES("Drop ÍNDEX"), true},
	    {"^(?i)select", BYTES("SeLeCt"), true},
	    {"^(?i)select", BYTES(" select"), false},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (search_once(cases[i].source, cases[i].text) !=
		    (cases[i].matches ? MATCH_FOUND : MATCH_NOT_FOUND))
			fail_msg("/%s/: expected %d", cases[i].source, cases[i].matches);
}

TEST(test_search_rejects_invalid_or_unsupported_syntax)
{
	static const char *const sources[] = {
	    "(a)\\1", "(?=a)", "a(?i)b", "(*F)", "[\\S]",      "[a\\-z]",   "[\\w-.]", "a)(b",
	    "\\Qa",   "a\\",   "[",      "(",    "[[:alfa:]]", "[[:alpha]", "[z-a]",   "*a",
	    "^*",     "a{",    "a{}",    "a{x}", "a{2,1}",     "a{1,2,3}",  "\xFF"};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (search_pattern_new(sources[i], PATTERN_REGEX, &err))
			fail_msg("/%s/ was accepted", sources[i]);
}

/* With backtracking alone, each of these takes quadratic time or worse. */
TEST(test_long_text_is_decided_within_budget)
{
	static const char *const sources[] = {
	    "[a-z]+@[a-z]+!", "a[a-z]+@x!",  "a.*a.*@x!",          "(a+)+@x!",
	    "^(a|aa)*@x!",    ".{0,500}@x!", "\\<[[:alpha:]]+@x!", "a(\\w|-){1,20}@x!"};
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	while (text.len < 100000)
		buffer_append_char(&text, 'a');
	buffer_append_string(&text, "@x!");
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		assert_int_equal(search_once(sources[i], buffer_get_bytes(&text)), MATCH_FOUND);
		text.ptr[text.len - 2] = '?';
		assert_int_equal(search_once(sources[i], buffer_get_bytes(&text)), MATCH_NOT_FOUND);
		text.ptr[text.len - 2] = 'x';
	}
}

TEST(test_exhausted_budget_is_not_a_mismatch)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	while (text.len < 200000)
		buffer_append_char(&text, 'a');
	buffer_append_char(&text, '!');
	assert_int_equal(search_once("a[ab]{1,900}!", buffer_get_bytes(&text)),
	                 MATCH_LIMIT_EXCEEDED);
}

/* glibc also tries a multibyte name byte by byte, so `?` and sets are compared on ASCII only. */
TEST(test_glob_matches_fnmatch)
{
	static const char *const elements[] = {"*",          "*",
	                                       "a",          "b",
	                                       "A",          "/",
	                                       ".",          "é",
	                                       "É",          "\\*",
	                                       "\\\\",       "\\a",
	                                       "]",          "?",
	                                       "[ab]",       "[!a]",
	                                       "[^a-c]",     "[A-Z]",
	                                       "[]a]",       "[a-]",
	                                       "[\\]]",      "[[:digit:]_]",
	                                       "[[:upper:]]"};
	[[gnu::cleanup(buffer_free)]] struct buffer glob = {}, name = {};
	uint64_t seed = 3;
	size_t match_count = 0;

	for (size_t i = 0; i < 100000; i++) {
		glob.len = name.len = 0;
		for (size_t count = random_below(&seed, 5); count > 0; count--)
			buffer_append_string(&glob, CHOOSE(&seed, elements));
		append_random_text(&name, &seed, random_below(&seed, 5), true,
		                   strpbrk(buffer_get_string(&glob), "?["));
		bool matches =
		    fnmatch(glob.ptr, buffer_get_string(&name), i % 2 ? FNM_CASEFOLD : 0) == 0;

		if (glob_matches(glob.ptr, buffer_get_bytes(&name), i % 2) != matches)
			fail_msg("\"%s\" with ignore_case=%zu on \"%s\": expected %d", glob.ptr,
			         i % 2, name.ptr, matches);
		match_count += matches;
	}
	assert_true(match_count > 5000);
	assert_true(glob_matches("?[é][[:alpha:]]", BYTES("üÉ語"), true));
	assert_true(glob_matches("a[?", BYTES("a[\xFF"), false));
	assert_false(glob_matches("rea?", BYTES("read\0more"), false));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_search_matches_regexec),
	    cmocka_unit_test(test_random_patterns_match_as_in_regexec),
	    cmocka_unit_test(test_classes_match_iswctype),
	    cmocka_unit_test(test_newlines_nuls_invalid_bytes_and_perl_syntax),
	    cmocka_unit_test(test_search_rejects_invalid_or_unsupported_syntax),
	    cmocka_unit_test(test_long_text_is_decided_within_budget),
	    cmocka_unit_test(test_exhausted_budget_is_not_a_mismatch),
	    cmocka_unit_test(test_glob_matches_fnmatch),
	};

	program_init("test_search_pattern");
	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
