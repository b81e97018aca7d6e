/* Compares the locale-independent functions with the C library's. */
#include <ctype.h>
#include <gnu/libc-version.h>
#include <locale.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "formats/base/ascii.h"
#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/base/unicode.h"
#include "formats/json/number.h"
#include "tests/unit/unit.h"

TEST(test_ascii_functions_match_the_c_locale)
{
	for (int c = -128; c < 256; c++) {
		assert_int_equal(ascii_is_alpha(c), isalpha((uint8_t)c) != 0);
		assert_int_equal(ascii_is_alnum(c), isalnum((uint8_t)c) != 0);
		assert_int_equal(ascii_is_xdigit(c), isxdigit((uint8_t)c) != 0);
		assert_int_equal((uint8_t)ascii_to_lower(c), tolower((uint8_t)c));
	}
}

TEST(test_non_ascii_letters_fold_to_their_case_variants)
{
	static const uint32_t pairs[][2] = {{0x130, 'i'},       {0x131, 'i'},   {0x17F, 's'},
	                                    {0x212A, 'k'},      {0x3C2, 0x3C3}, {0xC4, 0xE4},
	                                    {0x10400, 0x10428}, {0xD7, 0xD7}};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		assert_int_equal(unicode_fold_case(pairs[i][0]), pairs[i][1]);
}

TEST(test_unicode_tables_match_the_c_library)
{
	/* Other releases implement other versions of Unicode. */
	if (strcmp(gnu_get_libc_version(), "2.36") != 0)
		skip();
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (uint32_t code_point = 1; code_point <= 0x10FFFF; code_point++) {
		assert_int_equal(unicode_to_lower(code_point), towlower(code_point));
		assert_int_equal(unicode_to_upper(code_point), towupper(code_point));
		assert_int_equal(unicode_get_width(code_point), abs(wcwidth((wchar_t)code_point)));
	}
	setlocale(LC_CTYPE, "C");
}

TEST(test_number_to_double_matches_strtod)
{
	static const char *const exponents[] = {"",
	                                        "e0",
	                                        "E+17",
	                                        "e-7",
	                                        "e300",
	                                        "e-325",
	                                        "e99999999999999999999",
	                                        "e-99999999999999999999"};
	uint64_t seed = 1;

	for (size_t i = 0; i < 20000; i++) {
		int shift = (int)random_below(&seed, 32),
		    fraction_width = (int)random_below(&seed, 30);
		uint32_t integer = random_below(&seed, INT32_MAX) >> shift;
		AUTO_FREE char *token = memory_printf(
		    "%s%u.%0*u%s", i % 3 == 0 ? "-" : "", integer, fraction_width,
		    random_below(&seed, INT32_MAX), exponents[i % COUNT_OF(exponents)]);
		double expected = strtod(token, nullptr),
		       actual = number_to_double(bytes_from_string(token));

		assert_memory_equal(&actual, &expected, sizeof(double));
	}
}

TEST(test_timestamp_format_matches_gmtime_on_every_day_of_a_leap_cycle)
{
	constexpr time_t YEAR_0_SECONDS = -62167219200;

	for (time_t day = 0; day <= 146097; day++) {
		time_t seconds = YEAR_0_SECONDS + day * 86400 + day % 86400;
		char expected[TIMESTAMP_LEN + 1];
		struct tm fields;

		strftime(expected, sizeof(expected), "%4Y-%m-%dT%H:%M:%S.000001Z",
		         gmtime_r(&seconds, &fields));
		assert_string_equal(timestamp_format(seconds * SECOND_US + 1).text, expected);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_ascii_functions_match_the_c_locale),
	    cmocka_unit_test(test_non_ascii_letters_fold_to_their_case_variants),
	    cmocka_unit_test(test_unicode_tables_match_the_c_library),
	    cmocka_unit_test(test_number_to_double_matches_strtod),
	    cmocka_unit_test(test_timestamp_format_matches_gmtime_on_every_day_of_a_leap_cycle),
	};

	program_init("test_libc_replacements");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
