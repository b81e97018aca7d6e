#include "capture/gateway/http/router.h"

#include "capture/catalogue/catalogue.h"
#include "capture/gateway/http/assets.h"
#include "capture/gateway/http/auth/authorize.h"
#include "capture/gateway/http/auth/clients.h"
#include "capture/gateway/http/auth/cookie_auth.h"
#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/auth/token.h"
#include "capture/gateway/http/console/catalogue.h"
#include "capture/gateway/http/console/connect.h"
#include "capture/gateway/http/console/connection.h"
#include "capture/gateway/http/console/home.h"
#include "capture/gateway/http/console/verify.h"
#include "capture/gateway/http/mcp/endpoint.h"
#include "capture/gateway/http/mcp/sessions.h"
#include "capture/gateway/http/rest/capabilities.h"
#include "capture/gateway/http/rest/catalogue.h"
#include "capture/gateway/http/rest/connections.h"
#include "capture/gateway/http/rest/evidence.h"
#include "capture/gateway/http/rest/sync.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/web/background_jobs.h"
#include "capture/gateway/web/list_stream.h"
#include "capture/mcp_client/mcp_headers.h"
#include "capture/transport/thread_pool.h"

/* One thread hashes passwords, which limits unauthenticated clients to one CPU and 64 MiB. */
static constexpr size_t PASSWORD_QUEUE_MAX = 32;

enum route_auth {
	AUTH_NONE, /* public, or authenticated by the handler */
	AUTH_REST_TOKEN,
	AUTH_COOKIE, /* session cookie; a POST also needs a CSRF token */
};

/* In a pattern, '*' matches one path segment and '+' any text. The first matching route is used. */
static const struct route {
	const char *method, *pattern;
	enum route_auth auth;
	route_handler_fn *handler;
} routes[] = {
    {"POST", "/v1/capabilities/+/invoke", AUTH_REST_TOKEN, rest_invoke_capability},
    {"POST", "/v1/capabilities/+/enable", AUTH_REST_TOKEN, rest_enable_capability},
    {"POST", "/v1/capabilities/+/disable", AUTH_REST_TOKEN, rest_disable_capability},
    {"GET", "/v1/capabilities/*", AUTH_REST_TOKEN, rest_get_capability},
    {"GET", "/v1/capabilities", AUTH_REST_TOKEN, rest_list_capabilities},
    {"POST", "/v1/connections", AUTH_REST_TOKEN, rest_register_connection},
    {"GET", "/v1/connections", AUTH_REST_TOKEN, rest_list_connections},
    {"GET", "/v1/connections/*", AUTH_REST_TOKEN, rest_get_connection},
    {"PATCH", "/v1/connections/*", AUTH_REST_TOKEN, rest_update_connection},
    {"POST", "/v1/connections/*/discover", AUTH_REST_TOKEN, rest_discover_tools},
    {"POST", "/v1/connections/*/revoke", AUTH_REST_TOKEN, rest_revoke_connection},
    {"PUT", "/v1/connections/*/credential", AUTH_REST_TOKEN, rest_set_credential},
    {"DELETE", "/v1/connections/*/credential", AUTH_REST_TOKEN, rest_delete_credential},
    {"GET", "/v1/receipts", AUTH_REST_TOKEN, rest_list_receipts},
    {"GET", "/v1/receipts/*/export", AUTH_REST_TOKEN, rest_export_receipt},
    {"GET", "/v1/keys", AUTH_REST_TOKEN, rest_list_keys},
    {"GET", "/v1/tokens", AUTH_REST_TOKEN, rest_list_tokens},
    {"POST", "/v1/tokens/*/revoke", AUTH_REST_TOKEN, rest_revoke_token},
    {"GET", "/v1/catalogue", AUTH_REST_TOKEN, rest_search_catalogue},
    {"GET", "/v1/catalogue/summary", AUTH_REST_TOKEN, rest_get_catalogue_summary},
    {"POST", "/v1/catalogue/sync", AUTH_REST_TOKEN, rest_sync_catalogue},
    {"POST", "/v1/catalogue/+/install", AUTH_REST_TOKEN, rest_install_entry},
    {"GET", "/v1/catalogue/+", AUTH_REST_TOKEN, rest_get_entry},
    {"PUT", "/v1/catalogue/+", AUTH_REST_TOKEN, rest_put_entry},
    {"DELETE", "/v1/catalogue/+", AUTH_REST_TOKEN, rest_delete_entry},

    {"POST", "/api/mcp", AUTH_NONE, mcp_handle_post},
    {"GET", "/api/mcp", AUTH_NONE, mcp_handle_get},
    {"DELETE", "/api/mcp", AUTH_NONE, mcp_handle_delete},
    {"POST", "/mcp", AUTH_NONE, mcp_handle_post},
    {"GET", "/mcp", AUTH_NONE, mcp_handle_get},
    {"DELETE", "/mcp", AUTH_NONE, mcp_handle_delete},

    {"GET", "/.well-known/oauth-protected-resource", AUTH_NONE, auth_get_resource_metadata},
    {"GET", "/.well-known/oauth-protected-resource/api/mcp", AUTH_NONE, auth_get_resource_metadata},
    {"GET", "/.well-known/oauth-protected-resource/mcp", AUTH_NONE, auth_get_resource_metadata},
    {"GET", "/.well-known/oauth-authorization-server", AUTH_NONE, auth_get_server_metadata},
    {"POST", "/oauth/register", AUTH_NONE, auth_register_client},
    {"GET", "/oauth/authorize", AUTH_NONE, auth_start_authorization},
    {"POST", "/oauth/authorize", AUTH_COOKIE, auth_submit_consent},
    {"POST", "/oauth/token", AUTH_NONE, auth_issue_token},
    {"POST", "/oauth/revoke", AUTH_NONE, auth_revoke_token},
    {"POST", "/sign-in", AUTH_NONE, cookie_auth_sign_in},
    {"POST", "/sign-out", AUTH_COOKIE, cookie_auth_sign_out},

    {"GET", "/", AUTH_COOKIE, console_show_home},
    {"POST", "/consents/*/withdraw", AUTH_COOKIE, console_withdraw_consent},
    {"GET", "/connections/*", AUTH_COOKIE, console_show_connection},
    {"POST", "/connections/*/discover", AUTH_COOKIE, console_discover_tools},
    {"POST", "/connections/*/review", AUTH_COOKIE, console_review_tool},
    {"POST", "/connections/*/visibility", AUTH_COOKIE, console_set_visibility},
    {"GET", "/connections/*/connect", AUTH_COOKIE, console_show_upstream_login},
    {"POST", "/connections/*/connect", AUTH_COOKIE, console_start_upstream_login},
    {"GET", "/oauth/callback", AUTH_COOKIE, console_finish_upstream_login},
    {"GET", "/catalogue", AUTH_COOKIE, console_show_catalogue},
    {"POST", "/catalogue", AUTH_COOKIE, console_install_entry},
    {"GET", "/verify", AUTH_NONE, console_show_verify_form},
    {"POST", "/verify", AUTH_NONE, console_verify_upload},
    {"GET", "/openapi.json", AUTH_NONE, assets_serve},
    {"GET", "/assets/*", AUTH_NONE, assets_serve},
};

