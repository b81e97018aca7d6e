/* Adds fchmod(). */
#ifndef WEB_PLATFORM_INCLUDE_SYS_STAT_H
#define WEB_PLATFORM_INCLUDE_SYS_STAT_H

#include_next <sys/stat.h>

int fchmod(int fd, mode_t mode);

#endif
