#include "capture/oauth/authorization.h"
#include "capture/oauth/pkce.h"

static void
append_parameters(struct buffer *query, const json_t *fields, const char *verifier)
{
	static const char *const copied_fields[] = {"client_id", "redirect_uri", "state", "scope",
	                                            "resource"};
	struct pkce_token challenge = pkce_compute_challenge(verifier);

	url_append_param(query, "response_type", "code");
	for (size_t i = 0; i < COUNT_OF(copied_fields); i++)
		url_append_param(query, copied_fields[i],
		                 oauth_get_string(fields, copied_fields[i]));
	url_append_param(query, "code_challenge", challenge.text);
	url_append_param(query, "code_challenge_method", "S256");
}

void
authorization_prepare(struct oauth_operation *operation)
{
	struct pkce_token state = pkce_generate_token(), verifier = pkce_generate_token();
	[[gnu::cleanup(buffer_free)]] struct buffer query = {};
	struct error err;
	[[gnu::cleanup(url_free)]] struct url endpoint = {};

	if (!url_parse(oauth_get_string(operation->fields, "authorization_endpoint"), &endpoint,
	               &err)) {
		operation_fail(operation, OAUTH_REJECTED, "authorization_endpoint: %s",
		               err.message);
		return;
	}
	oauth_set_string(operation->fields, "state", state.text);
	oauth_set_string(operation->fields, "code_verifier", verifier.text);
	buffer_append_string(&query, endpoint.query ? endpoint.query : "");
	append_parameters(&query, operation->fields, verifier.text);
	AUTO_FREE char *url =
	    memory_printf("%s%s?%s", endpoint.origin, endpoint.path, buffer_get_string(&query));

	oauth_set_string(operation->fields, "url", url);
	operation_succeed(operation);
}
