/* Registers a connection: checks its addresses, stores it, then probes it. */
#ifndef CAPTURE_GATEWAY_SERVICE_REGISTRATION_H
#define CAPTURE_GATEWAY_SERVICE_REGISTRATION_H

#include "capture/gateway/model/connection.h"

/*
 * Validates and stores the connection in `request`. `on_done` receives its description after the
 * first probe, or after a timeout if the server is slow.
 */
void connection_register(struct gateway *gateway, const struct actor *actor, const json_t *request,
                         completion_fn *on_done, void *context);

#endif
