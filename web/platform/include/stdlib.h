/* Adds the functions of glibc that wasi-libc lacks. */
#ifndef WEB_PLATFORM_INCLUDE_STDLIB_H
#define WEB_PLATFORM_INCLUDE_STDLIB_H

#include_next <stdlib.h>

char *mkdtemp(char *path_template);
int mkostemps(char *path_template, int suffix_len, int flags);
char *realpath(const char *restrict path, char *restrict resolved);
void qsort_r(void *items, size_t count, size_t size,
             int (*compare)(const void *, const void *, void *), void *context);

#endif
