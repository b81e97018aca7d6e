#include "audit/query/time_parse.h"

#include "formats/base/ascii.h"
#include "formats/base/date_parse.h"

/* Fails if a daylight saving time transition skips or repeats `local_us`. */
static bool
convert_local_to_utc(struct time_zone *zone, const char *text, int64_t local_us, int64_t *time_us,
                     struct error *err)
{
	int64_t offset_before_us = time_zone_get_offset(zone, local_us - DAY_US),
	        offset_after_us = time_zone_get_offset(zone, local_us + DAY_US);
	bool is_valid_before =
	    time_zone_get_offset(zone, local_us - offset_before_us) == offset_before_us;
	bool is_valid_after =
	    time_zone_get_offset(zone, local_us - offset_after_us) == offset_after_us;

	*time_us = local_us - (is_valid_before ? offset_before_us : offset_after_us);
	if (offset_before_us == offset_after_us || is_valid_before != is_valid_after)
		return true;
	return FAIL(err,
	            "\"%s\" %s in %s because of a daylight saving time transition; add a UTC "
	            "offset, such as +01:00",
	            text, is_valid_before ? "is ambiguous: it occurs twice" : "does not exist",
	            zone->name);
}

bool
time_parse(struct time_zone *zone, const char *text, int64_t now_us, int64_t *time_us,
           struct error *err)
{
	int64_t duration_us = 0,
	        today_us = time_floor(now_us + time_zone_get_offset(zone, now_us), DAY_US);
	const char *rest = ascii_strings_equal_nocase(text, "now")
	                       ? ""
	                       : date_parse_duration_prefix(text, &duration_us);

	if (rest && (*rest == '\0' || ascii_strings_equal_nocase(rest, "ago"))) {
		*time_us = now_us - duration_us;
		return true;
	}
	if (ascii_strings_equal_nocase(text, "today"))
		return convert_local_to_utc(zone, text, today_us, time_us, err);
	if (ascii_strings_equal_nocase(text, "yesterday"))
		return convert_local_to_utc(zone, text, today_us - DAY_US, time_us, err);
	bool has_offset;

	if (!date_parse(text, time_us, &has_offset, err))
		return false;
	return has_offset || convert_local_to_utc(zone, text, *time_us, time_us, err);
}
