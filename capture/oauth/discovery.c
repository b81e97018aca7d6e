#include "capture/oauth/discovery.h"

#include <strings.h>

#include "capture/oauth/challenge.h"
#include "capture/oauth/registration.h"
#include "formats/json/fields.h"
#include "formats/mcp/jsonrpc_writer.h"

#define RESOURCE_METADATA_PATH "/.well-known/oauth-protected-resource"
#define ISSUER_METADATA_PATH "/.well-known/oauth-authorization-server"
#define OPENID_METADATA_PATH "/.well-known/openid-configuration"

/*
 * Adds the URL `origin` + `prefix` + `well_known_path` + `suffix`, unless it equals the last
 * candidate.
 */
static void
add_candidate_url(struct oauth_operation *operation, const char *origin, const char *prefix,
                  const char *well_known_path, const char *suffix)
{
	json_t *url = json_sprintf("%s%.*s%s%.*s", origin, oauth_get_trimmed_len(prefix), prefix,
	                           well_known_path, oauth_get_trimmed_len(suffix), suffix);
	size_t count = json_array_size(operation->candidate_urls);

	if (count > 0 && json_equal(url, json_array_get(operation->candidate_urls, count - 1)))
		json_decref(url);
	else
		json_array_append_new(operation->candidate_urls, url);
}

/* Requests the next candidate URL with `handler`. Returns false if no candidate remains. */
static bool
fetch_next_candidate(struct oauth_operation *operation, oauth_response_fn *handler)
{
	const char *url_text = json_string_value(json_array_get(operation->candidate_urls, 0));

	if (!url_text)
		return false;
	if (operation_check_endpoint(operation, "metadata URL", url_text))
		operation_send_request(operation, url_text, handler);
	json_array_remove(operation->candidate_urls, 0);
	return true;
}

static bool
copy_endpoint(struct oauth_operation *operation, const json_t *metadata, const char *name,
              bool is_required)
{
	const char *url_text = oauth_get_string(metadata, name);

	oauth_set_string(operation->fields, name, url_text);
	return (!url_text && !is_required) || operation_check_endpoint(operation, name, url_text);
}

static bool
is_same_issuer(const char *actual, const char *expected)
{
	return actual && expected &&
	       bytes_equal((struct bytes){actual, (size_t)oauth_get_trimmed_len(actual)},
	                   (struct bytes){expected, (size_t)oauth_get_trimmed_len(expected)});
}

/* Some issuers return a refresh token only if the scope includes offline_access. */
static void
request_offline_access(struct oauth_operation *operation, const json_t *metadata)
{
	const char *scope = oauth_get_string(operation->fields, "scope");

	if (scope && !operation->has_explicit_scope && !strstr(scope, "offline_access") &&
	    fields_array_contains(metadata, "scopes_supported", "offline_access"))
		json_object_set_new(operation->fields, "scope",
		                    json_sprintf("%s offline_access", scope));
}

static void
handle_issuer_metadata(struct oauth_operation *operation, const json_t *metadata)
{
	const char *issuer = oauth_get_string(operation->fields, "issuer");

	if (!is_same_issuer(oauth_get_string(metadata, "issuer"), issuer)) {
		operation_fail(operation, OAUTH_REJECTED,
		               "issuer mismatch: the metadata of %s has a different \"issuer\"",
		               issuer);
	} else if (!fields_array_contains(metadata, "code_challenge_methods_supported", "S256")) {
		operation_fail(operation, OAUTH_REJECTED, "%s does not support PKCE with S256",
		               issuer);
	} else if (copy_endpoint(operation, metadata, "authorization_endpoint", true) &&
	           copy_endpoint(operation, metadata, "token_endpoint", true) &&
	           copy_endpoint(operation, metadata, "registration_endpoint", false) &&
	           copy_endpoint(operation, metadata, "revocation_endpoint", false)) {
		oauth_set_string(operation->fields, "issuer", oauth_get_string(metadata, "issuer"));
		json_object_set(operation->fields, "requires_iss",
		                json_boolean(json_is_true(json_object_get(
		                    metadata, "authorization_response_iss_parameter_supported"))));
		request_offline_access(operation, metadata);
		registration_start(operation, metadata);
	}
}

/* MCP 2025-03-26 defines these default paths for a server that publishes no metadata. */
static void
use_default_endpoints(struct oauth_operation *operation)
{
	const char *origin = oauth_get_string(operation->fields, "issuer");

	json_object_set_new(operation->fields, "authorization_endpoint",
	                    json_sprintf("%s/authorize", origin));
	json_object_set_new(operation->fields, "token_endpoint", json_sprintf("%s/token", origin));
	json_object_set_new(operation->fields, "registration_endpoint",
	                    json_sprintf("%s/register", origin));
	registration_start(operation, nullptr);
}