static bool
match_route_pattern(const char *pattern, struct bytes path, struct bytes *path_param)
{
	const char *wildcard = strpbrk(pattern, "*+");

	*path_param = NO_BYTES;
	if (!wildcard)
		return bytes_equal_string(path, pattern);
	struct bytes prefix = bytes_from_range(pattern, wildcard),
	             suffix = bytes_from_string(wildcard + 1);

	if (path.len <= prefix.len + suffix.len || !bytes_starts_with(path, prefix) ||
	    !bytes_equal(bytes_skip(path, path.len - suffix.len), suffix))
		return false;
	*path_param = (struct bytes){path.ptr + prefix.len, path.len - prefix.len - suffix.len};
	return *wildcard == '+' || !memchr(path_param->ptr, '/', path_param->len);
}

/*
 * Leaves `path_param` encoded if it contains %00, so that it matches no identifier. Decoded, it
 * would match the identifier before the NUL.
 */
static struct bytes
decode_path_param(struct request_context *request, struct bytes path_param)
{
	return bytes_contains(path_param, BYTES("%00"))
	           ? arena_copy_bytes(&request->arena, path_param)
	           : request_percent_decode(request, path_param, false);
}

/* Returns the route for `request`, or nullptr with the path's methods in `allowed_methods`. */
static const struct route *
find_route(struct request_context *request, struct buffer *allowed_methods)
{
	struct bytes path = bytes_from_string(http_get_path(request->http)), path_param;

	if (path.len > 1 && path.ptr[path.len - 1] == '/')
		path.len--;
	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
		if (!match_route_pattern(route->pattern, path, &path_param))
			continue;
		if (strcmp(route->method, http_get_method(request->http)) == 0) {
			request->path_param =
			    path_param.ptr ? decode_path_param(request, path_param) : NO_BYTES;
			return route;
		}
		buffer_printf(allowed_methods, "%s%s", allowed_methods->len ? ", " : "",
		              route->method);
	}
	return nullptr;
}

