#include "capture/witness/cosigning_clock.h"

#include "formats/os/clock.h"

/* Allows leap seconds and NTP steps, and is far below a verifier's 5 minutes for clock skew. */
static constexpr int64_t STEP_BACK_MAX_S = 10;
/* 2020-01-01. A machine without a hardware clock starts in 1970. */
static constexpr int64_t TIMESTAMP_MIN_S = 1'577'836'800;
/* The end of the year 9999, after which a cosignature does not verify. */
static constexpr int64_t TIMESTAMP_MAX_S = 253'402'300'799;

void
cosigning_clock_init(struct cosigning_clock *clock)
{
	int64_t now_us = timestamp_get_realtime();

	clock->max_offset_us = now_us - timestamp_get_monotonic();
}

bool
cosigning_clock_read(struct cosigning_clock *clock, int64_t latest_s, int64_t *timestamp_s,
                     struct error *err)
{
	/* Two readings bound the offset, so that a suspended process sees no false step. */
	int64_t before_us = timestamp_get_monotonic();
	int64_t now_us = timestamp_get_realtime();
	int64_t offset_us = now_us - timestamp_get_monotonic();
	int64_t step_back_s = (clock->max_offset_us - (now_us - before_us)) / SECOND_US;
	int64_t now_s = now_us / SECOND_US;

	if (now_s < TIMESTAMP_MIN_S || now_s > TIMESTAMP_MAX_S)
		return FAIL(err, "the system clock is not set: the Unix time is %lld",
		            (long long)now_s);
	if (now_s + STEP_BACK_MAX_S < latest_s)
		return FAIL(err,
		            "the system clock is %lld s before this key's latest cosignature; "
		            "correct the clock or, if it is correct now, use a new key",
		            (long long)(latest_s - now_s));
	if (step_back_s > STEP_BACK_MAX_S)
		return FAIL(err,
		            "the system clock was set back by %lld s; correct the clock or, if it "
		            "is correct now, restart the witness",
		            (long long)step_back_s);
	if (offset_us > clock->max_offset_us)
		clock->max_offset_us = offset_us;
	*timestamp_s = now_s > latest_s ? now_s : latest_s;
	return true;
}
