/* Adds sync_file_range(), which is only a hint, as a function that does nothing. */
#ifndef WEB_PLATFORM_INCLUDE_FCNTL_H
#define WEB_PLATFORM_INCLUDE_FCNTL_H

#include_next <fcntl.h>

#define SYNC_FILE_RANGE_WRITE 2

static inline int
sync_file_range(int, off_t, off_t, unsigned)
{
	return 0;
}

#endif
