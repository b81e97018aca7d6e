/* Password sign-in, session cookies and CSRF protection for the web console. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_COOKIE_AUTH_H
#define CAPTURE_GATEWAY_HTTP_AUTH_COOKIE_AUTH_H

#include "capture/gateway/web/request_context.h"

/* The sign-in backoff state of one user name, whether or not that user exists. */
struct sign_in_attempts {
	unsigned failure_count;
	int64_t next_attempt_us;
};

route_handler_fn cookie_auth_sign_in, cookie_auth_sign_out;

/*
 * Sets request->actor from the session cookie, and for a POST parses request->fields. On failure,
 * returns false after sending either a CSRF error or the sign-in page, which redirects back to the
 * requested page.
 */
bool cookie_auth_require_user(struct request_context *request);
/*
 * Expires the session cookie if `target_url` is on the gateway's host. A browser sends a host's
 * cookies to all its ports, so call this before a redirect to another program.
 */
void cookie_auth_expire_for_redirect(struct request_context *request, const char *target_url);

#endif
