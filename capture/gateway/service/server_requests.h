/* Relays a server's requests and progress notifications to the client of a tool call. */
#ifndef CAPTURE_GATEWAY_SERVICE_SERVER_REQUESTS_H
#define CAPTURE_GATEWAY_SERVICE_SERVER_REQUESTS_H

#include "capture/gateway/service/invoke.h"
#include "formats/mcp/message.h"

/*
 * Upstream request callback: applies the policy to the server request `text`, then forwards or
 * answers it.
 */
void server_requests_handle_request(void *invocation, struct bytes text);
/*
 * Upstream request callback: forwards the progress notification `text` if the client requested
 * progress.
 */
void server_requests_handle_progress(void *invocation, struct bytes text);
/* Declines every server request of `invocation` that the client has not responded to. */
void server_requests_decline_all(struct invocation *invocation);
/*
 * Relays `response` to the server. Returns false if it matches no pending request of `invocation`.
 */
bool invocation_handle_client_response(struct invocation *invocation,
                                       const struct message *response);

#endif
