#include "capture/oauth/tokens.h"

#include <sodium.h>
#include <strings.h>

#include "formats/base/timestamp.h"
#include "formats/os/clock.h"

/* A token is refreshed in the last tenth of its lifetime, or the last minute if that is shorter. */
constexpr int64_t REFRESH_MARGIN_DIVISOR = 10;
constexpr int64_t REFRESH_MARGIN_MAX_US = 60 * SECOND_US;
/* Ten years. A longer lifetime is treated as unlimited. */
constexpr double LIFETIME_MAX_SECONDS = 315360000;
constexpr size_t TOKEN_MAX_BYTES = 16 * KIB;

/*
 * An issuer's error text may echo a secret from the request, so only standard codes are reported.
 */
static const char *
sanitize_error_code(const char *code)
{
	static const char *const standard_codes[] = {
	    "invalid_request",     "invalid_client",          "invalid_grant",
	    "invalid_scope",       "invalid_target",          "access_denied",
	    "unauthorized_client", "unsupported_grant_type",  "server_error",
	    "login_required",      "temporarily_unavailable", "unsupported_response_type",
	};

	for (size_t i = 0; code && i < COUNT_OF(standard_codes); i++)
		if (strcmp(code, standard_codes[i]) == 0)
			return standard_codes[i];
	return "no standard error code";
}

/* RFC 6749, section 2.3.1: `id` and `secret` are form-encoded before base64. */
static void
set_basic_auth_header(struct oauth_operation *operation, const char *id, const char *secret)
{
	[[gnu::cleanup(buffer_free)]] struct buffer pair = {}, header = {};

	url_append_encoded(&pair, bytes_from_string(id));
	buffer_append_char(&pair, ':');
	url_append_encoded(&pair, bytes_from_string(secret));
	size_t size = sodium_base64_encoded_len(pair.len, sodium_base64_VARIANT_ORIGINAL);

	buffer_append_string(&header, "Basic ");
	sodium_bin2base64(buffer_reserve(&header, size), size, (uint8_t *)pair.ptr, pair.len,
	                  sodium_base64_VARIANT_ORIGINAL);
	http_headers_set(&operation->headers, "Authorization", bytes_from_string(header.ptr));
}

static void
post_form(struct oauth_operation *operation, const char *endpoint, oauth_response_fn *handler)
{
	const char *id = oauth_get_string(operation->fields, "client_id");
	const char *secret = oauth_get_string(operation->fields, "client_secret");
	const char *method = oauth_get_string(operation->fields, "token_endpoint_auth_method");

	if (secret && bytes_equal_string(bytes_from_string(method), "client_secret_basic")) {
		set_basic_auth_header(operation, id, secret);
	} else {
		url_append_param(&operation->body, "client_id", id);
		url_append_param(&operation->body, "client_secret", secret);
	}
	http_headers_set(&operation->headers, "Content-Type",
	                 BYTES("application/x-www-form-urlencoded"));
	operation_send_secret(operation, oauth_get_string(operation->fields, endpoint), handler);
}

/* Some issuers send `expires_in` as a string. */
static void
set_refresh_time(json_t *grant, const json_t *expires_in)
{
	double seconds = json_is_string(expires_in) ? strtod(json_string_value(expires_in), nullptr)
	                                            : json_number_value(expires_in);

	json_object_del(grant, "due_at_us");
	if (!(seconds > 0 && seconds < LIFETIME_MAX_SECONDS))
		return;
	int64_t lifetime_us = (int64_t)(seconds * SECOND_US);
	int64_t margin_us = lifetime_us / REFRESH_MARGIN_DIVISOR;

	json_object_set_new(
	    grant, "due_at_us",
	    json_integer(timestamp_get_realtime() + lifetime_us -
	                 (margin_us < REFRESH_MARGIN_MAX_US ? margin_us : REFRESH_MARGIN_MAX_US)));
}

