/*
 * Supplies the access token of a stored login to a running proxy. A token is refreshed before it
 * expires, and all calls and processes share one refresh. A login or logout takes effect at the
 * next request.
 */
#ifndef CAPTURE_OAUTH_TOKEN_SOURCE_H
#define CAPTURE_OAUTH_TOKEN_SOURCE_H

#include "capture/oauth/login_file.h"
#include "capture/recorder/masker.h"

struct token_source;

/*
 * Takes ownership of `file` and borrows the other arguments; `ca_file` may be nullptr. Each token
 * is registered with `masker` before it is used. If the token needs a refresh, this runs the event
 * loop for up to 5 s.
 */
struct token_source *token_source_open(struct event_base *base, struct login_file *file,
                                       const char *ca_file, struct masker *masker);
/*
 * Frees `source`, which may be nullptr. Waits up to 5 s for a refresh in progress, because the
 * issuer may have invalidated the old token.
 */
void token_source_close(struct token_source *source);

/*
 * Returns the Authorization header value, or nullptr without a login. `source` is a struct
 * token_source, passed as the context of a proxy_authorizer.
 */
const char *token_source_get_header(void *source);
/*
 * Renews the token after a 401 for `rejected_header` (may be nullptr), then calls `callback` with
 * `waiter` from the event loop. Returns false, and never calls it, if no other token can be
 * obtained.
 */
bool token_source_renew_token(void *source, const char *rejected_header,
                              void (*callback)(void *waiter, bool renewed), void *waiter);

#endif
