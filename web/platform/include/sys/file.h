/* flock() for an exclusive lock on a directory. */
#ifndef WEB_PLATFORM_INCLUDE_SYS_FILE_H
#define WEB_PLATFORM_INCLUDE_SYS_FILE_H

#define LOCK_EX 2

int flock(int fd, int operation);

#endif
