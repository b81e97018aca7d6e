#include "tests/unit/unit.h"

#include "audit/commands/system_time_zone.h"
#include "audit/query/time_parse.h"

constexpr int64_t NOW_US = 1796115600000000; /* 2026-12-01T09:00:00Z */

TEST(test_time_parse_accepts_equivalent_formats)
{
	static const char *const cases[][3] = {
	    {"UTC", "2026-12-01", "2026-12-01T00:00:00Z"},
	    {"UTC", " 2026/12/1 ", "2026-12-01T00:00:00Z"},
	    {"UTC", "20261201", "2026-12-01T00:00:00Z"},
	    {"UTC", "1 december 2026", "2026-12-01T00:00:00Z"},
	    {"UTC", "Dec 1, 2026 2:30 PM", "2026-12-01T14:30:00Z"},
	    {"UTC", "2026-12-01 12:05 am", "2026-12-01T00:05:00Z"},
	    {"UTC", "2026-12-01 2:00", "2026-12-01T02:00:00Z"},
	    {"UTC", "2026-12-01t02:00:03,25z", "2026-12-01T02:00:03.25Z"},
	    {"UTC", "2026-12-01 02:00 -0530", "2026-12-01T07:30:00Z"},
	    {"UTC", "2026-12-01 02:00 UTC+2", "2026-12-01T00:00:00Z"},
	    {"UTC", "24h", "2026-11-30T09:00:00Z"},
	    {"UTC", "1h30m", "2026-12-01T07:30:00Z"},
	    {"UTC", "2 Weeks ago", "2026-11-17T09:00:00Z"},
	    {"UTC+2", "2026-12-01", "2026-11-30T22:00:00Z"},
	    {"Pacific/Honolulu", "today", "2026-11-30T10:00:00Z"},
	    {"Europe/Zurich", "2026-10-25 03:00", "2026-10-25T02:00:00Z"},
	    {"Europe/Zurich", "2026-10-25 01:59", "2026-10-24T23:59:00Z"},
	    {"Europe/Zurich", "2026-03-29 03:00", "2026-03-29T01:00:00Z"},
	};
	struct time_zone zone;
	struct error err;
	int64_t actual_us, expected_us;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(system_time_zone_load(&zone, cases[i][0], &err));
		assert_true(timestamp_parse_rfc3339(bytes_from_string(cases[i][2]), &expected_us));
		if (!time_parse(&zone, cases[i][1], NOW_US, &actual_us, &err) ||
		    actual_us != expected_us)
			fail_msg("%s", cases[i][1]);
	}
}

TEST(test_time_parse_rejects_ambiguous_input)
{
	static const char *const cases[] = {
	    "01/12/2026",
	    "1.12.2026",
	    "26-12-01",
	    "2026-02-30",
	    "2026-13-01",
	    "2026-12",
	    "2026",
	    "1 Dec 26",
	    "02:00",
	    "24",
	    "1M",
	    "1y",
	    "1796115600",
	    "2026-12-011",
	    "2026-12-01 02",
	    "2026-12-01 24:00",
	    "2026-12-01 02:00 EST",
	    "2026-12-01 02:00.5",
	    "99999999999999999999d",
	    "2026-12-01 13:00 pm",
	    "2026-12-01-02",
	    "2026-12-01-02:00",
	    "",
	};
	struct time_zone zone;
	struct error err;
	int64_t time_us;

	assert_true(system_time_zone_load(&zone, "UTC", &err));
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (time_parse(&zone, cases[i], NOW_US, &time_us, &err))
			fail_msg("%s", cases[i]);
}

TEST(test_formatted_time_round_trips)
{
	static const char *const zones[] = {"UTC", "America/St_Johns", "Australia/Lord_Howe",
	                                    "-09:30"};
	struct buffer text = {};
	struct time_zone zone;
	struct error err;
	uint64_t seed = 1;

	for (size_t i = 0; i < 4000; i++) {
		int64_t time_us = NOW_US + (int64_t)random_below(&seed, 70000000) * 999983,
		        actual_us;

		assert_true(i % 1000 != 0 || system_time_zone_load(&zone, zones[i / 1000], &err));
		text.len = 0;
		time_zone_format_time(&zone, &text, time_us,
		                      i % 2 == 0 ? TIME_STYLE_OFFSET : TIME_STYLE_UTC);
		assert_true(time_parse(&zone, buffer_get_string(&text), NOW_US, &actual_us, &err));
		assert_int_equal(actual_us, time_us);
	}
	buffer_free(&text);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_time_parse_accepts_equivalent_formats),
	    cmocka_unit_test(test_time_parse_rejects_ambiguous_input),
	    cmocka_unit_test(test_formatted_time_round_trips),
	};

	program_init("test_time_parse");
	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
