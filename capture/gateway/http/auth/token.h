/* The token and revocation endpoints. */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_TOKEN_H
#define CAPTURE_GATEWAY_HTTP_AUTH_TOKEN_H

#include "capture/gateway/web/request_context.h"

route_handler_fn auth_issue_token, auth_revoke_token;

#endif
