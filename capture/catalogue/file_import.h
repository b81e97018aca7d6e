/* Imports saved registry responses from a file, for a machine without network access. */
#ifndef CAPTURE_CATALOGUE_FILE_IMPORT_H
#define CAPTURE_CATALOGUE_FILE_IMPORT_H

#include "capture/catalogue/sync.h"

/*
 * Merges into `catalogue` the registry responses saved at `path`: one page, concatenated pages or a
 * JSON array of pages.
 */
[[nodiscard]] bool sync_from_file(struct catalogue *catalogue, const char *path,
                                  struct sync_counts *counts, struct error *err);

#endif
