#include "capture/state/tokens.h"

#include <stdio.h>

#include "formats/base/memory.h"
#include "formats/base/random.h"
#include "formats/os/clock.h"

static constexpr int SECRET_BYTES = 32;

static const char *const kind_names[] = {
    [TOKEN_REST] = "rest",     [TOKEN_BROWSER] = "browser", [TOKEN_CODE] = "code",
    [TOKEN_ACCESS] = "access", [TOKEN_REFRESH] = "refresh",
};

struct secret_text
secret_generate(const char *label)
{
	struct secret_text secret;
	uint8_t random[SECRET_BYTES];
	size_t len = (size_t)snprintf(secret.text, sizeof(secret.text), "ardyn_%s_", label);

	randombytes_buf(random, sizeof(random));
	sodium_bin2base64(secret.text + len, sizeof(secret.text) - len, random, sizeof(random),
	                  sodium_base64_VARIANT_URLSAFE_NO_PADDING);
	return secret;
}

struct secret_text
token_issue(struct state *state, const struct token_params *params)
{
	struct secret_text token = secret_generate(kind_names[params->kind]);
	struct digest hash = digest_compute(bytes_from_string(token.text));
	int64_t now = timestamp_get_realtime();

	database_execute(
	    state->db, "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
	    "bssiisssstt", digest_get_hex(&hash), kind_names[params->kind], params->family,
	    params->user_id, (int64_t)params->scopes, params->client_id, params->audience,
	    params->redirect_uri, params->code_challenge, now, now + params->lifetime_us);
	return token;
}

json_t *
token_find(struct state *state, enum token_kind kind, struct bytes text)
{
	struct digest hash = digest_compute(text);

	return database_query_row(
	    state->db,
	    "SELECT *, expires_at > ? AS is_live FROM tokens WHERE hash = ? AND kind = ?", "tbs",
	    timestamp_get_realtime(), digest_get_hex(&hash), kind_names[kind]);
}

bool
token_authenticate(struct state *state, enum token_kind kind, struct bytes text,
                   const char *audience, struct actor *out)
{
	struct digest hash = digest_compute(text);
	const json_t *row = database_query_cached_row(
	    state->db,
	    "SELECT id, name, is_admin, family, scopes, expires_at FROM tokens JOIN users"
	    " ON id = user WHERE hash = ? AND kind = ? AND audience IS ? AND disabled_at IS NULL",
	    "bss", digest_get_hex(&hash), kind_names[kind], audience);
	int64_t expires_us;

	*out = (struct actor){};
	if (!row || !timestamp_parse_record(row_get_bytes(row, "expires_at"), &expires_us) ||
	    expires_us <= timestamp_get_realtime())
		return false;
	out->id = row_get_int(row, "id");
	out->is_admin = row_get_int(row, "is_admin") != 0;
	out->scopes = (unsigned)row_get_int(row, "scopes");
	snprintf(out->label, sizeof(out->label), "user:%s", row_get_text(row, "name"));
	snprintf(out->family, sizeof(out->family), "%s", row_get_text(row, "family"));
	return true;
}

static void
record_token_event(struct state *state, const char *action, const char *family,
                   const char *actor_label)
{
	json_auto_t *subject =
	    database_query_row(state->db,
	                       "SELECT 'user:' || name || '/token:' || family AS text"
	                       " FROM tokens JOIN users ON id = user WHERE family = ?",
	                       "s", family);

	if (subject)
		state_record_event(
		    state, (struct permission_event){.action = action,
		                                     .actor = actor_label,
		                                     .subject = row_get_text(subject, "text")});
}

bool
token_create_rest(struct state *state, const char *user_name, int64_t lifetime_us,
                  const char *actor_label, struct secret_text *out, struct error *err)
{
	json_auto_t *user_row = user_find_active(state, user_name, err);
	char family[FAMILY_HEX_LEN + 1];

	if (!user_row)
		return false;
	generate_random_hex(family, FAMILY_HEX_LEN);
	database_begin(state->db);
	*out = token_issue(state, &(struct token_params){.kind = TOKEN_REST,
	                                                 .user_id = row_get_int(user_row, "id"),
	                                                 .lifetime_us = lifetime_us,
	                                                 .scopes = SCOPE_ALL,
	                                                 .family = family});
	record_token_event(state, "create_token", family, actor_label);
	return database_commit(state->db, err);
}

#define SELECT_FAMILIES(condition)                                                                 \
	"SELECT family AS id, users.name AS user, iif(kind = 'rest', 'rest', 'oauth') AS kind,"    \
	" clients.name AS client, min(tokens.created_at) AS created_at,"                           \
	" max(expires_at) AS expires_at"                                                           \
	" FROM tokens JOIN users ON users.id = user LEFT JOIN clients ON clients.id = client"      \
	" WHERE kind IN ('rest', 'access', 'refresh') AND expires_at > ?2 AND " condition          \
	" GROUP BY family ORDER BY 5"

json_t *
tokens_list(struct state *state, int64_t user_id)
{
	return database_query_rows(state->db,
	                           user_id ? SELECT_FAMILIES("user = ?1") : SELECT_FAMILIES("1"),
	                           "it", user_id, timestamp_get_realtime());
}

bool
token_revoke_family(struct state *state, const char *family, const char *actor_label,
                    struct error *err)
{
	database_begin(state->db);
	record_token_event(state, "revoke_token", family, actor_label);
	database_execute(state->db, "DELETE FROM tokens WHERE family = ?", "s", family);
	return database_commit(state->db, err);
}

int64_t
token_get_family_owner(struct state *state, const char *family)
{
	return row_get_int(database_query_cached_row(
	                       state->db, "SELECT user FROM tokens WHERE family = ?", "s", family),
	                   "user");
}

bool
token_is_active(struct state *state, const struct actor *actor)
{
	return token_get_family_owner(state, actor->family) == actor->id;
}

/* Expired rows are retained for a day, so that reuse of an authorization code is still detected. */
void
tokens_delete_expired(struct state *state)
{
	database_execute(state->db, "DELETE FROM tokens WHERE expires_at < ?", "t",
	                 timestamp_get_realtime() - DAY_US);
}
