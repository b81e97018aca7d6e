/* The stages of a call are defined in reverse order, from result delivery to invocation_start(). */
#include <inttypes.h>

#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/model/quota.h"
#include "capture/gateway/model/receipt_index.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/service/input_required.h"
#include "capture/gateway/service/invocation.h"
#include "capture/gateway/service/server_requests.h"
#include "capture/gateway/upstream/tools_list.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "capture/transport/thread_pool.h"
#include "formats/mcp/jsonrpc_writer.h"

static void list_tools(struct invocation *invocation);

static void
free_invocation(struct invocation *invocation)
{
	LIST_REMOVE(invocation, link);
	upstream_session_unref(invocation->session);
	schema_failure_free(&invocation->schema_failure);
	buffer_free(&invocation->extra_params);
	buffer_free(&invocation->message);
	buffer_free(&invocation->reply);
	arena_free(&invocation->arena);
	json_decref(invocation->previous_receipt_ids);
	json_decref(invocation->secrets);
	free(invocation->detail);
	free(invocation);
}

static char *
format_receipt_id(const struct call_outcome *outcome)
{
	return memory_printf("%s-%" PRIu64, outcome->call_location.log, outcome->call_location.seq);
}

static char *
build_associated_data(const struct invocation *invocation)
{
	return memory_printf("round %s %.*s", invocation->actor.label,
	                     BYTES_ARG(invocation->capability));
}

static void
suspend_for_input(struct invocation *invocation, struct invocation_result *result,
                  struct buffer *scratch)
{
	AUTO_FREE char *associated_data = build_associated_data(invocation);

	if (invocation->client.revision == REVISION_UNKNOWN) {
		result->detail = invocation->request_context.reject_reason;
	} else if (invocation->client.revision < REVISION_2026_07_28) {
		result->detail = "the server returned input_required (MCP 2026-07-28), but the "
		                 "client uses an earlier revision";
	} else if (input_required_suspend(&invocation->gateway->state, associated_data,
	                                  &invocation->request_context, result->result, scratch)) {
		result->result = span_from_json(buffer_get_bytes(scratch));
	} else {
		result->detail = buffer_get_string(scratch);
	}
}

static void
deliver_receipt(struct invocation *invocation)
{
	const struct call_outcome *outcome = &invocation->outcome;
	struct bytes reason = bytes_from_string(outcome->reason);
	AUTO_FREE char *id = format_receipt_id(outcome);
	struct invocation_result result = {
	    .receipt_id = id, .outcome = outcome, .detail = invocation->detail};
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};
	struct message reply;

	if (json_array_size(invocation->previous_receipt_ids) > 0)
		result.previous_receipt_ids = invocation->previous_receipt_ids;
	message_read(buffer_get_bytes(&invocation->reply), &reply);
	if (bytes_equal_string(reason, "protocol_error"))
		result.error = reply.error;
	else if (!reason.ptr || bytes_equal_string(reason, "tool_error") ||
	         bytes_equal_string(reason, "input_required"))
		result.result = reply.result;
	if (outcome->operation == OPERATION_INPUT_REQUIRED)
		suspend_for_input(invocation, &result, &scratch);
	invocation->events->on_done(invocation->context, &result);
}

static void
on_refusal_written(void *context, bool)
{
	struct invocation *invocation = context;
	struct invocation_result result = {.api_err = &invocation->api_err};

	if (invocation->api_err.code == API_ERROR_INVALID_ARGUMENTS)
		result.schema_failure = &invocation->schema_failure;
	if (invocation->has_receipt && invocation->api_err.code != API_ERROR_NOT_RECORDED)
		deliver_receipt(invocation);
	else
		invocation->events->on_done(invocation->context, &result);
	free_invocation(invocation);
}

static void
add_params(const struct invocation *invocation, struct buffer *out)
{
	json_write_string(out, "name", invocation->tool);
	json_write_raw(out, "arguments", invocation->arguments);
	if (invocation->extra_params.len > 0) {
		json_write_separator(out);
		buffer_append(out, buffer_get_bytes(&invocation->extra_params));
	}
}

