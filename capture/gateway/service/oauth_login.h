/* A user's OAuth sign-in to an upstream server. */
#ifndef CAPTURE_GATEWAY_SERVICE_OAUTH_LOGIN_H
#define CAPTURE_GATEWAY_SERVICE_OAUTH_LOGIN_H

#include "capture/gateway/model/connection.h"

/*
 * Starts an authorization flow for `actor`. `on_done` receives the authorization URL as a JSON
 * string.
 */
void upstream_oauth_begin_login(struct connection *connection, const struct actor *actor,
                                const char *redirect_uri, completion_fn *on_done, void *context);
/* Completes the flow that matches the callback's `query`. `on_done` receives the connection id. */
void upstream_oauth_finish_login(struct gateway *gateway, const struct actor *actor,
                                 const char *query, completion_fn *on_done, void *context);

#endif
