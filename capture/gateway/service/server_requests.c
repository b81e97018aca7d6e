#include "capture/gateway/service/server_requests.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/service/invocation.h"
#include "capture/transport/loop.h"
#include "formats/json/json_writer.h"
#include "formats/json/number.h"

#define USER_REJECTED "{\"code\":-1,\"message\":\"declined: the client did not respond in time\"}"

struct server_request {
	struct invocation *invocation;
	uint64_t id;
	char *upstream_id; /* the server's request id, as raw JSON */
	bool is_elicitation;
	struct event *timer;
	LIST_ENTRY(server_request) link;
};

/* Restarts the upstream timeout, and extends it while a request to the client is pending. */
static void
restart_timeout(struct invocation *invocation)
{
	if (invocation->request)
		loop_schedule_after(
		    invocation->request->timer,
		    invocation->gateway->options->timeout_us +
		        (LIST_EMPTY(&invocation->server_requests) ? 0 : SERVER_REQUEST_TIMEOUT_US));
}

static void
send_response(struct server_request *pending, const char *member, struct bytes value)
{
	struct invocation *invocation = pending->invocation;
	struct record refusal = {.server = bytes_from_string(invocation->connection->name),
	                         .actor = bytes_from_string(invocation->actor.label)};

	if (recorder_refuse_private_key(invocation->gateway->recorder, &refusal, value))
		upstream_send_error(invocation->session, invocation->secrets,
		                    bytes_from_string(pending->upstream_id),
		                    "the client's response contains a private key of the gateway");
	else
		upstream_send_response(invocation->session, invocation->secrets,
		                       bytes_from_string(pending->upstream_id), member, value);
	LIST_REMOVE(pending, link);
	event_free(pending->timer);
	free(pending->upstream_id);
	free(pending);
	restart_timeout(invocation);
}

static void
decline_request(evutil_socket_t, short, void *context)
{
	struct server_request *pending = context;

	pending->invocation->events->on_request_cancelled(pending->invocation->context,
	                                                  pending->id);
	send_response(pending, pending->is_elicitation ? "result" : "error",
	              pending->is_elicitation ? BYTES(ELICITATION_DECLINED) : BYTES(USER_REJECTED));
}

static void
forward_request(struct invocation *invocation, const struct message *request, struct bytes params)
{
	struct server_request *pending = memory_calloc(sizeof(*pending));

	pending->invocation = invocation;
	pending->id = ++invocation->gateway->last_request_id;
	pending->upstream_id = memory_copy_string(request->id.raw);
	pending->is_elicitation = span_equals_string(request->method, "elicitation/create");
	pending->timer =
	    loop_create_event(invocation->gateway->base, -1, 0, decline_request, pending);
	loop_schedule_after(pending->timer, SERVER_REQUEST_TIMEOUT_US);
	LIST_INSERT_HEAD(&invocation->server_requests, pending, link);
	restart_timeout(invocation);
	invocation->events->on_request(invocation->context, pending->id, request->method, params);
}

void
server_requests_handle_request(void *context, struct bytes text)
{
	struct invocation *invocation = context;
	struct upstream_session *session = invocation->session;
	const json_t *secrets = invocation->request_context.request_count <= SERVER_REQUESTS_MAX
	                            ? invocation->secrets
	                            : nullptr;
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};
	[[gnu::cleanup(buffer_free)]] struct buffer policy_output = {};
	struct server_request_context *request_context = &invocation->request_context;
	struct message request;

	message_read(
	    masking_apply_to_json(invocation->gateway, invocation->secrets, text, &scratch),
	    &request);
	if (secrets)
		upstream_record_message(session, secrets, "server", request.method, text);
	if (!request_context->reject_reason && invocation->client.revision >= REVISION_2026_07_28)
		request_context->reject_reason =
		    "the client uses MCP 2026-07-28, which has no server-initiated requests";
	switch (server_request_evaluate(request_context, request.method, request.params,
	                                &policy_output)) {
	case SERVER_REQUEST_FORWARD:
		forward_request(invocation, &request, buffer_get_bytes(&policy_output));
		break;
	case SERVER_REQUEST_RESPOND:
		upstream_send_response(session, secrets, request.id.raw, "result",
		                       buffer_get_bytes(&policy_output));
		break;
	case SERVER_REQUEST_REJECT:
		upstream_send_error(session, secrets, request.id.raw,
		                    buffer_get_string(&policy_output));
		break;
	}
}

void
server_requests_handle_progress(void *context, struct bytes text)
{
	struct invocation *invocation = context;
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};
	struct message notification;

	if (!invocation->client.needs_progress)
		return;
	message_read(
	    masking_apply_to_json(invocation->gateway, invocation->secrets, text, &scratch),
	    &notification);
	invocation->events->on_progress(invocation->context, notification.params);
}

bool
invocation_handle_client_response(struct invocation *invocation, const struct message *response)
{
	bool is_error = !span_is_set(response->result);
	struct server_request *pending;
	int64_t id;

	if (response->id.type != SPAN_NUMBER || !number_to_integer(response->id.raw, &id))
		return false;
	LIST_FOREACH (pending, &invocation->server_requests, link)
		if (pending->id == (uint64_t)id) {
			send_response(pending, is_error ? "error" : "result",
			              is_error ? response->error.raw : response->result.raw);
			return true;
		}
	return false;
}

void
server_requests_decline_all(struct invocation *invocation)
{
	for (struct server_request *pending = LIST_FIRST(&invocation->server_requests), *next;
	     pending; pending = next) {
		next = LIST_NEXT(pending, link);
		decline_request(-1, 0, pending);
	}
}
