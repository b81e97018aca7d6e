/* The /verify route: verifies the files of a form, or the request body, and shows the result. */
#ifndef CAPTURE_GATEWAY_HTTP_CONSOLE_VERIFY_H
#define CAPTURE_GATEWAY_HTTP_CONSOLE_VERIFY_H

#include "capture/gateway/web/request_context.h"

route_handler_fn console_show_verify_form, console_verify_upload;

#endif
