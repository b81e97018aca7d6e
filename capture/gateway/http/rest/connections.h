/* The handlers of /v1/connections, which assets/openapi.json describes. */
#ifndef CAPTURE_GATEWAY_HTTP_REST_CONNECTIONS_H
#define CAPTURE_GATEWAY_HTTP_REST_CONNECTIONS_H

#include "capture/gateway/web/request_context.h"

route_handler_fn rest_register_connection, rest_list_connections, rest_get_connection,
    rest_update_connection, rest_discover_tools, rest_revoke_connection, rest_set_credential,
    rest_delete_credential;

/* A completion_fn that sends `connection` with status 201. `context` is the request_context. */
void rest_on_registered(void *context, json_t *connection, const struct api_error *api_err);

#endif
