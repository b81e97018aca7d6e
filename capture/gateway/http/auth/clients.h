/* Dynamic client registration (RFC 7591). It needs no authentication and grants no access. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_CLIENTS_H
#define CAPTURE_GATEWAY_HTTP_AUTH_CLIENTS_H

#include "capture/gateway/web/request_context.h"

route_handler_fn auth_register_client;

/* Returns the row of the client `id`, or nullptr if `id` is unknown or nullptr. */
json_t *auth_find_client(const struct request_context *request, const char *id);

#endif
