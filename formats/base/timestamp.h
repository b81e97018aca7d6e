/* Timestamps, as microseconds since the Unix epoch. */
#ifndef FORMATS_BASE_TIMESTAMP_H
#define FORMATS_BASE_TIMESTAMP_H

#include "formats/base/bytes.h"

constexpr int64_t SECOND_US = 1000000;
constexpr int64_t DAY_US = 86400 * SECOND_US;
/* The length of the record format, 2027-01-02T12:00:00.000000Z. */
constexpr int TIMESTAMP_LEN = 27;

struct timestamp_text {
	char text[TIMESTAMP_LEN + 1];
};

/* Parses `text` into *time_us. Accepts only the record format. */
[[nodiscard]] bool timestamp_parse_record(struct bytes text, int64_t *time_us);
/*
 * Parses the RFC 3339 date-time `text` into *time_us, truncated to microseconds. The date-time
 * separator may be `T`, `t` or a space.
 */
[[nodiscard]] bool timestamp_parse_rfc3339(struct bytes text, int64_t *time_us);
/* Formats `time_us`, which must be in the years 0 to 9999, in the record format. */
struct timestamp_text timestamp_format(int64_t time_us);

#endif
