#include "capture/gateway/http/mcp/endpoint.h"
#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/mcp/built_in.h"
#include "capture/gateway/http/mcp/prompts.h"
#include "capture/gateway/http/mcp/sessions.h"
#include "capture/gateway/http/mcp/tool_result.h"
#include "capture/gateway/http/mcp/tools.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "capture/mcp_client/mcp_headers.h"
#include "formats/evidence/limits.h"
#include "formats/mcp/message_util.h"

static constexpr size_t BATCH_MESSAGES_MAX = 100;
#define INSTRUCTIONS                                                                               \
	"Tools are named <server>__<tool>. Every call of a server's tool gets a signed receipt, "  \
	"whose id is in the result's _meta."

static json_t *
build_server_capabilities(bool notifies_list_changes)
{
	return json_pack("{s:{s:b}, s:{}, s:{}}", "tools", "listChanged", notifies_list_changes,
	                 "resources", "prompts");
}

static json_t *
build_supported_versions(void)
{
	json_t *names = json_array();

	for (enum revision revision = REVISION_2026_07_28; revision >= REVISION_2025_03_26;
	     revision--)
		json_array_append_new(names, json_string(revision_to_string(revision)));
	return names;
}

static void
handle_initialize(struct jsonrpc_request *rpc)
{
	const struct mcp_session *session = mcp_session_start(rpc->request, rpc->message.params);
	struct buffer result = jsonrpc_begin_result(rpc);

	json_write_open_object(&result, json_pack("{s:s, s:o, s:o, s:s}", "protocolVersion",
	                                          revision_to_string(session->client.revision),
	                                          "capabilities", build_server_capabilities(true),
	                                          "serverInfo", mcp_build_server_info(),
	                                          "instructions", INSTRUCTIONS));
	jsonrpc_send_result(rpc, &result, NO_BYTES);
}

static void
handle_discover(struct jsonrpc_request *rpc)
{
	struct buffer result = jsonrpc_begin_result(rpc);

	json_write_open_object(&result, json_pack("{s:o, s:o, s:s}", "supportedVersions",
	                                          build_supported_versions(), "capabilities",
	                                          build_server_capabilities(false), "instructions",
	                                          INSTRUCTIONS));
	jsonrpc_send_list(rpc, &result);
}

static void
handle_ping(struct jsonrpc_request *rpc)
{
	jsonrpc_send_raw(rpc, "result", BYTES("{}"));
}

static void
dispatch_request(struct jsonrpc_request *rpc)
{
	static const struct {
		const char *name;
		jsonrpc_handler_fn *handler;
		enum revision min_revision, max_revision;
	} methods[] = {
	    {"tools/call", mcp_call_tool, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"tools/list", mcp_list_tools, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"resources/list", mcp_list_resources, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"resources/templates/list", mcp_list_templates, REVISION_2025_03_26,
	     REVISION_2026_07_28},
	    {"resources/read", mcp_read_resource, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"prompts/list", mcp_list_prompts, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"prompts/get", mcp_get_prompt, REVISION_2025_03_26, REVISION_2026_07_28},
	    {"ping", handle_ping, REVISION_2025_03_26, REVISION_2025_11_25},
	    {"initialize", handle_initialize, REVISION_UNKNOWN, REVISION_UNKNOWN},
	    {"server/discover", handle_discover, REVISION_2026_07_28, REVISION_2026_07_28},
	};

	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (span_equals_string(rpc->message.method, methods[i].name) &&
		    rpc->client.revision >= methods[i].min_revision &&
		    rpc->client.revision <= methods[i].max_revision) {
			methods[i].handler(rpc);
			return;
		}
	if (jsonrpc_is_stateless(rpc))
		rpc->batch->status = 404;
	jsonrpc_send_error(rpc, RPC_METHOD_NOT_FOUND, "method not found");
}

static const char *
validate_message(const struct message *message)
{
	bool is_response = !span_is_set(message->method);

	if (message->parse_error != MESSAGE_OK)
		return message_describe_error(message->parse_error);
	if (!span_equals_string(message->jsonrpc, "2.0"))
		return "jsonrpc must be \"2.0\"";
	if (is_response ? span_is_set(message->result) == span_is_set(message->error)
	                : message->method.type != SPAN_STRING)
		return "the message is not a JSON-RPC request, notification or response";
	if (span_equals_string(message->method, "tools/call") && message->id.type == SPAN_ABSENT)
		return "tools/call requires an id";
	if (!is_response && message->id.type != SPAN_ABSENT &&
	    ((message->id.type != SPAN_STRING && message->id.type != SPAN_NUMBER) ||
	     message->id.raw.len > NAME_MAX_BYTES))
		return "id must be a string or a number of at most 1 KiB";
	return nullptr;
}

static void
handle_message(struct jsonrpc_batch *batch, const struct message *message,
               const struct client_info *client)
{
	struct gateway_server *server = batch->request->server;
	const char *error_message = validate_message(message);

	if (error_message) {
		struct jsonrpc_request *rpc = jsonrpc_request_new(batch, message, client);

		batch->status = 400;
		if (span_equals_string(message->method, "tools/call"))
			mcp_refuse_call(rpc, error_message);
		else
			jsonrpc_send_error(rpc, RPC_INVALID_REQUEST, error_message);
	} else if (!span_is_set(message->method)) {
		mcp_handle_client_response(server, client->id, message);
	} else if (span_is_set(message->id)) {
		dispatch_request(jsonrpc_request_new(batch, message, client));
	} else if (span_equals_string(message->method, "notifications/cancelled")) {
		mcp_cancel_call(server, client->id, span_get_member(message->params, "requestId"));
	}
}

