/*
 * An OAuth 2.1 client for MCP servers: authorization code with PKCE and a resource indicator. It
 * stores nothing, and every request uses the caller's HTTP client and its address filter. Endpoints
 * must use https, or have the server's origin, or be on loopback if the server is.
 *
 * Each operation calls `callback` once, from the event loop and never synchronously, and is then
 * freed. All arguments are copied. No error message contains a token, a code or a secret.
 */
#ifndef CAPTURE_OAUTH_OAUTH_H
#define CAPTURE_OAUTH_OAUTH_H

#include "capture/oauth/tokens.h"

/* All members except `server_url` and `redirect_uri` may be nullptr. */
struct oauth_options {
	const char *server_url, *redirect_uri;
	const char *client_id, *client_secret; /* without an id, a client is registered */
	const char *scope; /* space-separated; by default, the scopes that the server requests */
	const char *authorization_endpoint, *token_endpoint; /* set both to skip discovery */
	/* A flow or grant whose client is reused if its issuer and redirect URI match. */
	const json_t *previous;
};

/*
 * Discovers the authorization server and obtains a client. The result's value is a single-use flow,
 * to be held in memory until the browser is redirected back.
 */
struct oauth_operation *oauth_begin_flow(struct event_base *base, struct http_client *http,
                                         const struct oauth_options *options,
                                         oauth_done_fn *callback, void *context);
/* Returns the authorization URL for the browser, which `flow` owns. */
const char *oauth_flow_get_url(const json_t *flow);

#endif
