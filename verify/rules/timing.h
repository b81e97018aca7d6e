/* The rule for timestamps that contradict the order of recording. */
#ifndef VERIFY_RULES_TIMING_H
#define VERIFY_RULES_TIMING_H

#include "formats/base/timestamp.h"

/* Covers NTP steps, leap seconds and the clock skew between hosts that share a store. */
constexpr int64_t CLOCK_TOLERANCE_US = 5 * 60 * SECOND_US;

/* Whether `time_us` precedes `reference_us`, which was recorded first, by over the tolerance. */
static inline bool
timing_is_reversed(int64_t time_us, int64_t reference_us)
{
	return time_us + CLOCK_TOLERANCE_US < reference_us;
}

/*
 * Returns the reference for the timestamp after `time_us`. It is the maximum so far, so that small
 * backward steps accumulate, and restarts at a reversal, so that one clock reset is one finding.
 */
static inline int64_t
timing_advance_reference(int64_t time_us, int64_t reference_us)
{
	return time_us > reference_us || timing_is_reversed(time_us, reference_us) ? time_us
	                                                                           : reference_us;
}

#endif
