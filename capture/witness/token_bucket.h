/* A rate limit that allows a burst of one minute's tokens. */
#ifndef CAPTURE_WITNESS_TOKEN_BUCKET_H
#define CAPTURE_WITNESS_TOKEN_BUCKET_H

#include <stdint.h>

/* Initialize with {}, which is a full bucket. */
struct token_bucket {
	int64_t full_at_us; /* on the monotonic clock */
};

/* Removes one token, or returns false if `bucket` is empty. `tokens_per_minute` must not be 0. */
[[nodiscard]] bool token_bucket_take(struct token_bucket *bucket, uint64_t tokens_per_minute);

#endif
