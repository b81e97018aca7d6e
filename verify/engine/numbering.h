/* The sequence of logs in each store: excerpts, gaps, forks and the order of their timestamps. */
#ifndef VERIFY_ENGINE_NUMBERING_H
#define VERIFY_ENGINE_NUMBERING_H

#include "verify/engine/results.h"

/*
 * Reports to `results` on `logs`, a map from log id to struct log_state. With
 * `accepts_excerpt`, a store need not start at its first log.
 */
void numbering_check_logs(struct results *results, const struct map *logs, bool accepts_excerpt);

#endif
