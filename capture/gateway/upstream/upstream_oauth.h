/* OAuth for upstream servers: token refresh and revocation. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_OAUTH_H
#define CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_OAUTH_H

#include "capture/gateway/upstream/oauth_task.h"

/* Returns false if `connection` requires OAuth and `user_id` has not signed in. */
[[nodiscard]] bool upstream_oauth_check_login(const struct connection *connection, int64_t user_id,
                                              struct api_error *api_err);
/*
 * Returns false if no token refresh is needed or possible for `user_id`. Otherwise starts or joins
 * a refresh, and calls `waiter` from the event loop when it completes.
 */
bool upstream_oauth_await_refresh(struct connection *connection, int64_t user_id,
                                  struct refresh_waiter *waiter);
/*
 * Handles a 401 response to `sent_credential`. Returns true if a newer token exists or can be
 * obtained.
 */
bool upstream_oauth_handle_401(struct connection *connection, int64_t user_id,
                               const json_t *sent_credential);
/* Asynchronously revokes the OAuth grant in `credential`, if any. The result is ignored. */
void upstream_oauth_revoke_grant(struct connection *connection, const json_t *credential);

#endif
