#include "audit/commands/tz_database.h"

#include <ctype.h>
#include <time.h>

#include "formats/base/memory.h"
#include "formats/os/file.h"

constexpr size_t ZONE_FILE_MAX_BYTES = MIB;

/* tzset() silently treats an unknown `name` as UTC. */
static bool
is_in_database(const char *name)
{
	const char *directory = getenv("TZDIR");
	AUTO_FREE char *path =
	    memory_printf("%s/%s", directory ? directory : "/usr/share/zoneinfo", name);
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	struct error ignored;
	return isalpha((uint8_t)name[0]) && !strstr(name, "..") &&
	       file_read(path, ZONE_FILE_MAX_BYTES, &file, &ignored) &&
	       bytes_starts_with(buffer_get_bytes(&file), BYTES("TZif"));
}

bool
tz_database_select_zone(const char *name)
{
	if (name && !is_in_database(name))
		return false;
	if (name)
		setenv("TZ", name, 1);
	tzset();
	return true;
}

int32_t
tz_database_get_offset(int64_t unix_seconds)
{
	time_t seconds = (time_t)unix_seconds;
	struct tm tm = {};

	localtime_r(&seconds, &tm);
	return (int32_t)tm.tm_gmtoff;
}