static bool
arguments_contain_credential(const struct invocation *invocation)
{
	return credentials_occur_in(invocation->gateway, invocation->connection,
	                            invocation->actor.id, invocation->arguments);
}

/* Returns true, having recorded a refusal, if the server's `text` contains a private key. */
static bool
refuse_private_key(const struct invocation *invocation, struct bytes text)
{
	struct record record = {
	    .server = bytes_from_string(invocation->connection->name),
	    .tool = invocation->tool,
	    .actor = bytes_from_string(invocation->actor.label),
	    .capability = invocation->capability,
	};

	return recorder_refuse_private_key(invocation->gateway->recorder, &record, text);
}

static bool
check_no_private_key(struct invocation *invocation, struct bytes text)
{
	if (!recorder_detect_private_key(invocation->gateway->recorder, text))
		return true;
	return API_FAIL(&invocation->api_err, CREDENTIAL_IN_ARGUMENTS,
	                "the call contains a private key of the gateway");
}

/* Records a `refusal` entry for invocation->api_err, then completes the invocation. */
static void
refuse_call(struct invocation *invocation)
{
	struct record record = {
	    .kind = KIND_REFUSAL,
	    .code = bytes_from_string(api_error_get_name(invocation->api_err.code)),
	    .server =
	        bytes_from_string(invocation->connection ? invocation->connection->name : nullptr),
	    .tool = invocation->tool,
	    .actor = bytes_from_string(invocation->actor.label),
	    .capability = invocation->capability,
	};
	[[gnu::cleanup(buffer_free)]] struct buffer body = {};

	tools_list_cancel(invocation->list_request);
	invocation->list_request = nullptr;
	if (invocation->write_quota_reserved)
		quota_release_write(invocation->gateway, &invocation->actor, invocation->quota_day);
	if (quota_count_refusal(invocation->gateway, &invocation->actor,
	                        invocation->api_err.code) &&
	    !arguments_contain_credential(invocation)) {
		jsonrpc_write_request_head(&body, 0, "tools/call");
		add_params(invocation, &body);
		buffer_append_string(&body, "}}");
	}
	masking_append_entry(invocation->gateway, invocation->secrets, &record,
	                     (struct bytes){body.ptr, body.len});
	recorder_on_durable(invocation->gateway->recorder, on_refusal_written, invocation);
}

/*
 * Returns the enabled capability if the actor may call it now, or nullptr. Called before each
 * stage.
 */
static struct capability *
find_allowed_capability(const struct invocation *invocation, struct api_error *api_err)
{
	const struct connection *connection = invocation->connection;

	if (!token_is_active(&invocation->gateway->state, &invocation->actor)) {
		API_FAIL(api_err, UNAUTHORIZED, "the token was revoked");
		return nullptr;
	}
	if (connection && !connection_check_active(connection, api_err))
		return nullptr;
	struct capability *capability =
	    connection ? map_find(&connection->enabled_capabilities, invocation->tool) : nullptr;

	if (!connection)
		API_FAIL(api_err, NOT_FOUND, "capability not found");
	else if (!connection_may_use(connection, &invocation->actor))
		API_FAIL(api_err, FORBIDDEN, "this connection is private to its manager");
	else if (!capability ||
	         (invocation->capability.ptr &&
	          !bytes_equal(invocation->capability, capability->id)) ||
	         (invocation->contract.ptr &&
	          !bytes_equal(invocation->contract, capability->contract)))
		API_FAIL(
		    api_err, CAPABILITY_NOT_ENABLED,
		    "the capability was never enabled, was disabled, or was superseded by a later "
		    "discovery");
	else if (!(invocation->actor.scopes &
	           (capability->is_write ? SCOPE_TOOLS_WRITE : SCOPE_TOOLS_READ)))
		API_FAIL(api_err, INSUFFICIENT_SCOPE, "the token lacks the scope ardyn:tools.%.*s",
		         BYTES_ARG(capability->effect_class));
	else if (invocation->gateway->is_stopping)
		API_FAIL(api_err, UNAVAILABLE, "the gateway is stopping");
	else if (invocation->is_cancelled)
		API_FAIL(api_err, CANCELLED, "the client cancelled the call");
	else
		return capability;
	return nullptr;
}

