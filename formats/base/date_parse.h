/* Parses the dates, UTC offsets and durations that users type. Ambiguous input is rejected. */
#ifndef FORMATS_BASE_DATE_PARSE_H
#define FORMATS_BASE_DATE_PARSE_H

#include "formats/base/error.h"
#include "formats/base/timestamp.h"

/* Parses a duration at the start of `text`. Returns the remaining text, or nullptr on failure. */
const char *date_parse_duration_prefix(const char *text, int64_t *duration_us);
/* Parses `text` as a duration, such as "90s", "24h", "1h30m" or "7 days". */
[[nodiscard]] bool date_parse_duration(const char *text, int64_t *duration_us, struct error *err);
/* Parses `text`, such as "Z", "UTC", "+02:00", "-0500" or "UTC+2". East of UTC is positive. */
[[nodiscard]] bool date_parse_offset(const char *text, int64_t *offset_us);
/*
 * Parses `text` as a date with an optional time and UTC offset; the default offset is 0. Unless
 * `has_offset` is nullptr, sets it to true if `text` has an offset.
 */
[[nodiscard]] bool date_parse(const char *text, int64_t *time_us, bool *has_offset,
                              struct error *err);

#endif
