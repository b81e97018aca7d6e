/* The source for files in memory. It does not depend on libarchive, which is slow to load. */
#ifndef FORMATS_SOURCE_MEMORY_SOURCE_H
#define FORMATS_SOURCE_MEMORY_SOURCE_H

#include "formats/source/source.h"

/*
 * Yields options->memory_files in order, or else options->memory, without decoding them. A file of
 * the list that is an archive or a compressed file is an error.
 */
struct source *source_open_memory(const struct source_options *options);

#endif
