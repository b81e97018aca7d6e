/* Loads and edits trust files on disk. */
#ifndef FORMATS_OS_TRUST_FILE_IO_H
#define FORMATS_OS_TRUST_FILE_IO_H

#include "formats/keys/trust_file.h"

/* Appends the keys in the file `path` to `trust`. An error includes `path`. */
[[nodiscard]] bool trust_file_load(struct trust_store *trust, const char *path, struct error *err);

/* Modifies `keys`, the borrowed array of a JWK Set. */
typedef bool trust_edit_fn(json_t *keys, void *context, struct error *err);

/*
 * Applies `edit` to the trust file `path`, atomically and under a lock, creating the file and its
 * directory if necessary. The file is saved as a JWK Set, and unknown members are preserved.
 */
[[nodiscard]] bool trust_file_edit(const char *path, trust_edit_fn *edit, void *context,
                                   struct error *err);
/* Adds `key` to the file `path`, unless it already has an entry for it. `name` may be nullptr. */
[[nodiscard]] bool trust_file_add_key(const char *path, const struct public_key *key,
                                      const char *name, struct error *err);

#endif
