/* Recursive removal of a test's temporary directory. */
#ifndef TESTS_UNIT_TEMP_DIRECTORY_H
#define TESTS_UNIT_TEMP_DIRECTORY_H

#include <ftw.h>
#include <stdio.h>

static inline int
temp_directory_remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

static inline void
temp_directory_remove(const char *path)
{
	nftw(path, temp_directory_remove_entry, 4, FTW_DEPTH);
}

#endif
