/* Adds getdents64(). */
#ifndef WEB_PLATFORM_INCLUDE_DIRENT_H
#define WEB_PLATFORM_INCLUDE_DIRENT_H

#include_next <dirent.h>

#include <limits.h>
#include <sys/stat.h>
#include <sys/types.h>

/* The function of wasi-libc expects a mode without permission bits. */
#undef IFTODT
#define IFTODT(mode) __wasilibc_iftodt((mode) & S_IFMT)

#undef dirent64
#undef getdents64

struct dirent64 {
	unsigned short d_reclen;
	char d_name[];
};

ssize_t getdents64(int fd, void *entries, size_t capacity);

#endif
