/* The handlers of /v1/capabilities, which assets/openapi.json describes. */
#ifndef CAPTURE_GATEWAY_HTTP_REST_CAPABILITIES_H
#define CAPTURE_GATEWAY_HTTP_REST_CAPABILITIES_H

#include "capture/gateway/web/request_context.h"

route_handler_fn rest_list_capabilities, rest_get_capability, rest_enable_capability,
    rest_disable_capability, rest_invoke_capability;

#endif
