/* Tool discovery and health probes. */
#ifndef CAPTURE_GATEWAY_SERVICE_DISCOVERY_H
#define CAPTURE_GATEWAY_SERVICE_DISCOVERY_H

#include "capture/gateway/model/connection.h"

void discovery_run(struct connection *connection, const struct actor *actor, completion_fn *on_done,
                   void *context);

/*
 * Starts a probe unless one is in progress. A server that has recovered has its tools rediscovered.
 */
void health_probe(struct connection *connection);
/* Starts a probe unconditionally, and calls `on_done`, which may be nullptr, when it completes. */
void health_probe_with_callback(struct connection *connection, completion_fn *on_done,
                                void *context);
/*
 * Returns true if `api_err`, which may be nullptr, means that the server is unreachable or
 * unusable.
 */
bool health_is_down(const struct api_error *api_err);

#endif