static void
on_outcome_written(void *context, bool written)
{
	struct invocation *invocation = context;

	if (!written) {
		API_FAIL(
		    &invocation->api_err, NOT_RECORDED, "%s",
		    bytes_equal_string(bytes_from_string(invocation->outcome.reason), "not_sent")
		        ? "the log cannot be written, so the call was not sent"
		        : "the call was sent, but the log cannot be written, so its outcome is "
		          "withheld");
		on_refusal_written(invocation, false);
		return;
	}
	receipt_index_add_outcome(invocation->gateway->receipt_index, &invocation->outcome);
	invocation->has_receipt = true;
	if (invocation->may_resend) {
		list_tools(invocation);
		return;
	}
	deliver_receipt(invocation);
	free_invocation(invocation);
}

static void
on_response(void *context, const struct upstream_response *response)
{
	struct invocation *invocation = context;
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};
	const struct upstream_response withheld = {
	    .result = {.no_reply_reason = NO_REPLY_PRIVATE_KEY,
	               .http_status = response->result.http_status},
	    .detail = "the reply contains a private key of the gateway, and is withheld",
	};

	if (refuse_private_key(invocation, response->result.reply))
		response = &withheld;
	invocation->request = nullptr;
	server_requests_decline_all(invocation);
	credentials_update_secrets(invocation->connection, invocation->actor.id,
	                           invocation->secrets);
	masking_begin(invocation->gateway, invocation->secrets);
	call_finish(invocation->call, &response->result, &invocation->outcome);
	invocation->call = nullptr;
	invocation->reply.len = 0;
	if (response->result.reply.ptr)
		buffer_append(&invocation->reply,
		              masking_apply_to_json(invocation->gateway, invocation->secrets,
		                                    response->result.reply, &scratch));
	masking_end(invocation->gateway, invocation->secrets);

	free(invocation->detail);
	invocation->detail =
	    !response->result.reply.ptr ? memory_copy_string(bytes_from_string(response->detail))
	    : response->result.http_status >= 300
	        ? memory_printf("the server responded with HTTP %u", response->result.http_status)
	        : nullptr;
	if (response->redirect_url.ptr)
		invocation->redirect_url =
		    arena_copy_bytes(&invocation->arena, response->redirect_url);
	/*
	 * Retry at most once, with a new receipt, and never if the tool may have produced the
	 * reply.
	 */
	invocation->may_resend =
	    response->may_resend && !invocation->has_receipt &&
	    invocation->outcome.operation == OPERATION_FAILED &&
	    !bytes_equal_string(bytes_from_string(invocation->outcome.reason), "tool_error");
	recorder_on_durable(invocation->gateway->recorder, on_outcome_written, invocation);
}

static struct record
build_call_record(const struct invocation *invocation)
{
	const struct connection *connection = invocation->connection;

	return (struct record){
	    .server = bytes_from_string(connection->name),
	    .tool = invocation->tool,
	    .transport = connection_is_command(connection) ? BYTES("stdio") : BYTES("http"),
	    .endpoint = bytes_from_string(connection->origin),
	    .protocol = bytes_from_string(revision_to_string(invocation->session->revision)),
	    .session = bytes_from_string(invocation->session->label),
	    .client = invocation->client.name,
	    .server_info = bytes_from_string(invocation->session->server_info),
	    .actor = bytes_from_string(invocation->actor.label),
	    .contract = invocation->contract,
	    .capability = invocation->capability,
	    .effect_class = invocation->effect_class,
	};
}

static void
on_server_request(void *context, struct bytes text)
{
	struct invocation *invocation = context;
	struct message request;

	if (!refuse_private_key(invocation, text)) {
		server_requests_handle_request(invocation, text);
		return;
	}
	message_read(text, &request);
	upstream_send_error(invocation->session, invocation->secrets, request.id.raw,
	                    "the request contains a private key of the gateway");
}

static void
on_server_progress(void *context, struct bytes text)
{
	if (!refuse_private_key(context, text))
		server_requests_handle_progress(context, text);
}

