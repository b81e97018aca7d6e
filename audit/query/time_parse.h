/* Parses the absolute and relative times that users type. Ambiguous input is rejected. */
#ifndef AUDIT_QUERY_TIME_PARSE_H
#define AUDIT_QUERY_TIME_PARSE_H

#include "audit/query/time_zone.h"
#include "formats/base/error.h"

/*
 * Parses `text` as a date (see date_parse()), by default in `zone`, as "now", "today" or
 * "yesterday", or as a duration before `now_us`.
 */
[[nodiscard]] bool time_parse(struct time_zone *zone, const char *text, int64_t now_us,
                              int64_t *time_us, struct error *err);

#endif
