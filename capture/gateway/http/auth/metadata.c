#include "capture/gateway/http/auth/metadata.h"

#include "capture/gateway/http/auth/scopes.h"

static json_t *
build_scope_names(void)
{
	json_t *names = json_array();

	for (const struct scope_info *scope = scope_table; scope->name; scope++)
		json_array_append_new(names, json_string(scope->name));
	return names;
}

/* The MCP endpoint has two paths, and clients require the metadata to name the one they use. */
static const char *
get_endpoint_path(const struct request_context *request)
{
	const char *path = http_get_path(request->http);

	return strstr(path, "/mcp") && !strstr(path, "/api/mcp") ? "/mcp" : "/api/mcp";
}

void
auth_get_resource_metadata(struct request_context *request)
{
	bool is_origin_resource = !strstr(http_get_path(request->http), "/mcp");

	request_send_json(request, 200,
	                  json_pack("{s:s+, s:s, s:[s], s:o, s:[s]}", "resource", request->origin,
	                            is_origin_resource ? "" : get_endpoint_path(request),
	                            "resource_name", "Ardyn gateway", "authorization_servers",
	                            request->origin, "scopes_supported", build_scope_names(),
	                            "bearer_methods_supported", "header"));
}

void
auth_get_server_metadata(struct request_context *request)
{
	const char *origin = request->origin;
	json_auto_t *methods =
	    json_pack("[s, s, s]", "none", "client_secret_post", "client_secret_basic");

	request_send_json(
	    request, 200,
	    json_pack(
	        "{s:s, s:s+, s:s+, s:s+, s:s+, s:o, s:[s], s:[s], s:[s, s], s:[s], s:O, s:O, s:b}",
	        "issuer", origin, "authorization_endpoint", origin, "/oauth/authorize",
	        "token_endpoint", origin, "/oauth/token", "registration_endpoint", origin,
	        "/oauth/register", "revocation_endpoint", origin, "/oauth/revoke",
	        "scopes_supported", build_scope_names(), "response_types_supported", "code",
	        "response_modes_supported", "query", "grant_types_supported", "authorization_code",
	        "refresh_token", "code_challenge_methods_supported", "S256",
	        "token_endpoint_auth_methods_supported", methods,
	        "revocation_endpoint_auth_methods_supported", methods,
	        "authorization_response_iss_parameter_supported", true));
}

const char *
auth_get_audience(const struct request_context *request)
{
	const char *public_origin = request->server->options->public_url.origin;

	return public_origin ? public_origin : "loopback";
}

bool
auth_is_gateway_resource(const struct request_context *request, const char *resource)
{
	if (!resource)
		return true;
	size_t origin_len = strlen(request->origin);
	if (strncasecmp(resource, request->origin, origin_len) != 0 || strchr(resource, '#'))
		return false;
	struct bytes path = {resource + origin_len, strcspn(resource + origin_len, "?")};

	if (path.len > 0 && path.ptr[path.len - 1] == '/')
		path.len--;
	return path.len == 0 || bytes_equal_string(path, "/api/mcp") ||
	       bytes_equal_string(path, "/mcp");
}

void
auth_add_challenge(struct request_context *request, const char *error_code, unsigned scope_bits)
{
	AUTO_FREE char *names = scopes_format(scope_bits);
	[[gnu::cleanup(buffer_free)]] struct buffer challenge = {};

	buffer_append_string(&challenge, "Bearer ");
	if (error_code)
		buffer_printf(&challenge, "error=\"%s\", ", error_code);
	buffer_printf(
	    &challenge,
	    "resource_metadata=\"%s/.well-known/oauth-protected-resource%s\", scope=\"%s\"",
	    request->origin, get_endpoint_path(request), names);
	http_add_response_header(request->http, "WWW-Authenticate", buffer_get_string(&challenge));
}

void
auth_send_error(struct request_context *request, int status, const char *error_code,
                const char *description)
{
	request_send_json(request, status,
	                  json_pack("{s:s, s:o}", "error", error_code, "error_description",
	                            jansson_new_string(bytes_from_string(description))));
}

bool
auth_require_access_token(struct request_context *request)
{
	struct bytes token = http_get_bearer_token(request->http);

	if (token_authenticate(&request->gateway->state, TOKEN_ACCESS, token,
	                       auth_get_audience(request), &request->actor))
		return true;
	auth_add_challenge(request, token.ptr ? "invalid_token" : nullptr, SCOPE_ALL);
	auth_send_error(request, 401, "invalid_token",
	                "a valid OAuth access token from this gateway is required; REST tokens are "
	                "not accepted");
	return false;
}
