/* Time zones from the system's tz database. */
#ifndef AUDIT_COMMANDS_SYSTEM_TIME_ZONE_H
#define AUDIT_COMMANDS_SYSTEM_TIME_ZONE_H

#include "audit/query/time_zone.h"
#include "formats/base/error.h"

/*
 * Sets *zone to the zone `name`, which it borrows: an IANA name, "UTC", "local" or an offset. An
 * IANA name sets TZ, so only one such zone is valid at a time, and no thread may be running.
 */
[[nodiscard]] bool system_time_zone_load(struct time_zone *zone, const char *name,
                                         struct error *err);

#endif
