/* There is no user database. The host sets HOME instead. */
#ifndef WEB_PLATFORM_INCLUDE_PWD_H
#define WEB_PLATFORM_INCLUDE_PWD_H

#include <sys/types.h>

struct passwd {
	char *pw_dir;
};

static inline struct passwd *
getpwuid(uid_t)
{
	return nullptr;
}

#endif
