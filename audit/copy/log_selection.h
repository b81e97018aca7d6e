/* Selects the logs of a store that a bundle for a period must contain. */
#ifndef AUDIT_COPY_LOG_SELECTION_H
#define AUDIT_COPY_LOG_SELECTION_H

#include "audit/query/log_index.h"

/*
 * Returns the slice of `store` with the logs that may have entries in `period`, those whose id
 * is in `required_logs`, and all logs numbered between them. The slice includes both neighbours of
 * any missing log that could overlap `period`.
 */
struct indexed_store log_selection_select_period(const struct indexed_store *store,
                                                 const struct filter *period,
                                                 const struct map *required_logs);

#endif
