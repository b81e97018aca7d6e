/* REST handlers for receipts, signing keys and tokens. */
#ifndef CAPTURE_GATEWAY_HTTP_REST_EVIDENCE_H
#define CAPTURE_GATEWAY_HTTP_REST_EVIDENCE_H

#include "capture/gateway/web/request_context.h"

route_handler_fn rest_list_receipts, rest_export_receipt, rest_list_keys, rest_list_tokens,
    rest_revoke_token;

#endif