static void
send_routing_error(struct request_context *request, struct buffer *allowed_methods)
{
	struct api_error api_err;

	if (allowed_methods->len > 0) {
		http_add_response_header(request->http, "Allow",
		                         buffer_get_string(allowed_methods));
		API_FAIL(&api_err, METHOD_NOT_ALLOWED, "method not allowed; allowed methods: %s",
		         buffer_get_string(allowed_methods));
	} else {
		API_FAIL(&api_err, NOT_FOUND, "path not found; /openapi.json describes the API");
	}
	request_send_error(request, &api_err);
}

static bool
authenticate_rest_token(struct request_context *request)
{
	struct api_error api_err;

	if (token_authenticate(&request->gateway->state, TOKEN_REST,
	                       http_get_bearer_token(request->http), nullptr, &request->actor))
		return true;
	API_FAIL(&api_err, UNAUTHORIZED,
	         "missing or invalid bearer token; create one with `ardyn-capture token create`");
	http_add_response_header(request->http, "WWW-Authenticate", "Bearer realm=\"ardyn\"");
	request_send_error(request, &api_err);
	return false;
}

static void
on_request(void *context, struct http_server_request *http)
{
	struct request_context *request = request_context_new(context, http);
	[[gnu::cleanup(buffer_free)]] struct buffer allowed_methods = {};
	const struct route *route = find_route(request, &allowed_methods);
	bool is_rest =
	    route ? route->auth == AUTH_REST_TOKEN
	          : bytes_starts_with(bytes_from_string(http_get_path(http)), BYTES("/v1/"));
	struct api_error api_err;

	if (request->gateway->is_stopping) {
		API_FAIL(&api_err, UNAVAILABLE, "the gateway is stopping");
		request_send_error(request, &api_err);
		return;
	}
	/* Log permission changes made by CLI commands before any call that they allow. */
	gateway_log_permission_events(request->gateway);
	if (is_rest && !authenticate_rest_token(request))
		return;
	if (!route)
		send_routing_error(request, &allowed_methods);
	else if (route->auth != AUTH_COOKIE || cookie_auth_require_user(request))
		route->handler(request);
}

static bool
open_resources(struct gateway_server *server, struct error *err)
{
	struct gateway *gateway = server->gateway;
	const struct gateway_server_options *options = server->options;
	struct http_server_options listener_options = {
	    .listen = options->listen,
	    .allowlist = {.hosts = server->hosts,
	                  .origins = server->origins,
	                  .allow_any_address = options->public_url.text != nullptr},
	    .max_body_bytes = REQUEST_MAX_BYTES,
	    .singleton_headers = mcp_singleton_headers,
	    .handle_request = on_request,
	    .context = server,
	};

	server->catalogue = catalogue_open(gateway->state.directory, err);
	if (!server->catalogue)
		return false;
	server->password_pool = thread_pool_new(gateway->base, 1, PASSWORD_QUEUE_MAX, err);
	if (!server->password_pool)
		return false;
	if (!background_jobs_init(server, err))
		return false;
	server->listener = http_server_start(gateway->base, &listener_options, err);
	return server->listener != nullptr;
}

struct gateway_server *
gateway_server_open(struct gateway *gateway, const struct gateway_server_options *options,
                    struct error *err)
{
	struct gateway_server *server = memory_calloc(sizeof(*server));

	server->gateway = gateway;
	server->options = options;
	server->hosts[0] = options->public_url.host;
	server->origins[0] = options->public_url.origin;
	server->sign_in_attempts = MAP_OF(struct sign_in_attempts);
	server->mcp_sessions = MAP_OF(struct mcp_session);
	gateway->on_tools_changed = mcp_notify_tools_changed;
	gateway->context = server;
	if (open_resources(server, err))
		return server;
	gateway_server_free(server);
	return nullptr;
}

void
gateway_server_stop(struct gateway_server *server)
{
	http_server_stop_listening(server->listener);
	rest_cancel_sync(server);
	mcp_end_sessions(server);
}

bool
gateway_server_is_idle(const struct gateway_server *server)
{
	return server->request_count == 0 && !http_server_is_writing(server->listener);
}

void
gateway_server_free(struct gateway_server *server)
{
	if (!server)
		return;
	server->gateway->on_tools_changed = nullptr;
	thread_pool_free(server->password_pool);
	background_jobs_shutdown(server);
	list_stream_abort_all(server);
	mcp_end_sessions(server);
	http_server_free(server->listener);
	catalogue_close(server->catalogue);
	map_clear(&server->sign_in_attempts);
	free(server);
}
