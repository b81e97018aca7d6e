/*
 * Loads or creates the signing key. The caller owns each returned key; nullptr means an error. An
 * existing key that the account's trust file revokes or retires is an error.
 */
#ifndef CAPTURE_CLI_KEY_LOADER_H
#define CAPTURE_CLI_KEY_LOADER_H

#include "capture/store/signing_key.h"

/*
 * Sets *path, the value of --key, from ARDYN_KEY if it is nullptr. Returns false if it is key
 * material instead of a path, because a later error would print it.
 */
[[nodiscard]] bool key_loader_resolve_path(const char **path, struct error *err);
/* Loads the key in `path`, and warns if other users can read the file. */
struct signing_key *key_loader_load_file(const char *path, struct error *err);
/*
 * Loads the key in the environment variable `name`, then wipes and unsets it so that no child
 * inherits it.
 */
struct signing_key *key_loader_load_variable(const char *name, struct error *err);
/*
 * Creates a key at the default `path`, adds it to the trust file and logs that. If another process
 * created one first, loads that key.
 */
struct signing_key *key_loader_create_default(const char *path, struct error *err);
/*
 * Loads the key at the default `path`. Creates it if it is missing, unless the variable CI is set.
 */
struct signing_key *key_loader_load_default(const char *path, struct error *err);

#endif
