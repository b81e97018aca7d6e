/* The encrypted grant that `ardyn-capture login` stores for one server in the state directory. */
#ifndef CAPTURE_OAUTH_LOGIN_FILE_H
#define CAPTURE_OAUTH_LOGIN_FILE_H

#include "capture/oauth/oauth.h"

struct login_file;

/*
 * Computes the path for `server` without accessing the disk. `state_directory` is nullptr for the
 * default. Returns nullptr on failure.
 */
struct login_file *login_file_new(const char *state_directory, const struct url *server,
                                  struct error *err);
/* Unlocks and frees `file`, which may be nullptr. */
void login_file_free(struct login_file *file);

bool login_file_exists(const struct login_file *file);
/* Returns true if the file was replaced or removed since the last read or write through `file`. */
bool login_file_has_changed(const struct login_file *file);
/* Decrypts the file into *grant, which the caller owns. *grant is nullptr if there is no file. */
[[nodiscard]] bool login_file_read(struct login_file *file, json_t **grant, struct error *err);

enum login_lock_result {
	LOGIN_LOCK_ACQUIRED,
	LOGIN_LOCK_BUSY,
	LOGIN_LOCK_FAILED
};

/*
 * Acquires an exclusive inter-process lock, and blocks only if `should_wait`. Hold it to write or
 * remove the file, and from before the read that precedes a refresh.
 */
enum login_lock_result login_file_lock(struct login_file *file, bool should_wait,
                                       struct error *err);
void login_file_unlock(struct login_file *file);
[[nodiscard]] bool login_file_write(struct login_file *file, const json_t *grant,
                                    struct error *err);
[[nodiscard]] bool login_file_remove(struct login_file *file, struct error *err);

#endif
