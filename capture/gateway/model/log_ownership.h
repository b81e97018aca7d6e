/* Identifies the logs that this gateway wrote. Proxies and other gateways may share the store. */
#ifndef CAPTURE_GATEWAY_MODEL_LOG_OWNERSHIP_H
#define CAPTURE_GATEWAY_MODEL_LOG_OWNERSHIP_H

#include "capture/state/state.h"

/* The name of the label in the `open` entry of each log that a gateway writes. */
#define LOG_OWNERSHIP_LABEL "ardyn.gateway"

/*
 * Returns the value of LOG_OWNERSHIP_LABEL: a MAC of the public signing key `key_hex` under the
 * encryption key of `state`. It identifies both the state and the signing key, and reveals no
 * secret.
 */
struct digest log_ownership_compute_label(const struct state *state, struct bytes key_hex);
/*
 * Adds to `state` the logs in the directory `store` that this gateway wrote and `state` does not
 * list, and their signing keys. A state that was restored from a backup lacks the later ones.
 */
[[nodiscard]] bool log_ownership_recover(struct state *state, const char *store, struct error *err);

#endif
