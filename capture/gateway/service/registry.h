/* Loads, describes and frees the connections of a gateway. */
#ifndef CAPTURE_GATEWAY_SERVICE_REGISTRY_H
#define CAPTURE_GATEWAY_SERVICE_REGISTRY_H

#include "capture/gateway/model/connection.h"

/* Loads the stored connections that are not yet in memory, except those from --config. */
void connections_load_new(struct gateway *gateway);
/* Loads the stored --config connection `id`. Takes ownership of `settings`. */
void connection_load_from_config(struct gateway *gateway, const char *id, json_t *settings);
void connections_free(struct gateway *gateway);
/* Returns the API representation of `connection` for `actor`. It contains no secret. */
json_t *connection_describe(const struct connection *connection, const struct actor *actor);

#endif
