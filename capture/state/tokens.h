/*
 * Tokens issued by the gateway. Only their hashes are stored. A family, the unit of revocation, is
 * one REST token, one browser session, or all tokens derived from one authorization code.
 */
#ifndef CAPTURE_STATE_TOKENS_H
#define CAPTURE_STATE_TOKENS_H

#include "capture/state/users.h"

enum token_kind {
	TOKEN_REST,
	TOKEN_BROWSER,
	TOKEN_CODE,
	TOKEN_ACCESS,
	TOKEN_REFRESH,
};

/* Bit flags. The values are stored in the database and must not change. */
enum token_scope {
	SCOPE_TOOLS_READ = 1 << 0,
	SCOPE_TOOLS_WRITE = 1 << 1,
	SCOPE_RECEIPTS_READ = 1 << 2,
	SCOPE_PROMPTS_READ = 1 << 3,
	SCOPE_ALL = (1 << 4) - 1,
};

constexpr int FAMILY_HEX_LEN = 12;
constexpr int REST_TOKEN_DAYS = 90;

/* The user that a token authenticates. Contains no pointers, so it can be copied by value. */
struct actor {
	int64_t id;
	char label[sizeof("user:") + USER_NAME_MAX_BYTES]; /* "user:NAME", as in records */
	char family[FAMILY_HEX_LEN + 1];
	unsigned scopes;
	bool is_admin;
};

static inline const char *
actor_get_name(const struct actor *actor)
{
	return actor->label + strlen("user:");
}

struct secret_text {
	char text[64];
};

struct token_params {
	enum token_kind kind;
	int64_t user_id, lifetime_us;
	unsigned scopes;
	const char *family;
	const char *client_id, *audience, *redirect_uri,
	    *code_challenge; /* for OAuth; may be nullptr */
};

/* Returns 256 random bits after the prefix "ardyn_LABEL_", which secret scanners can detect. */
struct secret_text secret_generate(const char *label);

/* Generates a token from `params` and stores its hash. Requires an open transaction. */
struct secret_text token_issue(struct state *state, const struct token_params *params);
/*
 * Returns the row of the token `text`, even if it was redeemed, or nullptr. The row's `is_live` is
 * 0 if the token has expired.
 */
json_t *token_find(struct state *state, enum token_kind kind, struct bytes text);
/*
 * Returns true and sets *out if `text` is an unexpired token of an enabled user, issued for
 * `audience`, which may be nullptr.
 */
[[nodiscard]] bool token_authenticate(struct state *state, enum token_kind kind, struct bytes text,
                                      const char *audience, struct actor *out);

[[nodiscard]] bool token_create_rest(struct state *state, const char *user_name,
                                     int64_t lifetime_us, const char *actor_label,
                                     struct secret_text *out, struct error *err);
/*
 * Returns the unexpired REST tokens and OAuth grants of `user_id`, or of all users if it is 0. Each
 * row's `id` is a token family.
 */
json_t *tokens_list(struct state *state, int64_t user_id);
/* Deletes all tokens of `family`. An unknown family is not an error and records no event. */
[[nodiscard]] bool token_revoke_family(struct state *state, const char *family,
                                       const char *actor_label, struct error *err);
/* Returns the id of the user who owns `family`, or 0. */
int64_t token_get_family_owner(struct state *state, const char *family);
/* Returns false if the token family actor->family was revoked by this or another process. */
bool token_is_active(struct state *state, const struct actor *actor);
void tokens_delete_expired(struct state *state);

#endif
