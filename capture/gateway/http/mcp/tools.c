#include "capture/gateway/http/mcp/tools.h"

#include "capture/gateway/http/mcp/built_in.h"
#include "capture/gateway/http/mcp/tool_result.h"
#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/service/server_requests.h"
#include "capture/mcp_client/mcp_headers.h"
#include "formats/mcp/jsonrpc_writer.h"

#define PREFIX_SEPARATOR "__"
/* Progress notifications are dropped above this backlog, to limit memory use for slow clients. */
static constexpr size_t PROGRESS_BACKLOG_MAX_BYTES = MIB;

struct mcp_call {
	struct jsonrpc_request *rpc;
	struct invocation *invocation;
	struct span progress_token;
	unsigned scope; /* the required enum token_scope, or 0 for an unknown tool */
	int error_code; /* an enum rpc_code if the request is malformed, or else 0 */
	bool is_cancelled;
	LIST_ENTRY(mcp_call) link;
};

bool
mcp_read_query(struct request_context *request, struct api_error *api_err)
{
	if (!request_read_query(request, api_err))
		return false;
	struct bytes remaining = bytes_from_string(request_get_field(request, "servers"));

	if (!remaining.ptr)
		return true;
	json_t *prefixes = json_object();

	for (struct bytes name; bytes_split(&remaining, ',', &name);) {
		char *prefix =
		    connection_make_prefix(arena_copy_bytes(&request->arena, bytes_trim(name)).ptr);

		json_object_set_new(prefixes, prefix, json_true());
		free(prefix);
	}
	json_object_set_new(request->fields, "servers", prefixes);
	return true;
}

static bool
is_server_selected(const struct request_context *request, struct bytes prefix)
{
	const json_t *prefixes = json_object_get(request->fields, "servers");

	return !json_is_object(prefixes) || json_object_getn(prefixes, prefix.ptr, prefix.len);
}

static enum token_scope
get_required_scope(const struct capability *capability)
{
	return capability->is_write ? SCOPE_TOOLS_WRITE : SCOPE_TOOLS_READ;
}

/*
 * Appends only pinned, and therefore reviewed, members. readOnlyHint comes from the reviewed effect
 * class and not from the server, because clients use it to skip confirmation.
 */
static void
append_tool(struct buffer *out, const struct jsonrpc_request *rpc,
            const struct connection *connection, const struct capability *capability)
{
	struct descriptor descriptor = descriptor_parse(capability->descriptor);
	struct span output = descriptor.output_schema;
	AUTO_FREE char *name = memory_printf("%s" PREFIX_SEPARATOR "%s", connection->prefix,
	                                     row_get_text(capability->row, "tool"));

	json_write_separator(out);
	buffer_append_char(out, '{');
	json_write_string(out, "name", bytes_from_string(name));
	if (descriptor.title.type == SPAN_STRING)
		json_write_raw(out, "title", descriptor.title.raw);
	if (descriptor.description.type == SPAN_STRING)
		json_write_raw(out, "description", descriptor.description.raw);
	/* A strict client rejects the entire list if one inputSchema lacks "type":"object". */
	json_write_raw(out, "inputSchema", BYTES("{\"type\":\"object\""));
	json_copy_members_except(out, descriptor.input_schema, NAMES("type"));
	buffer_append_char(out, '}');
	if (output.type == SPAN_OBJECT &&
	    (jsonrpc_is_stateless(rpc) ||
	     span_equals_string(span_get_member(output, "type"), "object")))
		json_write_raw(out, "outputSchema", output.raw);
	json_write_raw(out, "annotations", BYTES("{"));
	json_copy_members_except(out, descriptor.annotations, NAMES("readOnlyHint"));
	json_write_raw(out, "readOnlyHint", capability->is_write ? BYTES("false") : BYTES("true"));
	buffer_append_string(out, "}}");
}

static void
append_tools(void *context, const struct connection *connection, struct buffer *out)
{
	const struct jsonrpc_request *rpc = context;
	const struct request_context *request = rpc->request;

	if (!connection) {
		if (is_server_selected(request, BYTES(BUILT_IN_PREFIX)))
			built_in_list_tools(rpc, out);
		buffer_append_char(out, ']');
		jsonrpc_end_list(rpc, out);
		return;
	}
	if (!connection->is_reachable || !connection_may_use(connection, &request->actor) ||
	    !is_server_selected(request, bytes_from_string(connection->prefix)))
		return;
	for (const struct capability *tool = map_get_first(&connection->enabled_capabilities); tool;
	     tool = map_get_next(tool))
		if (request->actor.scopes & get_required_scope(tool))
			append_tool(out, rpc, connection, tool);
}

