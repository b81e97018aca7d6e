/* Calls and their witness delays over time, as bar charts in SVG. */
#ifndef AUDIT_HTML_CHART_H
#define AUDIT_HTML_CHART_H

#include "audit/query/call_stats.h"
#include "audit/query/time_zone.h"

/*
 * Appends a chart of `stats` over `period`, in `zone`. `grouping` is GROUP_BY_TOOL, or
 * GROUP_BY_NONE for a chart by verdict. `stats` must be finished and contain a call.
 */
void chart_append(struct buffer *out, const struct call_stats *stats, const struct filter *period,
                  struct time_zone *zone, enum stats_grouping grouping);
/*
 * Appends a chart of the largest delay from a call of `stats` to its witness time, over `period`,
 * in `zone`. Delays over `max_delay_us` are highlighted. `stats` must contain a call.
 */
void chart_append_delays(struct buffer *out, const struct call_stats *stats,
                         const struct filter *period, struct time_zone *zone, int64_t max_delay_us);

#endif
