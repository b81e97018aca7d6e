#include "capture/oauth/registration.h"

#include "capture/oauth/authorization.h"
#include "formats/base/timestamp.h"
#include "formats/base/utf8.h"
#include "formats/json/fields.h"
#include "formats/os/clock.h"

#define AUTH_METHOD "token_endpoint_auth_method"
constexpr size_t DESCRIPTION_MAX_BYTES = 300;

static bool
is_method_supported(const json_t *metadata, const char *method)
{
	return fields_array_contains(metadata, AUTH_METHOD "s_supported", method);
}

/* RFC 8414 makes client_secret_basic the default if `metadata` lists no method. */
static const char *
select_secret_method(const json_t *metadata)
{
	return is_method_supported(metadata, "client_secret_post") ? "client_secret_post"
	                                                           : "client_secret_basic";
}

static void
use_client(struct oauth_operation *operation, const json_t *client)
{
	json_t *expiry = json_object_get(client, "client_secret_expires_at");

	oauth_set_string(operation->fields, "client_id", oauth_get_string(client, "client_id"));
	oauth_set_string(operation->fields, "client_secret",
	                 oauth_get_string(client, "client_secret"));
	if (oauth_get_string(client, AUTH_METHOD))
		oauth_set_string(operation->fields, AUTH_METHOD,
		                 oauth_get_string(client, AUTH_METHOD));
	json_object_set_new(operation->fields, "client_secret_expires_at",
	                    json_integer(json_integer_value(expiry)));
	authorization_prepare(operation);
}

static bool
is_field_unchanged(const struct oauth_operation *operation, const char *name)
{
	return json_equal(json_object_get(operation->previous, name),
	                  json_object_get(operation->fields, name));
}

/* A client is bound to its issuer: its secret must never be sent to another. */
static bool
can_reuse_client(const struct oauth_operation *operation)
{
	json_int_t expiry =
	    json_integer_value(json_object_get(operation->previous, "client_secret_expires_at"));

	return oauth_get_string(operation->previous, "client_id") &&
	       is_field_unchanged(operation, "issuer") &&
	       is_field_unchanged(operation, "token_endpoint") &&
	       is_field_unchanged(operation, "redirect_uri") &&
	       (expiry == 0 || expiry > timestamp_get_realtime() / SECOND_US);
}

static void
on_registration_response(struct oauth_operation *operation, const struct http_response *response,
                         json_t *document)
{
	const char *cause = oauth_get_string(document, "error_description");

	if (response->status / 100 == 2 && oauth_get_string(document, "client_id")) {
		use_client(operation, document);
		return;
	}
	cause = cause ? cause : oauth_get_string(document, "error");
	struct bytes truncated = utf8_truncate(bytes_from_string(cause ? cause : "no reason given"),
	                                       DESCRIPTION_MAX_BYTES);

	operation_fail(operation, OAUTH_REJECTED,
	               "%s rejected the client registration (HTTP %u: %.*s); specify a client id",
	               oauth_get_string(operation->fields, "issuer"), response->status,
	               BYTES_ARG(truncated));
}

static void
register_client(struct oauth_operation *operation, const json_t *metadata)
{
	const char *redirect_uri = oauth_get_string(operation->fields, "redirect_uri");
	bool needs_secret = !is_method_supported(metadata, "none") &&
	                    (is_method_supported(metadata, "client_secret_basic") ||
	                     is_method_supported(metadata, "client_secret_post"));

	jansson_append(&operation->body,
	               json_pack("{ss ss s[s] s[ss] s[s] ss ss*}", "client_name", "Ardyn capture",
	                         "application_type",
	                         strncmp(redirect_uri, "https:", 6) == 0 ? "web" : "native",
	                         "redirect_uris", redirect_uri, "grant_types", "authorization_code",
	                         "refresh_token", "response_types", "code", AUTH_METHOD,
	                         needs_secret ? select_secret_method(metadata) : "none", "scope",
	                         oauth_get_string(operation->fields, "scope")),
	               JSON_COMPACT);
	http_headers_set(&operation->headers, "Content-Type", BYTES("application/json"));
	operation_send_request(operation,
	                       oauth_get_string(operation->fields, "registration_endpoint"),
	                       on_registration_response);
}

void
registration_start(struct oauth_operation *operation, const json_t *issuer_metadata)
{
	oauth_set_string(operation->fields, AUTH_METHOD, select_secret_method(issuer_metadata));
	if (oauth_get_string(operation->fields, "client_id"))
		authorization_prepare(operation);
	else if (can_reuse_client(operation))
		use_client(operation, operation->previous);
	else if (oauth_get_string(operation->fields, "registration_endpoint"))
		register_client(operation, issuer_metadata);
	else
		operation_fail(operation, OAUTH_REJECTED,
		               "%s has no registration_endpoint; specify a client id",
		               oauth_get_string(operation->fields, "issuer"));
}
