#include "capture/gateway/http/auth/token.h"

#include "capture/gateway/http/auth/clients.h"
#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/auth/scopes.h"
#include "capture/gateway/model/transaction.h"
#include "capture/oauth/pkce.h"
#include "formats/os/clock.h"

static constexpr int ACCESS_LIFETIME_S = 3600;
/* Counted from the last refresh. */
static constexpr int64_t REFRESH_LIFETIME_US = 30 * DAY_US;
/* Consumed tokens are retained to detect reuse. This covers six weeks of hourly refreshes. */
static constexpr size_t FAMILY_TOKENS_MAX = 2000;
/* Length limits of a PKCE code_verifier (RFC 7636, 4.1). */
static constexpr size_t VERIFIER_MIN_LEN = 43;
static constexpr size_t VERIFIER_MAX_LEN = 128;

static void
parse_basic_credentials(struct request_context *request, const char *encoded, struct bytes *id,
                        struct bytes *secret)
{
	size_t size = strlen(encoded), len;
	char *pair = arena_alloc(&request->arena, size + 1);

	*id = *secret = NO_BYTES;
	if (sodium_base642bin((uint8_t *)pair, size, encoded, size, " ", &len, nullptr,
	                      sodium_base64_VARIANT_ORIGINAL) != 0 ||
	    !memchr(pair, ':', len))
		return;
	struct bytes remaining = {pair, len};
	bytes_split(&remaining, ':', id);
	*id = request_percent_decode(request, *id, true);
	*secret = request_percent_decode(request, remaining.ptr ? remaining : BYTES(""), true);
}

/* Parses the form and returns the client's row. On failure, sends an error and returns nullptr. */
static json_t *
authenticate_client(struct request_context *request)
{
	const char *authorization = http_get_header(request->http, "Authorization");
	bool is_basic =
	    authorization && strncasecmp(authorization, "Basic ", strlen("Basic ")) == 0;
	struct api_error api_err;

	if (!request_read_form(request, &api_err)) {
		auth_send_error(request, 400, "invalid_request", api_err.error.message);
		return nullptr;
	}
	struct bytes id = row_get_bytes(request->fields, "client_id");
	struct bytes secret = row_get_bytes(request->fields, "client_secret");
	if (is_basic)
		parse_basic_credentials(request, authorization + strlen("Basic "), &id, &secret);
	json_auto_t *client = auth_find_client(request, id.ptr);
	struct bytes expected_hash = row_get_bytes(client, "secret_hash");
	struct digest actual_hash = digest_compute(secret);

	if (client &&
	    (!expected_hash.ptr || bytes_equal(expected_hash, digest_get_hex(&actual_hash))))
		return json_incref(client);
	if (is_basic)
		http_add_response_header(request->http, "WWW-Authenticate",
		                         "Basic realm=\"ardyn\"");
	auth_send_error(request, 401, "invalid_client",
	                "unknown client_id or incorrect client_secret");
	return nullptr;
}

static bool
verifier_matches_challenge(const char *verifier, const char *challenge)
{
	size_t len = verifier ? strlen(verifier) : 0;

	if (len < VERIFIER_MIN_LEN || len > VERIFIER_MAX_LEN)
		return false;
	struct pkce_token expected = pkce_compute_challenge(verifier);

	return bytes_equal_string(bytes_from_string(challenge), expected.text);
}

static const char *
validate_code(const struct request_context *request, const json_t *code)
{
	const char *redirect = request_get_field(request, "redirect_uri");

	if (!verifier_matches_challenge(request_get_field(request, "code_verifier"),
	                                row_get_text(code, "challenge")))
		return "code_verifier does not match code_challenge";
	if (redirect && !bytes_equal_string(row_get_bytes(code, "redirect"), redirect))
		return "redirect_uri does not match the authorization request";
	return nullptr;
}

static json_t *
issue_token_pair(struct state *state, const json_t *consumed, unsigned access_scopes)
{
	struct token_params params = {
	    .kind = TOKEN_REFRESH,
	    .user_id = row_get_int(consumed, "user"),
	    .lifetime_us = REFRESH_LIFETIME_US,
	    .scopes = (unsigned)row_get_int(consumed, "scopes"),
	    .family = row_get_text(consumed, "family"),
	    .client_id = row_get_text(consumed, "client"),
	    .audience = row_get_text(consumed, "audience"),
	};
	struct secret_text refresh = token_issue(state, &params);

	params.kind = TOKEN_ACCESS;
	params.lifetime_us = ACCESS_LIFETIME_S * SECOND_US;
	params.scopes = access_scopes;
	struct secret_text access = token_issue(state, &params);
	database_execute(
	    state->db,
	    "DELETE FROM tokens WHERE rowid IN (SELECT rowid FROM tokens WHERE family = ?"
	    " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
	    "si", params.family, (int64_t)FAMILY_TOKENS_MAX);

	AUTO_FREE char *names = scopes_format(access_scopes);
	return json_pack("{s:s, s:s, s:i, s:s, s:s}", "access_token", access.text, "token_type",
	                 "Bearer", "expires_in", ACCESS_LIFETIME_S, "refresh_token", refresh.text,
	                 "scope", names);
}