void
mcp_list_tools(struct jsonrpc_request *rpc)
{
	struct buffer result = jsonrpc_begin_result(rpc);

	buffer_append_string(&result, "{\"tools\":[");
	jsonrpc_stream_list(rpc, &result, append_tools);
}

static void
append_as_text(struct buffer *out, struct span value)
{
	json_write_separator(out);
	jansson_append(
	    out, json_pack("{s:s, s:o}", "type", "text", "text", jansson_new_string(value.raw)),
	    JSON_COMPACT);
}

/* Appends the content of `result`. Content that `revision` does not support becomes text. */
static void
append_content(struct buffer *out, struct span result, enum revision revision)
{
	struct span content = span_get_member(result, "content"),
	            structured = span_get_member(result, "structuredContent");
	struct scanner blocks = span_iterate(content.type == SPAN_ARRAY ? content : NO_SPAN);

	json_write_raw(out, "content", BYTES("["));
	for (struct span block; span_next_element(&blocks, &block);) {
		if (revision == REVISION_2025_03_26 &&
		    span_equals_string(span_get_member(block, "type"), "resource_link")) {
			append_as_text(out, block);
		} else {
			json_write_separator(out);
			buffer_append(out, block.raw);
		}
	}
	if (out->ptr[out->len - 1] == '[' && structured.type != SPAN_ABSENT &&
	    revision < REVISION_2026_07_28 &&
	    (revision == REVISION_2025_03_26 || structured.type != SPAN_OBJECT))
		append_as_text(out, structured);
	buffer_append_char(out, ']');
	if (structured.type == SPAN_OBJECT || revision >= REVISION_2026_07_28)
		json_write_raw(out, "structuredContent", structured.raw);
}

static json_t *
build_receipt_meta(const struct invocation_result *invocation)
{
	return json_pack("{s:s, s:o*}", "ardyn/receipt_id", invocation->receipt_id,
	                 "ardyn/earlier_receipt_ids",
	                 json_deep_copy(invocation->previous_receipt_ids));
}

static void
send_call_result(struct jsonrpc_request *rpc, const struct invocation_result *invocation)
{
	struct buffer result = jsonrpc_begin_result(rpc);
	[[gnu::cleanup(buffer_free)]] struct buffer meta = {};

	buffer_append_char(&result, '{');
	append_content(&result, invocation->result, rpc->client.revision);
	if (invocation->outcome->operation != OPERATION_SUCCEEDED)
		json_write_raw(&result, "isError", BYTES("true"));
	json_write_open_object(&meta, build_receipt_meta(invocation));
	json_copy_members_except(&meta, span_get_member(invocation->result, "_meta"),
	                         NAMES("ardyn/receipt_id", "ardyn/earlier_receipt_ids",
	                               "ardyn/refusal", (MCP_META "serverInfo")));
	jsonrpc_send_result(rpc, &result, bytes_skip(buffer_get_bytes(&meta), 1));
}

static void
send_input_required(struct jsonrpc_request *rpc, const struct invocation_result *invocation)
{
	[[gnu::cleanup(buffer_free)]] struct buffer result = {};

	buffer_append_char(&result, '{');
	json_copy_members_except(&result, invocation->result, NAMES("_meta"));
	json_write_value(&result, "_meta", build_receipt_meta(invocation));
	buffer_append_char(&result, '}');
	jsonrpc_send_raw(rpc, "result", buffer_get_bytes(&result));
}

/*
 * Reports the failure as a tool result, so that the model sees it and does not repeat a call that
 * may have run.
 */