static bool
has_bearer_token(const json_t *response)
{
	const char *token = oauth_get_string(response, "access_token");
	const char *type = oauth_get_string(response, "token_type");

	return token && strlen(token) <= TOKEN_MAX_BYTES &&
	       http_header_is_valid(BYTES("Authorization"), bytes_from_string(token)) &&
	       (!type || strcasecmp(type, "Bearer") == 0);
}

/* Any other `error` may be transient or come from a firewall, while the grant is still valid. */
static bool
is_permanent_error(const char *error)
{
	return bytes_equal_string(bytes_from_string(error), "invalid_grant") ||
	       bytes_equal_string(bytes_from_string(error), "invalid_client") ||
	       bytes_equal_string(bytes_from_string(error), "unauthorized_client");
}

static void
on_token_response(struct oauth_operation *operation, const struct http_response *response,
                  json_t *document)
{
	const char *error = oauth_get_string(document, "error");

	if (response->status != 200 || error) {
		operation_fail(operation,
		               is_permanent_error(error) ? OAUTH_REJECTED : OAUTH_UNREACHABLE,
		               "token request to %s failed (HTTP %u: %s)",
		               oauth_get_string(operation->fields, "issuer"), response->status,
		               sanitize_error_code(error));
		return;
	}
	if (!has_bearer_token(document)) {
		operation_fail(operation, OAUTH_UNREACHABLE,
		               "the token response from %s has no valid bearer token",
		               oauth_get_string(operation->fields, "issuer"));
		return;
	}
	oauth_set_string(operation->fields, "access_token",
	                 oauth_get_string(document, "access_token"));
	if (oauth_get_string(document, "refresh_token"))
		oauth_set_string(operation->fields, "refresh_token",
		                 oauth_get_string(document, "refresh_token"));
	if (oauth_get_string(document, "scope"))
		oauth_set_string(operation->fields, "scope", oauth_get_string(document, "scope"));
	set_refresh_time(operation->fields, json_object_get(document, "expires_in"));
	operation_succeed(operation);
}

static bool
has_matching_state(const json_t *flow, const struct evkeyvalq *params)
{
	struct bytes expected = bytes_from_string(oauth_get_string(flow, "state"));
	struct bytes actual = bytes_from_string(evhttp_find_header(params, "state"));

	return expected.ptr && actual.ptr && actual.len == expected.len &&
	       sodium_memcmp(actual.ptr, expected.ptr, expected.len) == 0;
}

bool
oauth_flow_matches_query(const json_t *flow, const char *query)
{
	HTTP_HEADERS(params);
	bool matches = query && evhttp_parse_query_str(query, &params) == 0 &&
	               has_matching_state(flow, &params);

	evhttp_clear_headers(&params);
	return matches;
}

/* RFC 9207: a code from one issuer must not be sent to another. */
static bool
is_from_issuer(const json_t *flow, const char *iss)
{
	if (!iss)
		return !json_is_true(json_object_get(flow, "requires_iss"));
	return json_object_get(flow, "issuer_is_unknown") ||
	       strcmp(iss, oauth_get_string(flow, "issuer")) == 0;
}

static void
exchange_code(struct oauth_operation *operation, const char *code)
{
	static const char *const flow_only_fields[] = {"state", "code_verifier", "url",
	                                               "requires_iss", "issuer_is_unknown"};

	url_append_param(&operation->body, "grant_type", "authorization_code");
	url_append_param(&operation->body, "code", code);
	url_append_param(&operation->body, "code_verifier",
	                 oauth_get_string(operation->fields, "code_verifier"));
	url_append_param(&operation->body, "redirect_uri",
	                 oauth_get_string(operation->fields, "redirect_uri"));
	url_append_param(&operation->body, "resource",
	                 oauth_get_string(operation->fields, "resource"));
	for (size_t i = 0; i < COUNT_OF(flow_only_fields); i++)
		json_object_del(operation->fields, flow_only_fields[i]);
	post_form(operation, "token_endpoint", on_token_response);
}

