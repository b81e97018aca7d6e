/*
 * The authorization endpoint: validates the request, obtains sign-in and consent, and issues an
 * authorization code.
 */
#ifndef CAPTURE_GATEWAY_HTTP_AUTH_AUTHORIZE_H
#define CAPTURE_GATEWAY_HTTP_AUTH_AUTHORIZE_H

#include "capture/gateway/web/request_context.h"

route_handler_fn auth_start_authorization, auth_submit_consent;

#endif
