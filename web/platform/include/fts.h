/* The part of fts(3) that sums file sizes: one root, and regular files only. */
#ifndef WEB_PLATFORM_INCLUDE_FTS_H
#define WEB_PLATFORM_INCLUDE_FTS_H

#include <sys/stat.h>

#define FTS_COMFOLLOW 1
#define FTS_NOCHDIR 4
#define FTS_PHYSICAL 16
#define FTS_F 8

typedef struct fts FTS;
typedef struct {
	int fts_info;
	struct stat *fts_statp;
} FTSENT;

FTS *fts_open(char *const *paths, int options, void *compare);
FTSENT *fts_read(FTS *tree);
int fts_close(FTS *tree);

#endif
