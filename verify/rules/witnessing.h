/* The rules of docs/ledger.md that relate witness times to the audited period. */
#ifndef VERIFY_RULES_WITNESSING_H
#define VERIFY_RULES_WITNESSING_H

#include "formats/ledger/witness_policy.h"
#include "verify/rules/timing.h"

/* The witness time of an entry that has none. It is later than every other time. */
constexpr int64_t NOT_WITNESSED_US = INT64_MAX;
constexpr int64_t DEFAULT_MAX_DELAY_US = DAY_US;

struct witnessing_options {
	/* Borrowed. If it is nullptr, ledgers are skipped and the other fields are ignored. */
	const struct witness_policy *policy;
	bool has_since, has_until;
	int64_t since_us, until_us, now_us, max_delay_us;
};

/* Returns true if an entry dated `date_us`, with witness time `witnessed_us`, is in the period. */
static inline bool
witnessing_is_in_period(const struct witnessing_options *options, int64_t date_us,
                        int64_t witnessed_us)
{
	if (options->has_since && witnessed_us <= options->since_us)
		return false;
	return !options->has_until || date_us < options->until_us;
}

/* Returns true if a witnessed checkpoint with `existed_at_us` can be the start checkpoint. */
static inline bool
witnessing_covers_start(const struct witnessing_options *options, int64_t existed_at_us)
{
	return options->has_since && existed_at_us <= options->since_us;
}

/* Returns true if a witnessed checkpoint with `current_at_us` is recent enough for the period. */
static inline bool
witnessing_covers_end(const struct witnessing_options *options, int64_t current_at_us)
{
	if (options->has_until)
		return current_at_us - options->until_us >= options->max_delay_us;
	return options->now_us - current_at_us <= options->max_delay_us;
}

#endif
