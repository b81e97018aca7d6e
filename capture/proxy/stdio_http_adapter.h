/*
 * Acts as the HTTP client for a stdio client: headers, the session id, the long-lived SSE stream,
 * and a new handshake when the server's session has expired.
 */
#ifndef CAPTURE_PROXY_STDIO_HTTP_ADAPTER_H
#define CAPTURE_PROXY_STDIO_HTTP_ADAPTER_H

#include "capture/proxy/session.h"

/* Creates session->adapter. `on_ready` receives each exchange whose HTTP request may start. */
void stdio_http_adapter_open(struct session *session, void (*on_ready)(struct exchange *));
/*
 * Starts the HTTP request of `exchange`, or queues it behind a handshake or the connection limit.
 */
void stdio_http_adapter_send_exchange(struct exchange *exchange);
void stdio_http_adapter_on_completed(struct exchange *exchange);
/* Sets the headers for the next GET or DELETE request of `exchange`. */
void stdio_http_adapter_set_headers(struct exchange *exchange);
/* Starts a new session after HTTP 404. Returns true if `exchange` can be retried in it. */
bool stdio_http_adapter_renew_session(struct exchange *exchange);
/* Returns true if the request queue is full, and false if `session` has no adapter. */
bool stdio_http_adapter_is_congested(const struct session *session);
/* Sends DELETE for `session` and frees its adapter. Does nothing if it has no adapter. */
void stdio_http_adapter_stop(struct session *session, int signal_number);

#endif
