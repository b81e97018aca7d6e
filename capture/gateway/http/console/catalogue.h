/* The console's catalogue page: search and installation. */
#ifndef CAPTURE_GATEWAY_HTTP_CONSOLE_CATALOGUE_H
#define CAPTURE_GATEWAY_HTTP_CONSOLE_CATALOGUE_H

#include "capture/gateway/web/request_context.h"

route_handler_fn console_show_catalogue, console_install_entry;

#endif
