/* OAuth discovery metadata, and bearer token authentication for the MCP endpoint. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_METADATA_H
#define CAPTURE_GATEWAY_HTTP_AUTH_METADATA_H

#include "capture/gateway/web/request_context.h"

route_handler_fn auth_get_resource_metadata, auth_get_server_metadata;

/*
 * Returns the audience of access tokens: the public origin, or else "loopback", so that tokens stay
 * valid for any loopback host name and port.
 */
const char *auth_get_audience(const struct request_context *request);
/* Returns true if `resource` is nullptr or identifies this gateway's MCP endpoint. */
bool auth_is_gateway_resource(const struct request_context *request, const char *resource);
/* Adds a WWW-Authenticate header that lists `scope_bits`. `error_code` may be nullptr. */
void auth_add_challenge(struct request_context *request, const char *error_code,
                        unsigned scope_bits);
/* Sends an OAuth error response (RFC 6749, 5.2) and frees `request`. */
void auth_send_error(struct request_context *request, int status, const char *error_code,
                     const char *description);
/* Sets request->actor from the access token. On failure, sends a 401 and returns false. */
bool auth_require_access_token(struct request_context *request);

#endif
