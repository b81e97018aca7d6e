/*
 * The server transport for Streamable HTTP. A request is retried, as a new call, after a redirect,
 * a 401 or an expired session, and in no other case.
 */
#ifndef CAPTURE_PROXY_HTTP_UPSTREAM_H
#define CAPTURE_PROXY_HTTP_UPSTREAM_H

#include "capture/proxy/session.h"

extern const struct server_transport_ops http_upstream_ops;

/* Sends the method and headers of `exchange`, and its body for a POST. The response is relayed. */
void http_upstream_start_request(struct exchange *exchange);

#endif
