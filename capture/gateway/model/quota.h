/* Per-user rate limits, shared by the REST and MCP endpoints. */
#ifndef CAPTURE_GATEWAY_MODEL_QUOTA_H
#define CAPTURE_GATEWAY_MODEL_QUOTA_H

#include "capture/gateway/model/gateway_context.h"

/* 60 buckets plus the current partial second, so that no 60-second interval exceeds the limit. */
constexpr int WINDOW_SECONDS = 61;

struct rate_window {
	int64_t second;
	uint64_t total, counts[WINDOW_SECONDS];
};

struct quota {
	struct rate_window calls, refusals;
	struct rate_window invalid_calls; /* invalid arguments, which also cost a validation */
	int64_t day;                      /* days since the epoch, in UTC */
	uint64_t write_count;
};

[[nodiscard]] bool quota_check(struct gateway *gateway, const struct actor *actor, bool is_write,
                               struct api_error *api_err);
/* Counts a call by `actor`. Returns the current day, for quota_release_write(). */
int64_t quota_acquire(struct gateway *gateway, const struct actor *actor, bool is_write);
/* Refunds a write that was counted on `day` and then rejected. */
void quota_release_write(struct gateway *gateway, const struct actor *actor, int64_t day);
/*
 * Counts a refusal. Returns false above the per-minute limit, where recording request bodies could
 * fill the disk.
 */
bool quota_count_refusal(struct gateway *gateway, const struct actor *actor,
                         enum api_error_code code);

#endif
