/* The console's home page: the user's connections and authorized OAuth clients. */
#ifndef CAPTURE_GATEWAY_HTTP_CONSOLE_HOME_H
#define CAPTURE_GATEWAY_HTTP_CONSOLE_HOME_H

#include "capture/gateway/web/request_context.h"

route_handler_fn console_show_home, console_withdraw_consent;

/* Appends the health badge of `connection`, a result of connection_describe(). */
void console_append_health(struct buffer *out, const json_t *connection);

#endif
