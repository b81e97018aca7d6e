/* The source for files on disk. */
#ifndef FORMATS_ARCHIVE_FILE_SOURCE_H
#define FORMATS_ARCHIVE_FILE_SOURCE_H

#include "formats/source/source.h"

/* Traverses directories, and opens archives and compressed files, detected by their content. */
struct source *source_open_files(const struct source_options *options);

#endif
