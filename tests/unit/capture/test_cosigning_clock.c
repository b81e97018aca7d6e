#include "tests/unit/unit.h"

#include "capture/witness/cosigning_clock.h"
#include "formats/os/clock.h"

static constexpr int64_t START_S = 1'800'000'000;
static constexpr int64_t READ_FAILED = -1;

static int64_t realtime_s, monotonic_s;

/* These two definitions replace formats/os/clock.c at link time. */
int64_t
timestamp_get_realtime(void)
{
	return realtime_s * SECOND_US;
}

int64_t
timestamp_get_monotonic(void)
{
	return monotonic_s * SECOND_US;
}

static struct cosigning_clock
start_clock_at(int64_t time_s)
{
	struct cosigning_clock clock;

	realtime_s = time_s;
	monotonic_s = 0;
	cosigning_clock_init(&clock);
	return clock;
}

static int64_t
read_timestamp(struct cosigning_clock *clock, int64_t latest_s)
{
	struct error err;
	int64_t timestamp_s;

	return cosigning_clock_read(clock, latest_s, &timestamp_s, &err) ? timestamp_s
	                                                                 : READ_FAILED;
}

TEST(test_unset_clock_fails)
{
	static const int64_t times_s[] = {-1, 0, 1, 86400, 253'402'300'800};

	for (size_t i = 0; i < COUNT_OF(times_s); i++) {
		struct cosigning_clock clock = start_clock_at(times_s[i]);

		assert_int_equal(read_timestamp(&clock, 0), READ_FAILED);
	}
}

TEST(test_timestamp_never_decreases)
{
	struct cosigning_clock clock = start_clock_at(START_S);

	assert_int_equal(read_timestamp(&clock, START_S - 1), START_S);
	assert_int_equal(read_timestamp(&clock, START_S + 10), START_S + 10);
	assert_int_equal(read_timestamp(&clock, START_S + 11), READ_FAILED);
}

TEST(test_step_back_while_idle_fails_until_corrected)
{
	struct cosigning_clock clock = start_clock_at(START_S);

	monotonic_s = 7200;
	realtime_s = START_S + 3600;
	assert_int_equal(read_timestamp(&clock, START_S), READ_FAILED);
	realtime_s = START_S + 7200;
	assert_int_equal(read_timestamp(&clock, START_S), START_S + 7200);
}

TEST(test_small_steps_back_accumulate)
{
	struct cosigning_clock clock = start_clock_at(START_S);

	realtime_s = START_S + 1000;
	assert_int_equal(read_timestamp(&clock, 0), START_S + 1000);
	realtime_s -= 6;
	assert_int_equal(read_timestamp(&clock, 0), START_S + 994);
	realtime_s -= 6;
	assert_int_equal(read_timestamp(&clock, 0), READ_FAILED);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(test_unset_clock_fails),
	    cmocka_unit_test(test_timestamp_never_decreases),
	    cmocka_unit_test(test_step_back_while_idle_fails_until_corrected),
	    cmocka_unit_test(test_small_steps_back_accumulate),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
