#include "capture/oauth/oauth.h"

#include "capture/oauth/discovery.h"
#include "capture/oauth/operation.h"
#include "capture/oauth/registration.h"

/* Without metadata the issuer is unknown, so the authorization endpoint identifies it. */
static void
use_configured_endpoints(struct oauth_operation *operation, const struct oauth_options *options)
{
	if (!operation_check_endpoint(operation, "authorization_endpoint",
	                              options->authorization_endpoint) ||
	    !operation_check_endpoint(operation, "token_endpoint", options->token_endpoint))
		return;
	oauth_set_string(operation->fields, "authorization_endpoint",
	                 options->authorization_endpoint);
	oauth_set_string(operation->fields, "token_endpoint", options->token_endpoint);
	oauth_set_string(operation->fields, "issuer", options->authorization_endpoint);
	json_object_set_new(operation->fields, "issuer_is_unknown", json_true());
	registration_start(operation, nullptr);
}

struct oauth_operation *
oauth_begin_flow(struct event_base *base, struct http_client *http,
                 const struct oauth_options *options, oauth_done_fn *callback, void *context)
{
	json_t *fields = json_pack("{si}", "version", GRANT_VERSION);
	struct oauth_operation *operation = operation_new(base, http, fields, callback, context);
	struct error err;

	if (!url_parse(options->server_url, &operation->server, &err)) {
		operation_fail(operation, OAUTH_REJECTED, "invalid server URL: %s", err.message);
		return operation;
	}
	AUTO_FREE char *resource = oauth_format_resource(&operation->server);

	oauth_set_string(fields, "server_url", resource);
	oauth_set_string(fields, "resource", resource);
	oauth_set_string(fields, "redirect_uri", options->redirect_uri);
	oauth_set_string(fields, "client_id", options->client_id);
	oauth_set_string(fields, "client_secret", options->client_secret);
	oauth_set_string(fields, "scope", options->scope);
	operation->has_explicit_scope = oauth_get_string(fields, "scope") != nullptr;
	operation->previous = json_deep_copy(options->previous);
	if (options->authorization_endpoint || options->token_endpoint)
		use_configured_endpoints(operation, options);
	else
		discovery_start(operation);
	return operation;
}

const char *
oauth_flow_get_url(const json_t *flow)
{
	return oauth_get_string(flow, "url");
}
