/* Adds tzset(), which does nothing: localtime_r() of wasi-libc always uses UTC. */
#ifndef WEB_PLATFORM_INCLUDE_TIME_H
#define WEB_PLATFORM_INCLUDE_TIME_H

#include_next <time.h>

static inline void
tzset(void)
{
}

#endif
