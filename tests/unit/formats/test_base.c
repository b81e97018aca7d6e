#include "formats/os/usage.h"
#include "tests/unit/unit.h"

#include <getopt.h>
#include <stdio.h>

#include "formats/base/escape.h"
#include "formats/base/map.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"

TEST(test_timestamp_round_trips_through_gmtime)
{
	const int64_t year_0_us = INT64_C(-62167219200) * SECOND_US;
	uint64_t seed = 1;

	for (int i = 0; i < 50000; i++) {
		int64_t expected = year_0_us + random_below(&seed, 3652425) * DAY_US +
		                   random_below(&seed, 86400) * SECOND_US +
		                   random_below(&seed, SECOND_US);
		struct timestamp_text text = timestamp_format(expected);
		int64_t actual;

		assert_true(timestamp_parse_record(bytes_from_string(text.text), &actual));
		assert_true(actual == expected);
	}
}

TEST(test_rfc3339_accepts_only_valid_forms)
{
	static const char *const equivalent[] = {
	    "2027-01-01T00:00:00Z", "2027-01-01t00:00:00.0000009z", "2027-01-01 05:30:00+05:30",
	    "2026-12-31T23:59:60-00:00"};
	static const char *const invalid[] = {"2027-01-01",
	                                      "2027-01-01T00:00:00",
	                                      "2027-02-29T00:00:00Z",
	                                      "2100-02-29T00:00:00Z",
	                                      "2027-01-01T24:00:00Z",
	                                      "2027-01-01T00:00:00.Z",
	                                      "2027-01-01T00:00:00+24:00"};
	int64_t actual;

	for (size_t i = 0; i < COUNT_OF(equivalent); i++) {
		assert_true(timestamp_parse_rfc3339(bytes_from_string(equivalent[i]), &actual));
		assert_true(actual == INT64_C(1798761600) * SECOND_US);
		assert_false(timestamp_parse_record(bytes_from_string(equivalent[i]), &actual));
	}
	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		assert_false(timestamp_parse_rfc3339(bytes_from_string(invalid[i]), &actual));
}

TEST(test_escape_neutralizes_untrusted_text)
{
	struct bytes untrusted = BYTES("é<a>|`\033[2J\n\0\xC2\x9B\xE2\x80\xAE\xF3\xA0\x81\x81\xFF");
	struct buffer out = {};

	escape_terminal(&out, untrusted);
	assert_buffer(&out, "é<a>|`\\u001b[2J\\n\\u0000\\u009b\\u202e\\u{e0041}\\xff");
	escape_markup(&out, BYTES("<a b='&\"'>\x01"));
	assert_buffer(&out, "&lt;a b=&#39;&amp;&quot;&#39;&gt;\\u0001");
	escape_markdown(&out, BYTES("a|`@b\n"));
	assert_buffer(&out, "`a\\u007c\\u0060@b\\n`");
	utf8_append_lossy(&out, BYTES("a\xC3 \xC3\xA9"));
	assert_buffer(&out, "a\xEF\xBF\xBD é");
	assert_int_equal(utf8_truncate(BYTES("a€"), 3).len, 1);
}

TEST(test_map_preserves_insertion_order)
{
	struct map map = MAP_OF(int);
	int expected = 1;

	for (int i = 0; i < 1000; i++)
		*(int *)map_put(&map, (struct bytes){(char *)&i, sizeof(i)}, nullptr) = i;
	for (int i = 0; i < 1000; i += 2)
		map_remove(&map, map_find(&map, (struct bytes){(char *)&i, sizeof(i)}));
	for (int *value = map_get_first(&map); value; value = map_get_next(value), expected += 2) {
		assert_int_equal(*value, expected);
		assert_ptr_equal(map_find(&map, map_get_key(&map, value)), value);
	}
	assert_int_equal(expected, 1001);
	assert_int_equal(map.count, 500);
	map_clear(&map);
}

TEST(test_option_error_omits_option_value)
{
	static const struct option options[] = {{}};
	char program[] = "program", argument[] = "--tokn=secret",
	     *argv[] = {program, argument, nullptr};
	char output[256] = {};
	FILE *saved_stderr = stderr;

	stderr = fmemopen(output, sizeof(output), "w");
	int status = usage_report_option_error(getopt_long(2, argv, ":", options, nullptr), argv);

	fclose(stderr);
	stderr = saved_stderr;
	assert_int_equal(status, EXIT_ERROR);
	assert_non_null(strstr(output, "unknown option --tokn=VALUE\n"));
	assert_null(strstr(output, "secret"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_timestamp_round_trips_through_gmtime),
	    cmocka_unit_test(test_rfc3339_accepts_only_valid_forms),
	    cmocka_unit_test(test_escape_neutralizes_untrusted_text),
	    cmocka_unit_test(test_map_preserves_insertion_order),
	    cmocka_unit_test(test_option_error_omits_option_value),
	};

	program_init("test_base");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
