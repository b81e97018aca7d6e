/* statfs(), with the file system type only. */
#ifndef WEB_PLATFORM_INCLUDE_SYS_VFS_H
#define WEB_PLATFORM_INCLUDE_SYS_VFS_H

#include <stdint.h>

struct statfs {
	uint32_t f_type;
};

int statfs(const char *path, struct statfs *status);

#endif
