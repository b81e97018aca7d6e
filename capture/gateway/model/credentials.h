/* Upstream credentials: selecting the one to send, and listing the secrets to mask. */
#ifndef CAPTURE_GATEWAY_MODEL_CREDENTIALS_H
#define CAPTURE_GATEWAY_MODEL_CREDENTIALS_H

#include "capture/gateway/model/connection.h"

struct credential {
	int64_t user_id;
	json_t *value; /* immutable; for OAuth it has a `grant` member */
	char *handle;
	bool is_rejected; /* the server returned 401 for this token */
};

/* Returns the OAuth grant in the credential `value`, or nullptr if it has no valid one. */
const json_t *credential_get_grant(const json_t *value);

void credentials_load(struct connection *connection);
void credentials_clear(struct connection *connection);
/* Replaces the in-memory credential of `user_id` with the stored one, if there is one. */
void credential_reload(struct connection *connection, int64_t user_id);
/* Removes `credential`, which may be nullptr, from memory and frees it. */
void credential_unload(struct connection *connection, struct credential *credential);
/* Returns the credential that `user_id` set on `connection`, or nullptr. */
struct credential *credential_find_own(const struct connection *connection, int64_t user_id);
/*
 * Returns the credential of `user_id`, else that of an enabled manager, else nullptr. It is
 * borrowed until the credentials change. A manager's OAuth grant is not shared with other users,
 * only with NO_USER.
 */
struct credential *credential_find(const struct connection *connection, int64_t user_id);
/* Returns false if a request for `user` would need a credential of a disabled manager. */
[[nodiscard]] bool credentials_check_manager(const struct connection *connection, int64_t user_id,
                                             struct api_error *api_err);
/* Returns the `kind`, `handle` and `own` flag of the credential used for `user_id`, or nullptr. */
json_t *credentials_describe(const struct connection *connection, int64_t user_id);
/*
 * Replaces credential->value with the refreshed `value` and takes ownership of it. If `value` is
 * nullptr, because the issuer rejected the refresh, deletes `credential`. Sessions stay open.
 */
void credential_store_refreshed(struct connection *connection, struct credential *credential,
                                json_t *value);
/*
 * Adds the configured headers and the credential of `user_id` to `headers`. Returns true if any may
 * be secret.
 */
bool credentials_add_headers(const struct connection *connection, int64_t user_id,
                             struct evkeyvalq *headers);

/*
 * Returns a new array of the secrets to mask in traffic between `user_id` and `connection`: the
 * manager's, those in the URL, and the user's, including session ids. Other users' credentials are
 * excluded, because a user could register any word as one to mask it in others' receipts and tools.
 */
json_t *credentials_list_secrets(const struct connection *connection, int64_t user_id);
/*
 * Returns true if `json` contains a credential that `user_id` chose. Such calls are rejected,
 * because masking would let the user hide arbitrary arguments from a receipt. `target`, the called
 * connection, may be nullptr.
 */
bool credentials_occur_in(const struct gateway *gateway, const struct connection *target,
                          int64_t user_id, struct bytes json);
/* Returns a new array of the secrets in the `env` and `argv` members of `settings`. */
json_t *credentials_list_command_secrets(const json_t *settings);
/*
 * Appends to `secrets` the current OAuth tokens and redirect URL secrets of `user_id`, which may
 * have changed.
 */
void credentials_update_secrets(const struct connection *connection, int64_t user_id,
                                json_t *secrets);

#endif
