/* The system's time zone database. The selected zone is process-wide. */
#ifndef AUDIT_COMMANDS_TZ_DATABASE_H
#define AUDIT_COMMANDS_TZ_DATABASE_H

#include <stdint.h>

/*
 * Selects the IANA zone `name`, or the local zone if `name` is nullptr. Returns false if the
 * database has no such zone. Borrows `name` until the next call.
 */
[[nodiscard]] bool tz_database_select_zone(const char *name);
/* Returns the selected zone's offset from UTC, in seconds, at `unix_seconds`. */
int32_t tz_database_get_offset(int64_t unix_seconds);

#endif