static void
on_call_written(void *context, bool written)
{
	static const struct upstream_request_events events = {on_response, on_server_request,
	                                                      on_server_progress};
	struct invocation *invocation = context;
	struct record record = build_call_record(invocation);
	struct api_error api_err = {.error = {"the log cannot be written"}};
	const struct capability *capability = written && invocation->is_log_claimed
	                                          ? find_allowed_capability(invocation, &api_err)
	                                          : nullptr;

	if (written)
		receipt_index_add_call(invocation->gateway->receipt_index, &record,
		                       call_get_location(invocation->call));
	if (!capability) {
		on_response(invocation,
		            &(struct upstream_response){.result.no_reply_reason = NO_REPLY_NOT_SENT,
		                                        .detail = api_err.error.message});
		return;
	}
	credentials_update_secrets(invocation->connection, invocation->actor.id,
	                           invocation->secrets);
	invocation->request = upstream_request_start(
	    invocation->session, &(struct upstream_request_options){
	                             .id = invocation->request_id,
	                             .client_id = invocation->client.id,
	                             .message = buffer_get_bytes(&invocation->message),
	                             .descriptor = capability->descriptor,
	                             .redirect_url = invocation->redirect_url,
	                             .timeout_us = invocation->gateway->options->timeout_us,
	                             .events = &events,
	                             .context = invocation});
	buffer_free(&invocation->message);
}

static bool
begin_call(struct invocation *invocation, struct upstream_session *session)
{
	[[gnu::cleanup(buffer_free)]] struct buffer id = {};
	struct message parsed;

	upstream_session_ref(session);
	upstream_session_unref(invocation->session);
	invocation->session = session;
	invocation->message.len = 0;
	invocation->request_id =
	    upstream_begin_request(session, "tools/call", &invocation->message);
	add_params(invocation, &invocation->message);
	upstream_end_request(session,
	                     invocation->client.needs_progress ? invocation->request_id : 0,
	                     &invocation->message);
	upstream_normalize_message(session, &invocation->message);
	/*
	 * Parse it as the verifier will: the envelope may put the arguments over the depth limit.
	 */
	message_read(buffer_get_bytes(&invocation->message), &parsed);
	if (parsed.parse_error != MESSAGE_OK)
		return API_FAIL(&invocation->api_err, INVALID_REQUEST, "%s",
		                message_describe_error(parsed.parse_error));
	if (!check_no_private_key(invocation, buffer_get_bytes(&invocation->message)))
		return false;
	/* Checked this late because a credential may have been set during tools/list. */
	if (arguments_contain_credential(invocation) ||
	    credentials_occur_in(
	        invocation->gateway, invocation->connection, invocation->actor.id,
	        span_get_member(invocation->extra_params.len ? parsed.params : NO_SPAN,
	                        "inputResponses")
	            .raw))
		return API_FAIL(&invocation->api_err, CREDENTIAL_IN_ARGUMENTS,
		                "the arguments contain one of your stored credentials, which must "
		                "not appear in a receipt");

	struct record record = build_call_record(invocation);
	buffer_append_uint(&id, invocation->request_id);
	record.rpc_id = buffer_get_bytes(&id);
	invocation->call = recorder_begin_call(invocation->gateway->recorder, &record,
	                                       buffer_get_bytes(&invocation->message));
	return invocation->call ||
	       API_FAIL(&invocation->api_err, TOO_LARGE, "the call is too large to record");
}

static bool
check_descriptor(struct invocation *invocation, const struct tools_list_result *tool_list)
{
	const struct upstream_tool *match = nullptr;
	size_t match_count = 0;

	for (size_t i = 0; i < tool_list->count; i++)
		if (bytes_equal(tool_list->items[i].name, invocation->tool)) {
			match = &tool_list->items[i];
			match_count++;
		}
	if (match_count != 1)
		return API_FAIL(
		    &invocation->api_err, DESCRIPTOR_CHANGED, "the server %s; discover again",
		    match_count ? "lists this tool more than once" : "no longer lists this tool");
	struct digest contract = recorder_register_tool(
	    invocation->gateway->recorder, bytes_from_string(invocation->connection->name),
	    invocation->tool, match->descriptor.raw);

	return bytes_equal(digest_get_hex(&contract), invocation->contract) ||
	       API_FAIL(&invocation->api_err, DESCRIPTOR_CHANGED,
	                "the tool's descriptor differs from the enabled one; discover again and "
	                "review its new id");
}