/* Validates the _meta and headers of `message`. On failure, sends an error and returns false. */
static bool
check_stateless_request(struct jsonrpc_batch *batch, const struct message *message,
                        const struct client_info *client)
{
	struct request_context *request = batch->request;
	struct bytes version =
	    span_decode_string(mcp_get_request_version(message), &request->arena);
	struct error err = {"_meta must contain " MCP_META "protocolVersion and " MCP_META
	                    "clientCapabilities"};
	enum rpc_code code = RPC_INVALID_PARAMS;
	json_t *data = nullptr;

	if (!span_is_set(message->id) || message->parse_error != MESSAGE_OK)
		return true;
	if (version.ptr &&
	    !mcp_headers_check(http_get_headers(request->http), message, NO_BYTES, true, &err)) {
		code = RPC_HEADER_MISMATCH;
	} else if (version.ptr && revision_from_string(version) != REVISION_2026_07_28) {
		code = RPC_UNSUPPORTED_VERSION;
		error_set(&err, "unsupported protocolVersion for a stateless request");
		data = json_pack("{s:o, s:o}", "supported", build_supported_versions(), "requested",
		                 jansson_new_string(version));
	} else if (version.ptr &&
	           span_get_member(message->meta, MCP_META "clientCapabilities").type ==
	               SPAN_OBJECT) {
		return true;
	}
	batch->status = 400;
	struct jsonrpc_request *rpc = jsonrpc_request_new(batch, message, client);
	mcp_record_refusal(rpc, API_ERROR_INVALID_REQUEST);
	jsonrpc_send_error_data(rpc, code, err.message, data);
	return false;
}

static void
handle_stateless_request(struct request_context *request, const struct message *message)
{
	AUTO_FREE char *name =
	    message_format_peer_name(span_get_member(message->meta, MCP_META "clientInfo"));
	struct jsonrpc_batch *batch = jsonrpc_batch_new(request, false);
	struct client_info client = {
	    .id = mcp_allocate_client_id(request->server),
	    .revision = REVISION_2026_07_28,
	    .name = arena_copy_bytes(&request->arena, bytes_from_string(name))};

	mcp_read_capabilities(span_get_member(message->meta, MCP_META "clientCapabilities"),
	                      &client);
	if (check_stateless_request(batch, message, &client))
		handle_message(batch, message, &client);
	jsonrpc_batch_release(batch);
}

static size_t
count_elements(struct span array)
{
	struct scanner elements = span_iterate(array);
	size_t count = 0;

	for (struct span element; span_next_element(&elements, &element);)
		count++;
	return count;
}

static void
handle_batch(struct request_context *request, struct span array, const struct client_info *client)
{
	struct scanner elements = span_iterate(array);
	size_t count = array.type == SPAN_ARRAY ? count_elements(array) : 0;
	struct message message;

	if (client->revision != REVISION_2025_03_26 || count == 0 || count > BATCH_MESSAGES_MAX) {
		mcp_reject_request(request, 400, RPC_INVALID_REQUEST,
		                   "the request body must be one message or, in MCP 2025-03-26, a "
		                   "batch of 1 to 100 messages");
		return;
	}
	struct jsonrpc_batch *batch = jsonrpc_batch_new(request, true);
	for (struct span element; span_next_element(&elements, &element);) {
		message_read(element.raw, &message);
		handle_message(batch, &message, client);
	}
	jsonrpc_batch_release(batch);
}

static void
handle_session_request(struct request_context *request, const struct message *message)
{
	struct client_info client = {};

	if (!span_equals_string(message->method, "initialize")) {
		const struct mcp_session *session = mcp_session_require(request);

		if (!session)
			return;
		client = session->client;
		client.name = arena_copy_bytes(&request->arena, client.name);
	}
	if (message->parse_error == MESSAGE_NOT_OBJECT) {
		handle_batch(request, span_from_json(http_get_body(request->http)), &client);
		return;
	}
	struct jsonrpc_batch *batch = jsonrpc_batch_new(request, false);
	handle_message(batch, message, &client);
	jsonrpc_batch_release(batch);
}

void
mcp_handle_post(struct request_context *request)
{
	struct bytes version =
	    bytes_from_string(http_get_header(request->http, "MCP-Protocol-Version"));
	struct message message;
	struct api_error api_err;

	if (!auth_require_access_token(request))
		return;
	message_read(http_get_body(request->http), &message);
	if (!mcp_read_query(request, &api_err))
		mcp_reject_request(request, 400, RPC_INVALID_REQUEST, api_err.error.message);
	else if (message.parse_error == MESSAGE_NOT_JSON)
		mcp_reject_request(request, 400, RPC_PARSE_ERROR,
		                   message_describe_error(message.parse_error));
	else if (!span_equals_string(message.method, "initialize") &&
	         (span_is_set(mcp_get_request_version(&message)) ||
	          revision_from_string(version) == REVISION_2026_07_28))
		handle_stateless_request(request, &message);
	else
		handle_session_request(request, &message);
}
