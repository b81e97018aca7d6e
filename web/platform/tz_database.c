#include "audit/commands/tz_database.h"

#include "web/platform/host.h"

static const char *selected_zone;

bool
tz_database_select_zone(const char *name)
{
	int32_t offset_seconds;

	if (host_get_utc_offset(name, 0, &offset_seconds) != 0)
		return false;
	selected_zone = name;
	return true;
}

int32_t
tz_database_get_offset(int64_t unix_seconds)
{
	int32_t offset_seconds = 0;

	host_get_utc_offset(selected_zone, unix_seconds, &offset_seconds);
	return offset_seconds;
}
