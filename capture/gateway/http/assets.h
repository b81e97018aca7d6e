/* Serves the files of assets/, which are embedded in the executable. */
#ifndef CAPTURE_GATEWAY_HTTP_ASSETS_H
#define CAPTURE_GATEWAY_HTTP_ASSETS_H

#include "capture/gateway/web/request_context.h"

route_handler_fn assets_serve;

#endif
