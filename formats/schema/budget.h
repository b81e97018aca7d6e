/* A work limit in steps of a few nanoseconds, so that no result depends on the clock. */
#ifndef FORMATS_SCHEMA_BUDGET_H
#define FORMATS_SCHEMA_BUDGET_H

#include "formats/base/bytes.h"

/* The number of bytes that one step compares or counts. */
constexpr size_t BYTES_PER_STEP = 16;

struct step_budget {
	int64_t remaining_steps;
};

/* Subtracts `steps` from `budget`. Returns false if it is exhausted, which is permanent. */
static inline bool
budget_consume(struct step_budget *budget, size_t steps)
{
	budget->remaining_steps -= (int64_t)steps;
	return budget->remaining_steps >= 0;
}

#endif
