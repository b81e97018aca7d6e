/* Policy for a server's sampling, elicitation and roots requests. Performs no I/O. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_SERVER_REQUEST_POLICY_H
#define CAPTURE_GATEWAY_UPSTREAM_SERVER_REQUEST_POLICY_H

#include "formats/base/timestamp.h"
#include "formats/json/jansson_util.h"
#include "formats/json/span.h"

constexpr int64_t SERVER_REQUEST_TIMEOUT_US = 120 * SECOND_US;
/* Limits per tool call. */
constexpr int SERVER_REQUESTS_MAX = 32;
constexpr int SAMPLING_REQUESTS_MAX = 5;
constexpr int SAMPLING_TOKENS_MAX = 8192;
#define ELICITATION_DECLINED "{\"action\":\"decline\"}"

struct server_request_context {
	const char *server;
	const json_t *roots; /* may be nullptr */
	bool supports_sampling, supports_elicitation;
	const char *reject_reason;              /* if set, no request is forwarded to the client */
	unsigned request_count, sampling_count; /* in this tool call */
};

enum server_request_action {
	SERVER_REQUEST_FORWARD, /* `out` has the client's params, with the server name */
	SERVER_REQUEST_RESPOND, /* `out` has the result for the server */
	SERVER_REQUEST_REJECT,  /* `out` has the reason, as plain text */
};

/* Decides how to handle the request `method`, and increments the counters in `context`. */
enum server_request_action server_request_evaluate(struct server_request_context *context,
                                                   struct span method, struct span params,
                                                   struct buffer *out);

#endif
