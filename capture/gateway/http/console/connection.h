/* The console's connection page: status, visibility and tool review. */
#ifndef CAPTURE_GATEWAY_HTTP_CONSOLE_CONNECTION_H
#define CAPTURE_GATEWAY_HTTP_CONSOLE_CONNECTION_H

#include "capture/gateway/web/request_context.h"

route_handler_fn console_show_connection, console_discover_tools, console_review_tool,
    console_set_visibility;

/* Redirects to the page of the connection `id` and frees `request`. */
void console_redirect_to_connection(struct request_context *request, const char *id);

#endif
