#include "capture/witness/token_bucket.h"

#include "formats/os/clock.h"

static constexpr int64_t MINUTE_US = 60 * SECOND_US;

bool
token_bucket_take(struct token_bucket *bucket, uint64_t tokens_per_minute)
{
	int64_t now_us = timestamp_get_monotonic();
	int64_t full_at_us = (bucket->full_at_us > now_us ? bucket->full_at_us : now_us) +
	                     MINUTE_US / (int64_t)tokens_per_minute;

	if (full_at_us > now_us + MINUTE_US)
		return false;
	bucket->full_at_us = full_at_us;
	return true;
}
