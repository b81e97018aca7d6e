/* Adds the functions of glibc that wasi-libc lacks. */
#ifndef WEB_PLATFORM_INCLUDE_UNISTD_H
#define WEB_PLATFORM_INCLUDE_UNISTD_H

#include_next <unistd.h>

/* No signal interrupts a call in WebAssembly. */
#define TEMP_FAILURE_RETRY(expression) (expression)

int fchown(int fd, uid_t owner, gid_t group);
uid_t getuid(void);
uid_t geteuid(void);
int syncfs(int fd);

#endif
