/* Changes to a connection's visibility, credentials and revocation state. */
#ifndef CAPTURE_GATEWAY_SERVICE_ADMIN_H
#define CAPTURE_GATEWAY_SERVICE_ADMIN_H

#include "capture/gateway/model/connection.h"

[[nodiscard]] bool connection_set_shared(struct connection *connection, const struct actor *actor,
                                         bool is_shared, struct api_error *api_err);
/* Revokes `connection` permanently. Calls already sent complete; nothing further is sent. */
[[nodiscard]] bool connection_revoke(struct connection *connection, const struct actor *actor,
                                     struct api_error *api_err);
/*
 * Sets the credential of `actor`, or deletes it if `value` is nullptr, and invalidates the affected
 * sessions.
 */
[[nodiscard]] bool credential_set(struct connection *connection, const struct actor *actor,
                                  const json_t *value, struct api_error *api_err);

#endif
