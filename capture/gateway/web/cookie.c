#include "capture/gateway/web/cookie.h"

/* Depends on the origin, because gateways on other ports of the host receive the cookie too. */
static char *
make_cookie_name(const struct request_context *request)
{
	struct digest origin_hash = digest_compute(bytes_from_string(request->origin));

	return memory_printf("%sardyn-%.8s",
	                     request->server->options->public_url.is_https ? "__Host-" : "",
	                     origin_hash.hex);
}

void
cookie_set_value(struct request_context *request, const char *value)
{
	AUTO_FREE char *name = make_cookie_name(request);
	AUTO_FREE char *header =
	    memory_printf("%s=%s; Path=/; HttpOnly; SameSite=Lax%s%s", name, value,
	                  request->server->options->public_url.is_https ? "; Secure" : "",
	                  *value ? "" : "; Max-Age=0");

	http_add_response_header(request->http, "Set-Cookie", header);
	request->cookie.len = 0;
	buffer_append_string(&request->cookie, value);
}

struct bytes
cookie_get_value(struct request_context *request)
{
	struct bytes remaining = bytes_from_string(http_get_header(request->http, "Cookie")), pair,
	             name;
	AUTO_FREE char *expected_name = make_cookie_name(request);

	while (request->cookie.len == 0 && remaining.ptr && bytes_split(&remaining, ';', &pair))
		if (bytes_split(&pair, '=', &name) &&
		    bytes_equal_string(bytes_trim(name), expected_name))
			buffer_append(&request->cookie, pair);
	return buffer_get_bytes(&request->cookie);
}

struct digest
cookie_get_csrf_token(struct request_context *request)
{
	if (cookie_get_value(request).len == 0)
		cookie_set_value(request, secret_generate("visitor").text);
	json_auto_t *token_input =
	    json_pack("[s, o]", "form", jansson_new_string(cookie_get_value(request)));

	return state_compute_fingerprint(&request->gateway->state, token_input);
}
