#include "capture/gateway/http/auth/authorize.h"

#include "capture/gateway/http/auth/clients.h"
#include "capture/gateway/http/auth/consents.h"
#include "capture/gateway/http/auth/cookie_auth.h"
#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/auth/redirects.h"
#include "capture/gateway/http/auth/scopes.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/web/html.h"
#include "formats/base/random.h"
#include "formats/os/clock.h"

static constexpr int64_t CODE_LIFETIME_US = 60 * SECOND_US;
/* Length of a SHA-256 digest in base64url. */
static constexpr size_t CHALLENGE_LEN = 43;
#define BASE64URL_ALPHABET "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

/* The validated parameters. The other parameters are in request_context.fields. */
struct authorization_request {
	json_t *client, *registered_uris;
	const char *redirect_uri;
	unsigned scopes;
};

static void
free_authorization(struct authorization_request *authorization)
{
	json_decref(authorization->client);
	json_decref(authorization->registered_uris);
}

static void
redirect_to_client(struct request_context *request,
                   const struct authorization_request *authorization, const char *name,
                   const char *value, const char *description)
{
	[[gnu::cleanup(buffer_free)]] struct buffer url = {};

	buffer_printf(&url, "%s%c%s=", authorization->redirect_uri,
	              strchr(authorization->redirect_uri, '?') ? '&' : '?', name);
	url_append_encoded(&url, bytes_from_string(value));
	url_append_param(&url, "error_description", description);
	url_append_param(&url, "state", request_get_field(request, "state"));
	url_append_param(&url, "iss", request->origin);
	cookie_auth_expire_for_redirect(request, authorization->redirect_uri);
	request_send_redirect(request, buffer_get_string(&url));
}

static bool
resolve_redirect_uri(struct request_context *request, struct authorization_request *authorization,
                     struct api_error *api_err)
{
	const char *requested = request_get_field(request, "redirect_uri");
	const json_t *uri;
	size_t i;

	authorization->client = auth_find_client(request, request_get_field(request, "client_id"));
	if (!authorization->client)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "client_id is not registered; remove this server from the client "
		                "and add it again");
	authorization->registered_uris =
	    jansson_parse(row_get_bytes(authorization->client, "redirects"), &api_err->error);
	if (!requested && json_array_size(authorization->registered_uris) == 1)
		authorization->redirect_uri =
		    json_string_value(json_array_get(authorization->registered_uris, 0));
	json_array_foreach (authorization->registered_uris, i, uri)
		if (requested && redirect_matches(json_string_value(uri), requested))
			authorization->redirect_uri = requested;
	return authorization->redirect_uri ||
	       API_FAIL(api_err, INVALID_REQUEST, "redirect_uri is not registered for this client");
}

/* Returns nullptr if the parameters are valid, or an OAuth error code with *description set. */
static const char *
validate_parameters(const struct request_context *request,
                    struct authorization_request *authorization, const char **description)
{
	const char *challenge = request_get_field(request, "code_challenge");

	*description = "response_type must be code";
	if (!bytes_equal_string(row_get_bytes(request->fields, "response_type"), "code"))
		return request_get_field(request, "response_type") ? "unsupported_response_type"
		                                                   : "invalid_request";
	*description = "PKCE is required, with code_challenge_method S256";
	if (!bytes_equal_string(row_get_bytes(request->fields, "code_challenge_method"), "S256") ||
	    !challenge || strlen(challenge) != CHALLENGE_LEN ||
	    strspn(challenge, BASE64URL_ALPHABET) != CHALLENGE_LEN)
		return "invalid_request";
	*description = "resource is not the MCP endpoint of this gateway";
	if (!auth_is_gateway_resource(request, request_get_field(request, "resource")))
		return "invalid_target";
	*description = "scope contains an unsupported value";
	if (!scopes_parse(request_get_field(request, "scope"), &authorization->scopes))
		return "invalid_scope";
	if (authorization->scopes == 0)
		authorization->scopes = SCOPE_ALL;
	return nullptr;
}

/* Parses the query into `authorization`. On failure, sends an error and returns false. */
static bool
read_authorization(struct request_context *request, struct authorization_request *authorization)
{
	const char *error_code, *description;
	struct api_error api_err;

	if (!request_read_query(request, &api_err) ||
	    !resolve_redirect_uri(request, authorization, &api_err)) {
		html_send_error(request, &api_err);
		return false;
	}
	error_code = validate_parameters(request, authorization, &description);
	if (!error_code)
		return true;
	/*
	 * Registration is open, so redirecting to a remote client that no user has authorized would
	 * be an open redirect (RFC 9700, 4.11.2).
	 */
	if (redirect_is_loopback(authorization->redirect_uri) ||
	    row_get_text(authorization->client, "used_at")) {
		redirect_to_client(request, authorization, "error", error_code, description);
	} else {
		API_FAIL(&api_err, INVALID_REQUEST, "%s: %s", error_code, description);
		html_send_error(request, &api_err);
	}
	return false;
}