static void
send_call_failure(struct jsonrpc_request *rpc, const struct invocation_result *invocation)
{
	const struct call_outcome *outcome = invocation->outcome;
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	buffer_printf(&text, "%s (%s)", operation_to_string(outcome->operation), outcome->reason);
	if (invocation->error.raw.ptr)
		buffer_printf(&text, ": %.*s", BYTES_ARG(invocation->error.raw));
	else if (invocation->detail)
		buffer_printf(&text, ": %s", invocation->detail);
	if (outcome->operation == OPERATION_UNKNOWN)
		buffer_append_string(&text,
		                     ". The tool may have run; check its effects before retrying.");
	mcp_send_text_result(rpc, buffer_get_bytes(&text), true, build_receipt_meta(invocation));
}

static void
send_call_refusal(const struct mcp_call *call, const struct invocation_result *invocation)
{
	const struct api_error *api_err = invocation->api_err;
	const char *code = api_error_get_name(api_err->code);
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	buffer_printf(&text, "%s: %s", code, api_err->error.message);
	if (invocation->schema_failure && invocation->schema_failure->instance_path.len > 0)
		buffer_printf(
		    &text, " (at %.*s)",
		    BYTES_ARG(buffer_get_bytes(&invocation->schema_failure->instance_path)));
	if (call->error_code)
		jsonrpc_send_error(call->rpc, call->error_code, api_err->error.message);
	else if (api_err->code == API_ERROR_INSUFFICIENT_SCOPE)
		jsonrpc_send_scope_error(call->rpc, call->scope);
	else if (api_err->code == API_ERROR_NOT_FOUND ||
	         api_err->code == API_ERROR_CAPABILITY_NOT_ENABLED)
		jsonrpc_send_error(call->rpc, RPC_INVALID_PARAMS,
		                   "Unknown tool: no tool with this name is enabled for this user");
	else
		mcp_send_text_result(call->rpc, buffer_get_bytes(&text), true,
		                     json_pack("{s:s}", "ardyn/refusal", code));
}

static void
on_invoked(void *context, const struct invocation_result *invocation)
{
	struct mcp_call *call = context;

	LIST_REMOVE(call, link);
	if (call->is_cancelled)
		jsonrpc_request_free(call->rpc);
	else if (invocation->api_err)
		send_call_refusal(call, invocation);
	else if (!invocation->result.raw.ptr ||
	         (invocation->outcome->operation == OPERATION_INPUT_REQUIRED && invocation->detail))
		send_call_failure(call->rpc, invocation);
	else if (invocation->outcome->operation == OPERATION_INPUT_REQUIRED)
		send_input_required(call->rpc, invocation);
	else
		send_call_result(call->rpc, invocation);
	free(call);
}

static void
on_server_request(void *context, uint64_t id, struct span method, struct bytes params)
{
	struct mcp_call *call = context;
	[[gnu::cleanup(buffer_free)]] struct buffer message = {};

	jsonrpc_write_request(&message, id, method.raw, params);
	jsonrpc_batch_send_event(call->rpc->batch, buffer_get_bytes(&message));
}

static void
on_server_request_cancelled(void *context, uint64_t id)
{
	struct mcp_call *call = context;
	[[gnu::cleanup(buffer_free)]] struct buffer notification = {};

	jsonrpc_write_request_head(&notification, 0, "notifications/cancelled");
	json_write_key(&notification, "requestId");
	buffer_append_uint(&notification, id);
	buffer_append_string(&notification, "}}");
	jsonrpc_batch_send_event(call->rpc->batch, buffer_get_bytes(&notification));
}

static void
on_progress(void *context, struct span params)
{
	struct mcp_call *call = context;
	[[gnu::cleanup(buffer_free)]] struct buffer notification = {};

	if (http_stream_get_backlog(call->rpc->request->http) > PROGRESS_BACKLOG_MAX_BYTES)
		return;
	jsonrpc_write_request_head(&notification, 0, "notifications/progress");
	json_write_raw(&notification, "progressToken", call->progress_token.raw);
	json_copy_members(&notification, params, NAMES("progress", "total", "message"));
	buffer_append_string(&notification, "}}");
	jsonrpc_batch_send_event(call->rpc->batch, buffer_get_bytes(&notification));
}

static void
cancel_call(void *context)
{
	struct mcp_call *call = context;

	call->is_cancelled = true;
	invocation_cancel(call->invocation);
}

