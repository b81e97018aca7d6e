/* OAuth consents: the scopes that a user granted a client, stored per set of requested scopes. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_CONSENTS_H
#define CAPTURE_GATEWAY_HTTP_AUTH_CONSENTS_H

#include "capture/gateway/service/gateway.h"

/* Returns the scopes that `user` granted when `client` requested `requested`, or 0. */
unsigned consent_get_scopes(struct state *state, const char *client, int64_t user,
                            unsigned requested);
/*
 * Stores a consent; the caller must have begun a transaction. Each scope in `requested` but not in
 * `granted` is also removed from the actor's other consents for `client`, and the client's tokens
 * that have it are revoked.
 */
void consent_store(struct state *state, const char *client, const struct actor *actor,
                   unsigned requested, unsigned granted);
/* If `actor` has already consented to `requested` for `client`, revokes the granted scopes. */
[[nodiscard]] bool consent_decline(struct gateway *gateway, const struct actor *actor,
                                   const char *client, unsigned requested,
                                   struct api_error *api_err);
/*
 * Returns a row for each client that `user` has authorized: client, name, created_at, and in
 * `granted` all scopes that the client can use.
 */
json_t *consent_list_clients(struct state *state, int64_t user);
/* Deletes the consents of `actor` for `client`, and revokes the client's tokens for `actor`. */
[[nodiscard]] bool consent_withdraw(struct gateway *gateway, const struct actor *actor,
                                    const char *client, struct api_error *api_err);

#endif
