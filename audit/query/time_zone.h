/* A time zone, for parsing and formatting times. */
#ifndef AUDIT_QUERY_TIME_ZONE_H
#define AUDIT_QUERY_TIME_ZONE_H

#include "formats/base/buffer.h"
#include "formats/base/timestamp.h"

enum time_style {
	TIME_STYLE_SECONDS,      /* 2026-12-01 10:00:00, local time */
	TIME_STYLE_MILLISECONDS, /* 2026-12-01 10:00:00.025 */
	TIME_STYLE_OFFSET,       /* 2026-12-01T10:00:00.025000+01:00 */
	TIME_STYLE_UTC,          /* 2026-12-01T09:00:00.025000Z, as in records */
};

/* Initialize with time_zone_create(). It holds a cache, so one thread at a time may use it. */
struct time_zone {
	const char *name;
	int64_t (*lookup_offset)(int64_t time_us);
	/* Computing the offset and the date costs more than formatting the rest of a row. */
	int64_t offset_us, cached_minute_us, cached_day_us;
	struct timestamp_text cached_day;
};

/*
 * Returns a zone that borrows `name`. `lookup_offset` returns its UTC offset at a time, in whole
 * minutes as microseconds; if it is nullptr, the offset is always `offset_us`.
 */
struct time_zone time_zone_create(const char *name, int64_t offset_us,
                                  int64_t (*lookup_offset)(int64_t time_us));
/* Returns the UTC offset of `zone` at `time_us`, in microseconds. */
int64_t time_zone_get_offset(struct time_zone *zone, int64_t time_us);
void time_zone_format_time(struct time_zone *zone, struct buffer *out, int64_t time_us,
                           enum time_style style);

/* Rounds `time_us` down to a multiple of `step_us`, also if it is negative. */
static inline int64_t
time_floor(int64_t time_us, int64_t step_us)
{
	return time_us - (time_us % step_us + step_us) % step_us;
}

#endif