/*
 * Marks `token` as consumed even if `error_message` is set, so that an authorization code allows
 * only one code_verifier attempt.
 */
static void
consume_token(struct request_context *request, const json_t *token, unsigned access_scopes,
              const char *error_message)
{
	struct state *state = &request->gateway->state;
	struct error err;

	database_begin(state->db);
	/* No row matches if another process has revoked the token since it was read. */
	if (database_execute(state->db, "UPDATE tokens SET spent_at = ? WHERE hash = ?", "ts",
	                     timestamp_get_realtime(), row_get_text(token, "hash")) == 0)
		error_message = "the code or refresh token was revoked";
	json_auto_t *pair = error_message ? nullptr : issue_token_pair(state, token, access_scopes);

	if (!database_commit(state->db, &err))
		auth_send_error(request, 500, "server_error",
		                "cannot write the gateway's state database");
	else if (error_message)
		auth_send_error(request, 400, "invalid_grant", error_message);
	else
		request_send_json(request, 200, json_incref(pair));
}

static bool
revoke_family(struct request_context *request, const json_t *token, const char *revoked_by)
{
	struct error err;
	bool revoked = token_revoke_family(&request->gateway->state, row_get_text(token, "family"),
	                                   revoked_by, &err);

	gateway_log_permission_events(request->gateway);
	return revoked;
}

static void
redeem_grant(struct request_context *request, const json_t *client, enum token_kind kind,
             const char *text)
{
	json_auto_t *token = token_find(&request->gateway->state, kind, bytes_from_string(text));
	unsigned granted = (unsigned)row_get_int(token, "scopes"), requested = 0;

	if (!text) {
		auth_send_error(request, 400, "invalid_request",
		                "the code or refresh token is missing");
	} else if (row_get_text(token, "spent_at")) {
		/* Reuse implies theft, and the legitimate holder cannot be identified. */
		revoke_family(request, token, nullptr);
		auth_send_error(
		    request, 400, "invalid_grant",
		    "the code or refresh token was already used; its token family is now revoked");
	} else if (!row_get_int(token, "is_live") ||
	           !bytes_equal(row_get_bytes(token, "client"), row_get_bytes(client, "id")) ||
	           !bytes_equal_string(row_get_bytes(token, "audience"),
	                               auth_get_audience(request))) {
		auth_send_error(request, 400, "invalid_grant",
		                "the code or refresh token is unknown, expired, revoked or issued "
		                "to another client");
	} else if (!auth_is_gateway_resource(request, request_get_field(request, "resource"))) {
		auth_send_error(request, 400, "invalid_target",
		                "resource is not the MCP endpoint of this gateway");
	} else if (kind == TOKEN_CODE) {
		consume_token(request, token, granted, validate_code(request, token));
	} else if (!scopes_parse(request_get_field(request, "scope"), &requested) ||
	           (requested & ~granted)) {
		auth_send_error(request, 400, "invalid_scope",
		                "scope exceeds the scopes that the user granted");
	} else {
		consume_token(request, token, requested ? requested : granted, nullptr);
	}
}

void
auth_issue_token(struct request_context *request)
{
	json_auto_t *client = authenticate_client(request);

	if (!client)
		return;
	struct bytes grant_type = row_get_bytes(request->fields, "grant_type");
	if (bytes_equal_string(grant_type, "authorization_code"))
		redeem_grant(request, client, TOKEN_CODE, request_get_field(request, "code"));
	else if (bytes_equal_string(grant_type, "refresh_token"))
		redeem_grant(request, client, TOKEN_REFRESH,
		             request_get_field(request, "refresh_token"));
	else
		auth_send_error(request, 400,
		                grant_type.len ? "unsupported_grant_type" : "invalid_request",
		                "grant_type must be authorization_code or refresh_token");
}

/* RFC 7009: an unknown token, or another client's token, is not an error. */
void
auth_revoke_token(struct request_context *request)
{
	json_auto_t *client = authenticate_client(request);

	if (!client)
		return;
	struct bytes text = bytes_from_string(request_get_field(request, "token"));
	json_auto_t *token = token_find(&request->gateway->state, TOKEN_REFRESH, text);
	AUTO_FREE char *revoked_by = memory_printf("client:%s", row_get_text(client, "id"));

	if (!token)
		token = token_find(&request->gateway->state, TOKEN_ACCESS, text);
	if (!text.ptr)
		auth_send_error(request, 400, "invalid_request", "token is missing");
	else if (bytes_equal(row_get_bytes(token, "client"), row_get_bytes(client, "id")) &&
	         !revoke_family(request, token, revoked_by))
		auth_send_error(request, 503, "server_error",
		                "cannot write the gateway's state database");
	else
		request_send_json(request, 200, json_object());
}
