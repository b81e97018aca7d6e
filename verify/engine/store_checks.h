/* Checks that need the complete input: copies of a log, heads, and each store's log numbers. */
#ifndef VERIFY_ENGINE_STORE_CHECKS_H
#define VERIFY_ENGINE_STORE_CHECKS_H

#include "verify/engine/log_state.h"
#include "verify/engine/results.h"

struct store_checks {
	struct results *results;
	struct map logs;
	struct expected_head *expected_heads;
	size_t expected_head_count;
	struct map referenced_heads; /* the distinct heads in `open` entries */
	/* The class of LOG_NOT_CLOSED depends on logs that may come later in the input. */
	struct map unclosed_copies;
	const char *unclosed_source; /* the file of the latest unclosed copy */
	uint64_t unclosed_count;     /* in that file */
};

void store_checks_init(struct store_checks *checks, struct results *results);
/* Returns the state of `log`, which borrows `location->source` until store_checks_finish(). */
struct log_state *store_checks_begin_copy(struct store_checks *checks, struct bytes log,
                                          const struct source_location *location);
/* Must be called for each `open` entry, and for every entry if `log->head_count` is not 0. */
void store_checks_observe_entry(struct store_checks *checks, struct log_state *log,
                                const struct checked_entry *checked);
/*
 * Defers LOG_NOT_CLOSED for a copy of `log` to store_checks_finish(). `end->location.source` must
 * stay valid until then.
 */
void store_checks_add_unclosed_copy(struct store_checks *checks, const struct log_state *log,
                                    const struct copy_end *end, bool has_partial_line);
void store_checks_end_copy(struct store_checks *checks, struct log_state *log,
                           const struct copy_end *end);
/*
 * Reports the deferred findings and frees `checks`. `log_is_standalone` is true if the input is one
 * log that is alone, as docs/format.md defines it.
 */
void store_checks_finish(struct store_checks *checks, bool log_is_standalone);

#endif
