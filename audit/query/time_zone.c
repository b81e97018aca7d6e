#include "audit/query/time_zone.h"

#include <stdlib.h>

constexpr int64_t MINUTE_US = 60 * SECOND_US;
constexpr size_t DATE_LEN = 10;

struct time_zone
time_zone_create(const char *name, int64_t offset_us, int64_t (*lookup_offset)(int64_t time_us))
{
	return (struct time_zone){name, lookup_offset, offset_us, INT64_MIN, INT64_MIN, {}};
}

int64_t
time_zone_get_offset(struct time_zone *zone, int64_t time_us)
{
	if (zone->lookup_offset && time_floor(time_us, MINUTE_US) != zone->cached_minute_us) {
		zone->cached_minute_us = time_floor(time_us, MINUTE_US);
		zone->offset_us = zone->lookup_offset(zone->cached_minute_us);
	}
	return zone->offset_us;
}

static void
append_digits(struct buffer *out, char separator, int64_t value, size_t count)
{
	char *cursor = buffer_reserve(out, count + 1);

	cursor[0] = separator;
	for (size_t i = count; i > 0; i--, value /= 10)
		cursor[i] = (char)('0' + value % 10);
	out->len += count + 1;
}

void
time_zone_format_time(struct time_zone *zone, struct buffer *out, int64_t time_us,
                      enum time_style style)
{
	int64_t offset_us = style == TIME_STYLE_UTC ? 0 : time_zone_get_offset(zone, time_us);
	int64_t day_us = time_floor(time_us + offset_us, DAY_US);
	int64_t time_of_day_us = time_us + offset_us - day_us, seconds = time_of_day_us / SECOND_US;

	if (day_us != zone->cached_day_us) {
		zone->cached_day_us = day_us;
		zone->cached_day = timestamp_format(day_us);
	}
	buffer_append(out, (struct bytes){zone->cached_day.text, DATE_LEN});
	append_digits(out, style >= TIME_STYLE_OFFSET ? 'T' : ' ', seconds / 3600, 2);
	append_digits(out, ':', seconds / 60 % 60, 2);
	append_digits(out, ':', seconds % 60, 2);
	if (style == TIME_STYLE_MILLISECONDS)
		append_digits(out, '.', time_of_day_us % SECOND_US / 1000, 3);
	if (style < TIME_STYLE_OFFSET)
		return;
	append_digits(out, '.', time_of_day_us % SECOND_US, 6);
	if (offset_us == 0) {
		buffer_append_char(out, 'Z');
		return;
	}
	int64_t minutes = llabs(offset_us) / MINUTE_US;

	append_digits(out, offset_us > 0 ? '+' : '-', minutes / 60, 2);
	append_digits(out, ':', minutes % 60, 2);
}