static void
on_issuer_metadata(struct oauth_operation *operation, const struct http_response *response,
                   json_t *document)
{
	const char *issuer = oauth_get_string(operation->fields, "issuer");

	if (response->status == 200 && document)
		handle_issuer_metadata(operation, document);
	else if (fetch_next_candidate(operation, on_issuer_metadata))
		return;
	else if (operation->has_resource_metadata)
		operation_fail(operation, OAUTH_REJECTED,
		               "no authorization server metadata found for %s", issuer);
	else if (operation->has_challenge)
		use_default_endpoints(operation);
	else
		operation_fail(operation, OAUTH_REJECTED,
		               "%s does not require OAuth: no HTTP 401 response and no metadata",
		               issuer);
}

static void
discover_issuer(struct oauth_operation *operation, const char *issuer)
{
	struct error ignored;
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (!operation_check_endpoint(operation, "authorization server URL", issuer) ||
	    !url_parse(issuer, &url, &ignored))
		return;
	oauth_set_string(operation->fields, "issuer", issuer);
	json_array_clear(operation->candidate_urls);
	add_candidate_url(operation, url.origin, "", ISSUER_METADATA_PATH, url.path);
	add_candidate_url(operation, url.origin, "", OPENID_METADATA_PATH, url.path);
	add_candidate_url(operation, url.origin, url.path, OPENID_METADATA_PATH, "");
	fetch_next_candidate(operation, on_issuer_metadata);
}

/*
 * A server that could claim any `resource` could collect tokens that are valid at another server.
 */
static bool
is_resource_for_server(const char *resource, const struct url *server)
{
	struct error ignored;
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (!resource || !url_parse(resource, &url, &ignored))
		return false;
	size_t len = (size_t)oauth_get_trimmed_len(url.path);
	return strcmp(url.origin, server->origin) == 0 &&
	       strncmp(url.path, server->path, len) == 0 &&
	       (server->path[len] == '\0' || server->path[len] == '/');
}

static void
copy_supported_scopes(struct oauth_operation *operation, const json_t *metadata)
{
	const json_t *scopes = json_object_get(metadata, "scopes_supported");
	[[gnu::cleanup(buffer_free)]] struct buffer joined = {};

	for (size_t i = 0; i < json_array_size(scopes); i++)
		buffer_printf(&joined, "%s%.*s", i > 0 ? " " : "",
		              BYTES_ARG(jansson_get_bytes(json_array_get(scopes, i))));
	oauth_set_string(operation->fields, "scope", buffer_get_string(&joined));
}

static void
on_resource_metadata(struct oauth_operation *operation, const struct http_response *response,
                     json_t *document)
{
	const json_t *issuers = json_object_get(document, "authorization_servers");

	if (response->status != 200 || !issuers) {
		if (!fetch_next_candidate(operation, on_resource_metadata))
			discover_issuer(operation, operation->server.origin);
		return;
	}
	if (!is_resource_for_server(oauth_get_string(document, "resource"), &operation->server)) {
		operation_fail(operation, OAUTH_REJECTED,
		               "resource mismatch: \"resource\" in the metadata of %s does not "
		               "match the server URL",
		               operation->server.origin);
		return;
	}
	operation->has_resource_metadata = true;
	oauth_set_string(operation->fields, "resource", oauth_get_string(document, "resource"));
	if (!oauth_get_string(operation->fields, "scope"))
		copy_supported_scopes(operation, document);
	discover_issuer(operation, json_string_value(json_array_get(issuers, 0)));
}

static void
read_challenge(struct oauth_operation *operation, const char *header)
{
	AUTO_FREE char *url_text = challenge_get_parameter(header, "resource_metadata");
	AUTO_FREE char *scope = challenge_get_parameter(header, "scope");

	if (url_text)
		json_array_append_new(operation->candidate_urls,
		                      jansson_new_string(bytes_from_string(url_text)));
	if (!oauth_get_string(operation->fields, "scope"))
		oauth_set_string(operation->fields, "scope", scope);
}

static void
on_probe_response(struct oauth_operation *operation, const struct http_response *response, json_t *)
{
	const struct evkeyval *header;

	operation->has_challenge = response->status == 401;
	TAILQ_FOREACH (header, response->headers, next)
		if (strcasecmp(header->key, "WWW-Authenticate") == 0 &&
		    json_array_size(operation->candidate_urls) == 0)
			read_challenge(operation, header->value);
	add_candidate_url(operation, operation->server.origin, "", RESOURCE_METADATA_PATH,
	                  operation->server.path);
	add_candidate_url(operation, operation->server.origin, "", RESOURCE_METADATA_PATH, "");
	fetch_next_candidate(operation, on_resource_metadata);
}

/*
 * A ping triggers the 401 challenge, and creates no session on a server that needs no
 * authorization.
 */
void
discovery_start(struct oauth_operation *operation)
{
	buffer_append_string(&operation->body, JSONRPC_PREFIX ",\"id\":0,\"method\":\"ping\"}");
	http_headers_set(&operation->headers, "Content-Type", BYTES("application/json"));
	http_headers_set(&operation->headers, "Accept",
	                 BYTES("application/json, text/event-stream"));
	operation_send_request(operation, operation->server.text, on_probe_response);
}
