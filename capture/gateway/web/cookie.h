/* The web console's session cookie, and the CSRF token that is derived from it. */
#ifndef CAPTURE_GATEWAY_WEB_COOKIE_H
#define CAPTURE_GATEWAY_WEB_COOKIE_H

#include "capture/gateway/web/request_context.h"

/* Returns the session cookie of `request`, which owns it; empty if there is none. */
struct bytes cookie_get_value(struct request_context *request);
/* Sets the session cookie to `value` in the response to `request`. An empty `value` expires it. */
void cookie_set_value(struct request_context *request, const char *value);
/* Returns the CSRF token for the session cookie, and sets a cookie if `request` has none. */
struct digest cookie_get_csrf_token(struct request_context *request);

#endif
