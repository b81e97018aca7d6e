/* Catalogue sync. It runs entirely as a background job, because its commit can take seconds. */
#ifndef CAPTURE_GATEWAY_HTTP_REST_SYNC_H
#define CAPTURE_GATEWAY_HTTP_REST_SYNC_H

#include "capture/gateway/web/request_context.h"

route_handler_fn rest_sync_catalogue;

void rest_cancel_sync(struct gateway_server *server);

#endif
