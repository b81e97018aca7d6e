/* The system clocks. */
#ifndef FORMATS_OS_CLOCK_H
#define FORMATS_OS_CLOCK_H

#include "formats/base/timestamp.h"

/* Returns the microseconds since the Unix epoch. */
int64_t timestamp_get_realtime(void);
/* Returns CLOCK_MONOTONIC in microseconds, for measuring durations. */
int64_t timestamp_get_monotonic(void);

#endif
