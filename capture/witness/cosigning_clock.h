/*
 * The timestamps of cosignatures. A clock that is set back would let a log get back-dated entries
 * cosigned, so a time that is known to be too early is an error.
 */
#ifndef CAPTURE_WITNESS_COSIGNING_CLOCK_H
#define CAPTURE_WITNESS_COSIGNING_CLOCK_H

#include "formats/base/error.h"

struct cosigning_clock {
	int64_t max_offset_us; /* of the system clock from the monotonic clock */
};

void cosigning_clock_init(struct cosigning_clock *clock);
/*
 * Sets *timestamp_s to the Unix time, and never to less than `latest_s`, the key's latest
 * timestamp. Fails if the system clock is not set, is more than a few seconds before `latest_s`,
 * or was set back by more than that since cosigning_clock_init().
 */
[[nodiscard]] bool cosigning_clock_read(struct cosigning_clock *clock, int64_t latest_s,
                                        int64_t *timestamp_s, struct error *err);

#endif
