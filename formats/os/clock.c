#include "formats/os/clock.h"

#include <time.h>

static int64_t
read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t
timestamp_get_realtime(void)
{
	return read_clock(CLOCK_REALTIME);
}

int64_t
timestamp_get_monotonic(void)
{
	return read_clock(CLOCK_MONOTONIC);
}
