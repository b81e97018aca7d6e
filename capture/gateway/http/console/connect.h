/* The console's OAuth sign-in to an upstream server. */
#ifndef CAPTURE_GATEWAY_HTTP_CONSOLE_CONNECT_H
#define CAPTURE_GATEWAY_HTTP_CONSOLE_CONNECT_H

#include "capture/gateway/web/request_context.h"

route_handler_fn console_show_upstream_login, console_start_upstream_login,
    console_finish_upstream_login;

#endif
