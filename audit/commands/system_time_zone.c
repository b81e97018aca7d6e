#include "audit/commands/system_time_zone.h"

#include <strings.h>

#include "audit/commands/tz_database.h"
#include "formats/base/date_parse.h"

static int64_t
lookup_local_offset(int64_t time_us)
{
	return tz_database_get_offset(time_us / SECOND_US) / 60 * (60 * SECOND_US);
}

bool
system_time_zone_load(struct time_zone *zone, const char *name, struct error *err)
{
	bool is_local = strcasecmp(name, "local") == 0;
	int64_t offset_us;

	if (date_parse_offset(name, &offset_us)) {
		*zone = time_zone_create(name, offset_us, nullptr);
		return true;
	}
	/* EST and CET are in the tz database, but are ambiguous during daylight saving time. */
	if ((!is_local && !strchr(name, '/')) ||
	    !tz_database_select_zone(is_local ? nullptr : name))
		return FAIL(
		    err,
		    "--tz: \"%s\" is not a time zone; specify a name such as Europe/Zurich, an "
		    "offset such as +01:00, UTC or local",
		    name);
	*zone = time_zone_create(is_local ? "local time" : name, 0, lookup_local_offset);
	return true;
}