static void
start_call(struct jsonrpc_request *rpc, struct invocation_request *params, unsigned scope,
           int error_code)
{
	static const struct invocation_events events = {on_invoked, on_server_request,
	                                                on_server_request_cancelled, on_progress};
	static const struct http_server_request_events disconnect_events = {.on_disconnect =
	                                                                        cancel_call};
	struct mcp_call *call = memory_calloc(sizeof(*call));
	struct request_context *request = rpc->request;
	const char *accept = http_get_header(request->http, "Accept");
	bool accepts_stream = !accept || http_list_contains(accept, "text/event-stream") ||
	                      http_list_contains(accept, "*/*");

	*call =
	    (struct mcp_call){.rpc = rpc,
	                      .progress_token = span_get_member(rpc->message.meta, "progressToken"),
	                      .scope = scope,
	                      .error_code = error_code};
	params->actor = &request->actor;
	params->arguments = rpc->message.arguments;
	params->params = rpc->message.params;
	params->client = rpc->client;
	params->client.supports_sampling &= accepts_stream || jsonrpc_is_stateless(rpc);
	params->client.supports_elicitation &= accepts_stream || jsonrpc_is_stateless(rpc);
	params->client.needs_progress = accepts_stream && span_is_set(call->progress_token);
	LIST_INSERT_HEAD(&request->server->mcp_calls, call, link);
	call->invocation = invocation_start(request->gateway, params, &events, call);
	/* Before revision 2026-07-28, a disconnect does not cancel the call. */
	if (jsonrpc_is_stateless(rpc))
		http_set_callbacks(request->http, &disconnect_events, call);
}

static void
refuse_call(struct jsonrpc_request *rpc, enum rpc_code code, const char *reason)
{
	struct api_error api_err;
	struct invocation_request params = {
	    .tool = span_decode_string(rpc->message.name, &rpc->request->arena),
	    .request_error = &api_err};

	API_FAIL(&api_err, INVALID_REQUEST, "%s", reason);
	start_call(rpc, &params, 0, code);
}

void
mcp_refuse_call(struct jsonrpc_request *rpc, const char *reason)
{
	refuse_call(rpc, RPC_INVALID_REQUEST, reason);
}

void
mcp_call_tool(struct jsonrpc_request *rpc)
{
	struct request_context *request = rpc->request;
	struct bytes name = span_decode_string(rpc->message.name, &request->arena);
	const char *separator =
	    name.ptr ? memmem(name.ptr, name.len, PREFIX_SEPARATOR, strlen(PREFIX_SEPARATOR))
	             : nullptr;
	struct bytes prefix = separator ? bytes_from_range(name.ptr, separator) : NO_BYTES;
	struct bytes tool =
	    separator ? bytes_skip(name, prefix.len + strlen(PREFIX_SEPARATOR)) : name;
	bool is_selected = separator && is_server_selected(request, prefix);
	struct error err;

	if (is_selected && bytes_equal_string(prefix, BUILT_IN_PREFIX) &&
	    built_in_call_tool(rpc, tool))
		return;
	struct connection *connection =
	    is_selected ? connection_find_by_prefix(request->gateway, &request->actor, prefix)
	                : nullptr;
	const struct capability *capability =
	    connection ? map_find(&connection->enabled_capabilities, tool) : nullptr;

	if (capability && jsonrpc_is_stateless(rpc) &&
	    !mcp_headers_check(http_get_headers(request->http), &rpc->message,
	                       capability->descriptor, true, &err)) {
		rpc->batch->status = 400;
		refuse_call(rpc, RPC_HEADER_MISMATCH, err.message);
		return;
	}
	start_call(rpc,
	           &(struct invocation_request){.connection = connection,
	                                        .tool = connection ? tool : name},
	           capability ? get_required_scope(capability) : 0, 0);
}

void
mcp_handle_client_response(struct gateway_server *server, uint64_t client_id,
                           const struct message *response)
{
	struct mcp_call *call;

	LIST_FOREACH (call, &server->mcp_calls, link)
		if (call->rpc->client.id == client_id &&
		    invocation_handle_client_response(call->invocation, response))
			return;
}

void
mcp_cancel_call(struct gateway_server *server, uint64_t client_id, struct span id)
{
	struct mcp_call *call;

	LIST_FOREACH (call, &server->mcp_calls, link)
		if (call->rpc->client.id == client_id &&
		    message_ids_equal(call->rpc->message.id, id))
			cancel_call(call);
}