static void
issue_code(struct request_context *request, const struct authorization_request *authorization,
           unsigned granted, bool is_new_consent)
{
	struct state *state = &request->gateway->state;
	const char *client = row_get_text(authorization->client, "id");
	char family[FAMILY_HEX_LEN + 1];
	struct api_error api_err;

	generate_random_hex(family, FAMILY_HEX_LEN);
	database_begin(state->db);
	if (is_new_consent)
		consent_store(state, client, &request->actor, authorization->scopes, granted);
	database_execute(state->db, "UPDATE clients SET used_at = ? WHERE id = ?", "ts",
	                 timestamp_get_realtime(), client);
	struct secret_text code = token_issue(
	    state,
	    &(struct token_params){.kind = TOKEN_CODE,
	                           .user_id = request->actor.id,
	                           .lifetime_us = CODE_LIFETIME_US,
	                           .scopes = granted,
	                           .family = family,
	                           .client_id = client,
	                           .audience = auth_get_audience(request),
	                           .redirect_uri = authorization->redirect_uri,
	                           .code_challenge = request_get_field(request, "code_challenge")});
	if (gateway_commit(request->gateway, &api_err))
		redirect_to_client(request, authorization, "code", code.text, nullptr);
	else
		html_send_error(request, &api_err);
}

static void
send_consent_page(struct request_context *request,
                  const struct authorization_request *authorization)
{
	AUTO_FREE char *action =
	    memory_printf("/oauth/authorize?%s", http_get_query(request->http));
	struct buffer content = {};

	html_format(&content,
	            "<h1>Authorize this client?</h1><section class=card><p>A client named <strong "
	            "id=client><bdi>%s</bdi></strong> requests these permissions on behalf of "
	            "<strong>%s</strong>:</p>",
	            row_get_text(authorization->client, "name"), actor_get_name(&request->actor));
	html_open_form(&content, request, action, nullptr);
	for (const struct scope_info *scope = scope_table; scope->name; scope++)
		if (authorization->scopes & scope->bit)
			html_format(&content,
			            "<label class=choice><input type=checkbox name=\"%s\" "
			            "checked><span>%s<br>"
			            "<code class=muted>%s</code></span></label>",
			            scope->name, scope->description, scope->name);
	html_format(&content,
	            "<p class=muted>The client name is not verified. You will be redirected to "
	            "<strong>%.*s</strong>%s. Allow access only if you have just asked that client "
	            "to connect.</p>"
	            "<button class=primary name=decision value=allow>Allow</button>"
	            "<button name=decision value=deny>Deny</button></form></section>",
	            BYTES_ARG(redirect_get_origin(authorization->redirect_uri)),
	            redirect_is_loopback(authorization->redirect_uri)
	                ? ", a program on your own computer"
	                : "");
	html_send_page(request, 200, "Consent", PAGE_NARROW, &content);
}

void
auth_start_authorization(struct request_context *request)
{
	[[gnu::cleanup(free_authorization)]] struct authorization_request authorization = {};

	if (read_authorization(request, &authorization) && cookie_auth_require_user(request)) {
		unsigned granted = consent_get_scopes(&request->gateway->state,
		                                      row_get_text(authorization.client, "id"),
		                                      request->actor.id, authorization.scopes);

		if (granted)
			issue_code(request, &authorization, granted, false);
		else
			send_consent_page(request, &authorization);
	}
}

static void
decline_authorization(struct request_context *request,
                      const struct authorization_request *authorization)
{
	struct api_error api_err;

	if (consent_decline(request->gateway, &request->actor,
	                    row_get_text(authorization->client, "id"), authorization->scopes,
	                    &api_err))
		redirect_to_client(request, authorization, "error", "access_denied",
		                   "the user denied the request");
	else
		html_send_error(request, &api_err);
}

void
auth_submit_consent(struct request_context *request)
{
	[[gnu::cleanup(free_authorization)]] struct authorization_request authorization = {};
	unsigned checked_scopes = 0;

	for (const struct scope_info *scope = scope_table; scope->name; scope++)
		if (json_object_get(request->fields, scope->name) &&
		    bytes_equal_string(row_get_bytes(request->fields, "decision"), "allow"))
			checked_scopes |= scope->bit;
	if (read_authorization(request, &authorization)) {
		if (checked_scopes & authorization.scopes)
			issue_code(request, &authorization, checked_scopes & authorization.scopes,
			           true);
		else
			decline_authorization(request, &authorization);
	}
}
