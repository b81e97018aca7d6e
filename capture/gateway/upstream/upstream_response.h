/* Converts responses to the gateway's internal requests into a result or an API error. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_RESPONSE_H
#define CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_RESPONSE_H

#include "capture/gateway/upstream/upstream_request.h"

/* Sets *result if `response` is a valid, successful reply to `method`; otherwise sets *api_err. */
[[nodiscard]] bool upstream_response_get_result(const struct upstream_session *session,
                                                const struct upstream_response *response,
                                                const char *method, struct span *result,
                                                struct api_error *api_err);

#endif