static void
save_previous_receipt_id(struct invocation *invocation)
{
	AUTO_FREE char *id = format_receipt_id(&invocation->outcome);

	invocation->previous_receipt_ids = json_pack("[s]", id);
}

static void
on_tools_listed(void *context, const struct tools_list_result *tool_list)
{
	struct invocation *invocation = context;

	invocation->list_request = nullptr;
	if (health_is_down(tool_list->api_err) == invocation->connection->is_reachable)
		health_probe(invocation->connection);
	if (tool_list->api_err) {
		invocation->api_err = *tool_list->api_err;
		refuse_call(invocation);
		return;
	}
	json_decref(invocation->secrets);
	invocation->secrets =
	    credentials_list_secrets(invocation->connection, invocation->actor.id);
	masking_begin(invocation->gateway, invocation->secrets);
	bool has_begun = find_allowed_capability(invocation, &invocation->api_err) &&
	                 check_descriptor(invocation, tool_list) &&
	                 begin_call(invocation, tool_list->session);
	masking_end(invocation->gateway, invocation->secrets);
	if (!has_begun) {
		refuse_call(invocation);
		return;
	}
	if (invocation->has_receipt)
		save_previous_receipt_id(invocation);
	invocation->write_quota_reserved = false;
	invocation->is_log_claimed = receipt_index_claim_log(invocation->gateway->receipt_index,
	                                                     call_get_location(invocation->call));
	recorder_on_durable(invocation->gateway->recorder, on_call_written, invocation);
}

static void
list_tools(struct invocation *invocation)
{
	bool expects_requests = invocation->client.supports_sampling ||
	                        invocation->client.supports_elicitation ||
	                        invocation->gateway->options->roots;

	invocation->list_request =
	    tools_list_start(invocation->connection, invocation->actor.id,
	                     expects_requests ? TOOLS_LIST_ALL_AND_LISTEN : TOOLS_LIST_ALL,
	                     on_tools_listed, invocation);
}

/* Safe on a worker thread: the event loop does not access these members during validation. */
static bool
accept_arguments(struct invocation *invocation, bool is_valid)
{
	if (!is_valid)
		return API_FAIL(&invocation->api_err, INVALID_ARGUMENTS, "%s",
		                invocation->schema_failure.reason.message);
	return invocation->arguments.ptr[0] == '{' ||
	       API_FAIL(&invocation->api_err, INVALID_ARGUMENTS, "the arguments must be an object");
}

/* Compiles a private copy of the schema, because the capability may be disabled concurrently. */
static void
validate_on_worker(void *context)
{
	struct invocation *invocation = context;
	struct schema *schema =
	    capability_compile_schema(invocation->descriptor, &invocation->api_err);

	invocation->has_valid_arguments =
	    schema && accept_arguments(invocation, schema_validate(schema, invocation->arguments,
	                                                           &invocation->schema_failure));
	schema_free(schema);
}

/*
 * Returns false if the arguments are invalid. If validation would block the event loop, returns
 * true without setting has_valid_arguments, and a worker must validate them.
 */
static bool
validate_with_small_budget(struct invocation *invocation, const struct schema *schema)
{
	enum schema_result validation =
	    schema ? schema_validate_with_small_budget(schema, invocation->arguments,
	                                               &invocation->schema_failure)
	           : SCHEMA_INVALID;

	if (validation == SCHEMA_UNDECIDED)
		return true;
	invocation->has_valid_arguments =
	    schema && accept_arguments(invocation, validation == SCHEMA_VALID);
	return invocation->has_valid_arguments;
}

static void
on_validated(void *context)
{
	struct invocation *invocation = context;

	if (find_allowed_capability(invocation, &invocation->api_err) &&
	    invocation->has_valid_arguments)
		list_tools(invocation);
	else
		refuse_call(invocation);
}

static bool
resume_with_input(struct invocation *invocation, struct span params)
{
	if (invocation->client.revision < REVISION_2026_07_28)
		return true;
	AUTO_FREE char *associated_data = build_associated_data(invocation);
	return input_required_resume(&invocation->gateway->state, associated_data,
	                             &invocation->request_context, params,
	                             &invocation->extra_params, &invocation->api_err);
}

