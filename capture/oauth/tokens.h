/* Requests to the token and revocation endpoints. */
#ifndef CAPTURE_OAUTH_TOKENS_H
#define CAPTURE_OAUTH_TOKENS_H

#include "capture/oauth/operation.h"

/* Returns true if `query` (may be nullptr), from the redirect, has the `state` of `flow`. */
bool oauth_flow_matches_query(const json_t *flow, const char *query);
/* Exchanges the code in `query`, the redirect's raw query string. The result's value is a grant. */
struct oauth_operation *oauth_finish_flow(struct event_base *base, struct http_client *http,
                                          const json_t *flow, const char *query,
                                          oauth_done_fn *callback, void *context);
/*
 * Refreshes `grant`. The result's value replaces it. The issuer may rotate the refresh token, so
 * refreshes of one grant must not run concurrently.
 */
struct oauth_operation *oauth_refresh_grant(struct event_base *base, struct http_client *http,
                                            const json_t *grant, oauth_done_fn *callback,
                                            void *context);
/* Revokes the tokens of `grant` at the issuer. The result has no value. */
struct oauth_operation *oauth_revoke_grant(struct event_base *base, struct http_client *http,
                                           const json_t *grant, oauth_done_fn *callback,
                                           void *context);

#endif
