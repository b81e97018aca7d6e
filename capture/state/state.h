/* The state directory: the database, and a separate file with the key that encrypts credentials. */
#ifndef CAPTURE_STATE_STATE_H
#define CAPTURE_STATE_STATE_H

#include "capture/database/database.h"
#include "formats/base/digest.h"

struct state {
	char *directory;
	struct database *db;
	uint8_t *encryption_key; /* allocated by sodium_malloc() */
};

/*
 * Opens `directory`, or the default state directory if it is nullptr, and creates any missing
 * files. On failure *state is zeroed.
 */
[[nodiscard]] bool state_open(struct state *state, const char *directory, struct error *err);
void state_close(struct state *state);

/*
 * Encrypts `value` and binds it to `associated_data`. Returns base64url text, which the caller
 * frees.
 */
char *state_encrypt(const struct state *state, const char *associated_data, const json_t *value);
/*
 * Returns the decrypted value, or nullptr if `ciphertext` was modified or `associated_data`
 * differs.
 */
json_t *state_decrypt(const struct state *state, const char *associated_data,
                      struct bytes ciphertext);
/* Returns a keyed hash of `value`, which permits equality tests but no offline guessing. */
struct digest state_compute_fingerprint(const struct state *state, const json_t *value);

/* A permission change. Every member except `action` may be nullptr. */
struct permission_event {
	const char *action, *actor, *server, *subject, *effect_class;
};

/*
 * Queues `event` in the table `changes`, from which the gateway moves it to its log. Call it in the
 * transaction that makes the change: the two are then atomic, and commands need no signing key.
 */
void state_record_event(struct state *state, struct permission_event event);

#endif