static bool
admit_call(struct invocation *invocation, const struct invocation_request *request)
{
	struct capability *capability =
	    request->request_error ? nullptr
	                           : find_allowed_capability(invocation, &invocation->api_err);

	if (request->request_error)
		invocation->api_err = *request->request_error;
	if (!capability)
		return false;
	invocation->capability = arena_copy_bytes(&invocation->arena, capability->id);
	invocation->contract = arena_copy_bytes(&invocation->arena, capability->contract);
	invocation->effect_class = arena_copy_bytes(&invocation->arena, capability->effect_class);
	if (!quota_check(invocation->gateway, &invocation->actor, capability->is_write,
	                 &invocation->api_err) ||
	    !validate_with_small_budget(invocation,
	                                capability_get_schema(capability, &invocation->api_err)) ||
	    !resume_with_input(invocation, request->params))
		return false;
	invocation->write_quota_reserved = capability->is_write;
	invocation->quota_day =
	    quota_acquire(invocation->gateway, &invocation->actor, capability->is_write);
	if (invocation->has_valid_arguments) {
		list_tools(invocation);
		return true;
	}
	invocation->descriptor = arena_copy_bytes(&invocation->arena, capability->descriptor);
	return thread_pool_submit_job(invocation->gateway->validators, validate_on_worker,
	                              on_validated, invocation) ||
	       API_FAIL(&invocation->api_err, UNAVAILABLE,
	                "the argument validation queue is full; retry later");
}

struct invocation *
invocation_start(struct gateway *gateway, const struct invocation_request *request,
                 const struct invocation_events *events, void *context)
{
	struct invocation *invocation = memory_calloc(sizeof(*invocation));
	struct connection *connection = request->connection;

	invocation->gateway = gateway;
	invocation->actor = *request->actor;
	invocation->connection = connection;
	invocation->client = request->client;
	invocation->client.name = arena_copy_bytes(&invocation->arena, request->client.name);
	invocation->events = events;
	invocation->context = context;
	invocation->tool = arena_copy_bytes(&invocation->arena, request->tool);
	invocation->capability = arena_copy_bytes(&invocation->arena, request->capability);
	invocation->arguments = span_is_set(request->arguments)
	                            ? arena_copy_bytes(&invocation->arena, request->arguments.raw)
	                            : BYTES("{}");
	invocation->secrets =
	    connection ? credentials_list_secrets(connection, invocation->actor.id) : nullptr;
	invocation->request_context = (struct server_request_context){
	    .server = connection ? connection->name : nullptr,
	    .roots = gateway->options->roots,
	    .supports_sampling = invocation->client.supports_sampling,
	    .supports_elicitation = invocation->client.supports_elicitation,
	    .reject_reason = invocation->client.revision == REVISION_UNKNOWN
	                         ? "the call was made through the gateway's REST API, which does "
	                           "not support input requests"
	                         : nullptr,
	};
	LIST_INSERT_HEAD(&gateway->invocations, invocation, link);
	if (!admit_call(invocation, request))
		refuse_call(invocation);
	return invocation;
}

static void
recheck_permission(struct invocation *invocation)
{
	bool is_unsent = invocation->list_request ||
	                 (invocation->request && !upstream_request_was_sent(invocation->request));
	struct api_error api_err;

	if (!is_unsent || find_allowed_capability(invocation, &api_err))
		return;
	if (invocation->list_request) {
		invocation->api_err = api_err;
		refuse_call(invocation);
	} else {
		upstream_request_abort(invocation->request, NO_REPLY_NOT_SENT,
		                       api_err.error.message);
	}
}

void
invocation_cancel(struct invocation *invocation)
{
	invocation->is_cancelled = true;
	if (invocation->request)
		upstream_request_abort(invocation->request, NO_REPLY_CANCELLED,
		                       "the client cancelled the call");
	else
		recheck_permission(invocation);
}

void
invocations_recheck_permissions(struct gateway *gateway)
{
	struct invocation *invocation;

	LIST_FOREACH (invocation, &gateway->invocations, link)
		recheck_permission(invocation);
}
