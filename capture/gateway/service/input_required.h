/*
 * Multi-round calls of MCP 2026-07-28: the server returns its requests in an `input_required`
 * result, and the client repeats the call. The gateway's state between rounds is encrypted in
 * `requestState`.
 */
#ifndef CAPTURE_GATEWAY_SERVICE_INPUT_REQUIRED_H
#define CAPTURE_GATEWAY_SERVICE_INPUT_REQUIRED_H

#include "capture/database/api_error.h"
#include "capture/gateway/upstream/server_request_policy.h"
#include "capture/state/state.h"

/*
 * Appends to `out` the client's version of the server's `result`. `associated_data` identifies the
 * user and the capability. Returns false, with only the reason in `out`, if an input request is
 * rejected.
 */
[[nodiscard]] bool input_required_suspend(const struct state *state, const char *associated_data,
                                          struct server_request_context *request_context,
                                          struct span result, struct buffer *out);
/*
 * Restores `request_context` from the `params` of the repeated call, and appends `requestState` and
 * `inputResponses` for the server to `members`. Returns false if `requestState` is invalid.
 */
[[nodiscard]] bool input_required_resume(const struct state *state, const char *associated_data,
                                         struct server_request_context *request_context,
                                         struct span params, struct buffer *members,
                                         struct api_error *api_err);

#endif
