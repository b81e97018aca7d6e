/* Checks that each origin of the policy has one valid ledger, and that it covers the period. */
#ifndef VERIFY_ENGINE_LEDGER_CHECKS_H
#define VERIFY_ENGINE_LEDGER_CHECKS_H

#include "verify/engine/witnessed_logs.h"
#include "verify/engine/work_unit.h"

struct ledger_checks {
	struct results *results;
	struct witnessed_logs *witnessed_logs;
	struct map origins;
	/* A ledger could not be checked, so the absence of a head or a ledger proves nothing. */
	bool has_unchecked_ledger, has_unchecked_unknown_origin;

	/* The current file. */
	struct source_location location;
	struct origin_state *origin; /* nullptr unless the file is a ledger of the policy */
	bool is_primary;             /* its heads count: it is the first ledger of its origin */
	bool is_invalid;
};

/* Sets results->summary.witnessing.ledgers, which is allocated in results->arena. */
void ledger_checks_init(struct ledger_checks *checks, struct results *results,
                        struct witnessed_logs *witnessed_logs);
/* Consumes the next `chunk` of type CHUNK_LEDGER, whose signatures have been verified. */
void ledger_checks_add_chunk(struct ledger_checks *checks, const struct file_chunk *chunk);
/*
 * Reports the findings of the ledgers and of witnessed_logs_report(), which receives `input_logs`.
 * Sets results->summary.witnessing.is_period_covered.
 */
void ledger_checks_report(struct ledger_checks *checks, const struct map *input_logs);
void ledger_checks_free(struct ledger_checks *checks);

#endif
