/* The gateway's HTTP server, which authenticates each request and dispatches it to a handler. */
#ifndef CAPTURE_GATEWAY_HTTP_ROUTER_H
#define CAPTURE_GATEWAY_HTTP_ROUTER_H

#include "capture/gateway/web/server_state.h"

/* Binds options->listen. Requests are handled once the event loop runs. */
struct gateway_server *gateway_server_open(struct gateway *gateway,
                                           const struct gateway_server_options *options,
                                           struct error *err);
/* Stops accepting connections, cancels the catalogue sync and ends all MCP sessions. */
void gateway_server_stop(struct gateway_server *server);
/* Returns true if no request is in progress and no response is being written. */
bool gateway_server_is_idle(const struct gateway_server *server);
void gateway_server_free(struct gateway_server *server);

#endif
