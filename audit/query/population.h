/* A set of receipt ids, with a digest that lets two parties compare their sets. */
#ifndef AUDIT_QUERY_POPULATION_H
#define AUDIT_QUERY_POPULATION_H

#include "formats/base/map.h"
#include "verify/rules/receipt.h"

struct population {
	struct map logs;
	struct log_calls *latest;
};

struct population population_init(void);
void population_add_receipt(struct population *population, const struct receipt *receipt);
/*
 * Returns the SHA-256 of the distinct ids in byte order, each followed by a line feed, like
 * `LC_ALL=C sort -u | sha256sum`. Sets *size to their count, and frees `population`.
 */
struct digest population_finish(struct population *population, uint64_t *size);

#endif
