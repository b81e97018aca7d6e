/* The state of a tool call in progress. Private to invoke.c and server_requests.c. */
#ifndef CAPTURE_GATEWAY_SERVICE_INVOCATION_H
#define CAPTURE_GATEWAY_SERVICE_INVOCATION_H

#include "capture/gateway/service/invoke.h"
#include "capture/gateway/upstream/server_request_policy.h"
#include "capture/gateway/upstream/upstream_request.h"

struct invocation {
	struct gateway *gateway;
	struct actor actor;
	struct connection *connection;
	struct client_info client;
	const struct invocation_events *events;
	void *context;
	LIST_ENTRY(invocation) link;

	struct arena arena; /* owns the struct bytes members */
	struct bytes tool, arguments;
	struct bytes capability, contract, effect_class; /* set by admit_call() */
	struct bytes descriptor; /* set only for validation on a worker thread */
	struct buffer extra_params;
	json_t *secrets;
	bool has_valid_arguments, is_cancelled, write_quota_reserved;
	int64_t quota_day;

	/* State of the current attempt. At most one of `list_request` and `request` is set. */
	struct tools_list_request *list_request;
	struct upstream_session *session;
	struct call *call;
	uint64_t request_id;
	struct buffer message;
	struct upstream_request *request;
	struct server_request_context request_context;
	LIST_HEAD(, server_request) server_requests;

	struct bytes redirect_url; /* the target of a 307 or 308 to the previous attempt */
	bool is_log_claimed, may_resend, has_receipt;
	struct api_error api_err;
	struct schema_failure schema_failure;
	struct call_outcome outcome;
	struct buffer reply;
	char *detail;
	json_t *previous_receipt_ids;
};

#endif
