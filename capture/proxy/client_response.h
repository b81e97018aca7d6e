/* The response to one HTTP client: JSON if it has only replies, and otherwise an SSE stream. */
#ifndef CAPTURE_PROXY_CLIENT_RESPONSE_H
#define CAPTURE_PROXY_CLIENT_RESPONSE_H

#include "capture/proxy/rpc_error.h"
#include "capture/proxy/session.h"

/*
 * Takes ownership of `request` and ends any previous response of `exchange`. References `exchange`
 * until the response ends.
 */
void client_response_attach(struct exchange *exchange, struct http_server_request *request);
/* Copies the server's `status` and `headers`. Does nothing if `exchange` has no HTTP client. */
void client_response_copy_head(struct exchange *exchange, unsigned status,
                               const struct evkeyvalq *headers);
bool client_response_accepts_events(const struct exchange *exchange);
/* Implements client_transport_ops.deliver for HTTP clients. */
void client_response_deliver(struct session *session, struct exchange *exchange,
                             enum output_type output_type, struct buffer *text);
/* Responds to `request` with HTTP `status` and a JSON-RPC error. Nothing is recorded. */
void client_response_reject(struct http_server_request *request, int status, const char *reason,
                            const char *message);

#endif
