/* The lifecycle of a gateway, independent of the REST, MCP and console handlers. */
#ifndef CAPTURE_GATEWAY_SERVICE_GATEWAY_H
#define CAPTURE_GATEWAY_SERVICE_GATEWAY_H

#include "capture/gateway/model/gateway_context.h"

/* Opens the state and loads the connections. No server is contacted before gateway_start(). */
struct gateway *gateway_open(struct event_base *base, struct gateway_options *options,
                             struct error *err);
/*
 * Opens the receipt index and starts the probes. Borrows `recorder`, which writes to `store` and
 * signs with `key`.
 */
[[nodiscard]] bool gateway_start(struct gateway *gateway, struct recorder *recorder,
                                 const char *store, const struct signing_key *key,
                                 struct error *err);
/* Rejects all unsent calls and all future calls. */
void gateway_stop_sending(struct gateway *gateway);
/*
 * Ends all calls and sessions. Call it after gateway_stop_sending(), then run the event loop until
 * gateway_is_idle().
 */
void gateway_stop(struct gateway *gateway);
bool gateway_is_idle(const struct gateway *gateway);
void gateway_free(struct gateway *gateway);

#endif
