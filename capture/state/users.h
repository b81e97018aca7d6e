/*
 * Gateway user accounts. `actor_label` identifies who makes a change, in the format of a record's
 * `actor`.
 */
#ifndef CAPTURE_STATE_USERS_H
#define CAPTURE_STATE_USERS_H

#include <sodium.h>

#include "capture/state/state.h"

constexpr int USER_NAME_MAX_BYTES = 64;
constexpr int PASSWORD_MIN_BYTES = 8;
constexpr int PASSWORD_MAX_BYTES = 1024;

struct password_hash {
	char text[crypto_pwhash_STRBYTES];
};

/*
 * Validates `password` and hashes it with Argon2id. Uses 64 MiB and tens of milliseconds, so do not
 * call it on the event loop.
 */
[[nodiscard]] bool password_compute_hash(struct bytes password, struct password_hash *out,
                                         struct error *err);
/*
 * Verifies `password` against `hash`; do not call it on the event loop. If `hash` is nullptr,
 * returns false after an equally expensive computation, to prevent user enumeration.
 */
bool password_matches(const char *hash, struct bytes password);

[[nodiscard]] bool user_check_name(const char *name, struct error *err);
[[nodiscard]] bool user_add(struct state *state, const char *name, const struct password_hash *hash,
                            bool is_admin, const char *actor_label, struct error *err);
/*
 * Returns the row (id, name, password, is_admin, disabled_at) of the user `name`, matched
 * case-insensitively, or nullptr.
 */
json_t *user_find(struct state *state, const char *name, struct error *err);
/* Returns the row of the user `name`, or nullptr if that user does not exist or is disabled. */
json_t *user_find_active(struct state *state, const char *name, struct error *err);
/* Returns false if the user with this `id` is disabled, by this or another process. */
bool user_is_active(struct state *state, int64_t id);
json_t *users_list(struct state *state);
/* Disables or enables the user `name`. Disabling also revokes all of the user's tokens. */
[[nodiscard]] bool user_set_disabled(struct state *state, const char *name, bool disabled,
                                     const char *actor_label, struct error *err);
/* Sets the password of the user `name`, and revokes all of the user's tokens except REST tokens. */
[[nodiscard]] bool user_set_password(struct state *state, const char *name,
                                     const struct password_hash *hash, const char *actor_label,
                                     struct error *err);
/* Returns "os:NAME", the actor label of changes made from the command line. The caller frees it. */
char *user_get_os_actor(void);

#endif
