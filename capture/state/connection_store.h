/* Validation and storage of new connections, shared by the gateway and the command line. */
#ifndef CAPTURE_STATE_CONNECTION_STORE_H
#define CAPTURE_STATE_CONNECTION_STORE_H

#include "capture/database/api_error.h"
#include "capture/state/tokens.h"

constexpr int CONNECTION_ID_LEN = 8;
constexpr int CONNECTION_NAME_MAX_BYTES = 64;
/* The name prefix of the gateway's built-in tools. */
#define BUILT_IN_PREFIX "ardyn"
/* The user id that manages --config connections and owns discovery and probe sessions. */
constexpr int NO_USER = 0;
/* The text that the secret replaces in the `template` of a header credential. */
#define CREDENTIAL_PLACEHOLDER "{value}"
/* Exceeds the header count that any known server requires. */
constexpr size_t PUBLIC_HEADERS_MAX = 16;

/* A validated registration request. All members except `settings` are borrowed from its JSON. */
struct connection_spec {
	const char *name;
	bool is_shared;
	json_t *settings;         /* owned: endpoint; optional protocol, public_headers, oauth2 */
	const json_t *credential; /* a static credential, or nullptr */
};

/* Parses `request`, the body of POST /v1/connections. Error messages quote no secret value. */
[[nodiscard]] bool connection_spec_parse(const json_t *request, struct connection_spec *out,
                                         struct api_error *api_err);
/* Returns true if `name` is a valid header name that MCP and HTTP do not set themselves. */
bool connection_header_is_allowed(struct bytes name);
/* Returns true if `template` is a valid header value with one CREDENTIAL_PLACEHOLDER. */
bool credential_template_is_valid(struct bytes template);
/* Returns true if `credential` is a valid credential of kind `bearer` or `header`. */
[[nodiscard]] bool credential_check(const json_t *credential, struct api_error *api_err);
/*
 * Returns false unless `object` is an object whose keys are all in the comma-separated
 * `allowed_keys`. `description` identifies the object in the error message.
 */
[[nodiscard]] bool members_check_allowed(const json_t *object, const char *description,
                                         const char *allowed_keys, struct api_error *api_err);
/*
 * Returns true if the member `name` is absent, null or of `type`: JSON_STRING, or JSON_TRUE for a
 * boolean.
 */
[[nodiscard]] bool member_check_type(const json_t *object, const char *name, json_type type,
                                     struct api_error *api_err);
/*
 * Parses the member `name`, a JSON integer or a string of digits, in the range `min` to `max`.
 * Leaves *out unchanged if the member is absent.
 */
[[nodiscard]] bool member_parse_number(const json_t *object, const char *name, uint64_t min,
                                       uint64_t max, uint64_t *out, struct api_error *api_err);
[[nodiscard]] bool visibility_parse(const json_t *value, bool *is_shared,
                                    struct api_error *api_err);

/* Returns the tool name prefix for the connection name `name`. The caller frees it. */
char *connection_make_prefix(const char *name);
/*
 * Returns true if `name` is valid and no user could access two connections with its prefix.
 * `excluded_id`, which may be nullptr, is a stored connection to omit from the comparison.
 */
[[nodiscard]] bool connection_check_name(struct state *state, const char *name, int64_t manager_id,
                                         bool is_shared, const char *excluded_id,
                                         struct api_error *api_err);
/*
 * Stores `spec` in one transaction and writes the generated connection id to `id`. `fingerprint` is
 * present only for a --config server, whose settings are not stored.
 */
[[nodiscard]] bool connection_spec_store(struct state *state, const struct connection_spec *spec,
                                         int64_t manager_id, struct bytes fingerprint,
                                         const char *actor_label, char id[CONNECTION_ID_LEN + 1],
                                         struct api_error *api_err);

/* Stores `credential` for `user_id`, or deletes it if nullptr. Requires an open transaction. */
void credential_store(struct state *state, const char *connection_id, int64_t user_id,
                      const json_t *credential);
/* Decrypts a `row` of the table `credentials`. Returns nullptr if decryption fails. */
json_t *credential_decrypt(const struct state *state, const json_t *row);
/* Decrypts a `row` of the table `connections`. Returns nullptr if decryption fails. */
json_t *connection_decrypt_settings(const struct state *state, const json_t *row);

/*
 * Opens the state in `state_directory`, then validates and stores `request` with `user_name` as its
 * manager. A running gateway loads the connection within a second, and applies its address filter
 * whenever it connects.
 */
[[nodiscard]] bool connections_install(const char *state_directory, const char *user_name,
                                       json_t *request, char id[CONNECTION_ID_LEN + 1],
                                       struct error *err);

#endif