struct oauth_operation *
oauth_finish_flow(struct event_base *base, struct http_client *http, const json_t *flow,
                  const char *query, oauth_done_fn *callback, void *context)
{
	struct oauth_operation *operation =
	    operation_new(base, http, json_deep_copy(flow), callback, context);
	HTTP_HEADERS(params);

	if (!query || evhttp_parse_query_str(query, &params) != 0 ||
	    !has_matching_state(flow, &params))
		operation_fail(operation, OAUTH_REJECTED,
		               "the authorization response has a missing or incorrect \"state\"");
	else if (!is_from_issuer(flow, evhttp_find_header(&params, "iss")))
		operation_fail(
		    operation, OAUTH_REJECTED,
		    "the authorization response has a missing or incorrect \"iss\" (expected %s)",
		    oauth_get_string(flow, "issuer"));
	else if (!evhttp_find_header(&params, "code"))
		operation_fail(operation, OAUTH_REJECTED,
		               "the authorization request was rejected (%s)",
		               sanitize_error_code(evhttp_find_header(&params, "error")));
	else
		exchange_code(operation, evhttp_find_header(&params, "code"));
	evhttp_clear_headers(&params);
	return operation;
}

struct oauth_operation *
oauth_refresh_grant(struct event_base *base, struct http_client *http, const json_t *grant,
                    oauth_done_fn *callback, void *context)
{
	struct oauth_operation *operation =
	    operation_new(base, http, json_deep_copy(grant), callback, context);

	if (!grant_is_valid(grant) || !grant_can_refresh(grant)) {
		operation_fail(operation, OAUTH_REJECTED, "the stored grant has no refresh token");
		return operation;
	}
	url_append_param(&operation->body, "grant_type", "refresh_token");
	url_append_param(&operation->body, "refresh_token",
	                 oauth_get_string(grant, "refresh_token"));
	url_append_param(&operation->body, "resource", oauth_get_string(grant, "resource"));
	post_form(operation, "token_endpoint", on_token_response);
	return operation;
}

static void revoke_next_token(struct oauth_operation *operation);

/* An issuer need not revoke access tokens (RFC 7009, 2.2.1). */
static void
on_revocation_response(struct oauth_operation *operation, const struct http_response *response,
                       json_t *document)
{
	if (response->status / 100 == 2 ||
	    bytes_equal_string(bytes_from_string(oauth_get_string(document, "error")),
	                       "unsupported_token_type"))
		revoke_next_token(operation);
	else
		operation_fail(operation, OAUTH_REJECTED,
		               "token revocation at %s failed (HTTP %u: %s)",
		               oauth_get_string(operation->fields, "issuer"), response->status,
		               sanitize_error_code(oauth_get_string(document, "error")));
}

/*
 * Both tokens are revoked, because revoking the refresh token need not invalidate the access token.
 */
static void
revoke_next_token(struct oauth_operation *operation)
{
	const char *token_type =
	    grant_can_refresh(operation->fields) ? "refresh_token" : "access_token";

	if (!oauth_get_string(operation->fields, token_type)) {
		json_decref(operation->fields);
		operation->fields = nullptr;
		operation_succeed(operation);
		return;
	}
	url_append_param(&operation->body, "token",
	                 oauth_get_string(operation->fields, token_type));
	url_append_param(&operation->body, "token_type_hint", token_type);
	json_object_del(operation->fields, token_type);
	post_form(operation, "revocation_endpoint", on_revocation_response);
}

struct oauth_operation *
oauth_revoke_grant(struct event_base *base, struct http_client *http, const json_t *grant,
                   oauth_done_fn *callback, void *context)
{
	struct oauth_operation *operation =
	    operation_new(base, http, json_deep_copy(grant), callback, context);

	if (grant_is_valid(grant) && oauth_get_string(grant, "revocation_endpoint"))
		revoke_next_token(operation);
	else
		operation_fail(operation, OAUTH_REJECTED, "the issuer has no revocation_endpoint");
	return operation;
}
