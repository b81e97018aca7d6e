/* Launches the browser for `ardyn-capture login`, and receives the authorization response. */
#ifndef CAPTURE_OAUTH_CALLBACK_LISTENER_H
#define CAPTURE_OAUTH_CALLBACK_LISTENER_H

#include "capture/oauth/oauth.h"

struct callback_listener;

/* Listens on loopback at `port`, or at a free port if it is 0. Returns nullptr on failure. */
struct callback_listener *callback_listener_open(struct event_base *base, unsigned port,
                                                 struct error *err);
void callback_listener_free(struct callback_listener *listener);
const char *callback_listener_get_uri(const struct callback_listener *listener);

/*
 * Runs the event loop until the authorization response for `flow` arrives, over HTTP or pasted on
 * standard input. Returns its query string, which `listener` owns, or nullptr after `timeout_us`.
 */
const char *callback_listener_wait_for_query(struct callback_listener *listener, const json_t *flow,
                                             int64_t timeout_us);
/* Responds to the pending browser request, if any, with a page that reports `succeeded`. */
void callback_listener_send_result(struct callback_listener *listener, bool succeeded);

/* Opens `url` with $BROWSER, or with xdg-open in a graphical session. */
void callback_listener_launch_browser(const char *url);

#endif
