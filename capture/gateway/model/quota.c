#include "capture/gateway/model/quota.h"

#include <inttypes.h>

#include "capture/gateway/model/receipt_index.h"
#include "formats/os/clock.h"

static void
advance_window(struct rate_window *window)
{
	int64_t now = timestamp_get_monotonic() / SECOND_US;

	if (now - window->second >= WINDOW_SECONDS)
		*window = (struct rate_window){.second = now};
	while (window->second < now) {
		uint64_t *oldest = &window->counts[++window->second % WINDOW_SECONDS];

		window->total -= *oldest;
		*oldest = 0;
	}
}

static void
count_event(struct rate_window *window)
{
	window->counts[window->second % WINDOW_SECONDS]++;
	window->total++;
}

static unsigned
compute_retry_after(const struct rate_window *window)
{
	unsigned delay_s = 1;

	while (delay_s < WINDOW_SECONDS &&
	       window->counts[(window->second + delay_s) % WINDOW_SECONDS] == 0)
		delay_s++;
	return delay_s;
}

/* The daily write count is initialized from the receipt index, so a restart does not reset it. */
static struct quota *
get_quota(struct gateway *gateway, const struct actor *actor)
{
	struct quota *quota = map_put(&gateway->quotas, bytes_from_string(actor->label), nullptr);
	int64_t today = timestamp_get_realtime() / DAY_US;

	if (quota->day != today) {
		quota->day = today;
		quota->write_count =
		    receipt_index_count_writes(gateway->receipt_index, actor, today * DAY_US);
	}
	advance_window(&quota->calls);
	advance_window(&quota->refusals);
	advance_window(&quota->invalid_calls);
	return quota;
}

bool
quota_check(struct gateway *gateway, const struct actor *actor, bool is_write,
            struct api_error *api_err)
{
	const struct gateway_options *limits = gateway->options;
	const struct quota *quota = get_quota(gateway, actor);

	if (is_write && quota->write_count >= limits->writes_per_day) {
		API_FAIL(api_err, RATE_LIMITED,
		         "rate limit exceeded: %" PRIu64 " write calls per day (UTC)",
		         limits->writes_per_day);
		api_err->retry_after_s =
		    (unsigned)((DAY_US - timestamp_get_realtime() % DAY_US) / SECOND_US) + 1;
		return false;
	}
	const struct rate_window *busiest =
	    quota->invalid_calls.total > quota->calls.total ? &quota->invalid_calls : &quota->calls;

	if (busiest->total >= limits->calls_per_minute) {
		API_FAIL(api_err, RATE_LIMITED, "rate limit exceeded: %" PRIu64 " calls per minute",
		         limits->calls_per_minute);
		api_err->retry_after_s = compute_retry_after(busiest);
		return false;
	}
	return true;
}

int64_t
quota_acquire(struct gateway *gateway, const struct actor *actor, bool is_write)
{
	struct quota *quota = get_quota(gateway, actor);

	count_event(&quota->calls);
	quota->write_count += is_write;
	return quota->day;
}

void
quota_release_write(struct gateway *gateway, const struct actor *actor, int64_t day)
{
	struct quota *quota = get_quota(gateway, actor);

	if (quota->day == day && quota->write_count > 0)
		quota->write_count--;
}

bool
quota_count_refusal(struct gateway *gateway, const struct actor *actor, enum api_error_code code)
{
	struct quota *quota = get_quota(gateway, actor);

	if (code == API_ERROR_INVALID_ARGUMENTS)
		count_event(&quota->invalid_calls);
	count_event(&quota->refusals);
	return quota->refusals.total <= gateway->options->calls_per_minute;
}
