/*
 * The only code path that calls a tool. Every rejected call is recorded as a `refusal` entry, and
 * every call that is sent has a receipt.
 */
#ifndef CAPTURE_GATEWAY_SERVICE_INVOKE_H
#define CAPTURE_GATEWAY_SERVICE_INVOKE_H

#include "capture/gateway/model/connection.h"
#include "formats/mcp/message.h"
#include "formats/schema/validate.h"

/* The result of a call, with stored credentials masked. Valid only during the callback. */
struct invocation_result {
	const struct api_error *api_err;             /* nullptr if there is a receipt */
	const struct schema_failure *schema_failure; /* set for `invalid_arguments` */

	const char *receipt_id;
	const json_t *previous_receipt_ids; /* of attempts that were retried; may be nullptr */
	const struct call_outcome *outcome;
	struct span result, error; /* of a well-formed reply; either may be absent */
	const char *detail;        /* explains an unsuccessful outcome; may be nullptr */
};

/* Callbacks, invoked from the event loop. Only `on_done` is required. */
struct invocation_events {
	/* Called once, after all entries are durable. The invocation is then freed. */
	void (*on_done)(void *context, const struct invocation_result *result);
	/* Forwards a server request. Pass the response to invocation_handle_client_response(). */
	void (*on_request)(void *context, uint64_t id, struct span method, struct bytes params);
	/* Cancels the forwarded request `id` after a timeout or at the end of the call. */
	void (*on_request_cancelled)(void *context, uint64_t id);
	void (*on_progress)(void *context, struct span params);
};

/* The identity and MCP capabilities of the calling client. */
struct client_info {
	uint64_t id;            /* unique to the client, and never 0 */
	enum revision revision; /* REVISION_UNKNOWN for REST */
	bool supports_sampling, supports_elicitation, needs_progress;
	struct bytes name; /* may be absent */
};

/* The parameters of a call. invocation_start() copies them. */
struct invocation_request {
	const struct actor *actor;
	struct connection *connection; /* nullptr if none visible to `actor` matches */
	struct bytes tool;
	struct bytes capability; /* the id; if absent, the enabled one for `tool` */
	struct span arguments;   /* may be absent */
	struct span params;      /* of an MCP call, for requestState and inputResponses */
	struct client_info client;
	const struct api_error *request_error; /* the handler's validation error, or nullptr */
};

struct invocation *invocation_start(struct gateway *gateway,
                                    const struct invocation_request *request,
                                    const struct invocation_events *events, void *context);
/* Cancels `invocation`. Its `on_done` callback is still called. */
void invocation_cancel(struct invocation *invocation);
/* Aborts each unsent call that is no longer permitted. */
void invocations_recheck_permissions(struct gateway *gateway);

#endif
