#include "capture/gateway/http/rest/capabilities.h"

#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/service/invoke.h"
#include "capture/gateway/web/list_stream.h"
#include "formats/base/utf8.h"
#include "formats/json/json_writer.h"

/* REST clients receive no server requests, so they can all share one client id. */
static constexpr uint64_t REST_CLIENT_ID = 1;

static void
append_capability(struct buffer *out, const json_t *row)
{
	struct descriptor descriptor = descriptor_parse(row_get_bytes(row, "descriptor"));
	struct bytes state = row_get_bytes(row, "state"),
	             effect_class = row_get_bytes(row, "effect_class");

	buffer_append_char(out, '{');
	json_write_string(out, "id", row_get_bytes(row, "id"));
	json_write_string(out, "connection_id", row_get_bytes(row, "connection"));
	json_write_string(out, "tool", row_get_bytes(row, "tool"));
	json_write_string(out, "state", state);
	json_write_raw(out, "enabled",
	               bytes_equal_string(state, "enabled") ? BYTES("true") : BYTES("false"));
	if (effect_class.ptr)
		json_write_string(out, "effect_class", effect_class);
	else
		json_write_raw(out, "effect_class", BYTES("null"));
	json_write_string(out, "contract", row_get_bytes(row, "contract"));
	json_write_string(out, "discovered_at", row_get_bytes(row, "discovered_at"));
	json_write_raw(out, "title", descriptor.title.raw);
	json_write_raw(out, "description", descriptor.description.raw);
	json_write_raw(out, "input_schema", descriptor.input_schema.raw);
	json_write_raw(out, "output_schema", descriptor.output_schema.raw);
	json_write_raw(out, "hints", descriptor.annotations.raw);
	json_write_raw(out, "previous_descriptor", row_get_bytes(row, "previous"));
	buffer_append_char(out, '}');
}

/* Sends `row` and takes ownership of it. If it is nullptr, sends `api_err`. */
static void
send_capability(struct request_context *request, json_t *row, const struct api_error *api_err)
{
	struct buffer out = {};

	if (!row) {
		request_send_error(request, api_err);
		return;
	}
	append_capability(&out, row);
	json_decref(row);
	request_send_json_text(request, 200, &out);
}

static void
append_capabilities(void *context, const struct connection *connection, struct buffer *out)
{
	const struct request_context *request = context;
	const char *connection_filter = request_get_field(request, "connection");
	const json_t *row;
	size_t i;

	if (!connection)
		buffer_append_string(out, "]}");
	if (!connection || (connection_filter && strcmp(connection_filter, connection->id) != 0))
		return;
	json_auto_t *rows =
	    capabilities_list(connection, &request->actor, request_get_field(request, "state"));

	json_array_foreach (rows, i, row) {
		json_write_separator(out);
		append_capability(out, row);
	}
}

static bool
check_state(const char *state, struct api_error *api_err)
{
	for (const char *const *valid_state =
	         NAMES("discovered", "enabled", "disabled", "superseded", "revoked");
	     state && *valid_state; valid_state++)
		if (strcmp(state, *valid_state) == 0)
			return true;
	return !state ||
	       API_FAIL(api_err, INVALID_REQUEST,
	                "state must be discovered, enabled, disabled, superseded or revoked");
}

void
rest_list_capabilities(struct request_context *request)
{
	struct buffer out = {};
	struct api_error api_err;

	if (!request_read_query(request, &api_err) ||
	    !members_check_allowed(request->fields, "the query", "connection, state", &api_err) ||
	    !check_state(request_get_field(request, "state"), &api_err)) {
		request_send_error(request, &api_err);
		return;
	}
	buffer_append_string(&out, "{\"capabilities\":[");
	list_stream_send(request, &out, append_capabilities, request);
}

void
rest_get_capability(struct request_context *request)
{
	struct api_error api_err;

	send_capability(
	    request,
	    capability_find(request->gateway, &request->actor, request->path_param, &api_err),
	    &api_err);
}

void
rest_enable_capability(struct request_context *request)
{
	struct api_error api_err;

	if (!request_read_json(request, &api_err) ||
	    !members_check_allowed(request->fields, "the request", "effect_class", &api_err)) {
		request_send_error(request, &api_err);
		return;
	}
	const char *effect_class = request_get_field(request, "effect_class");
	send_capability(request,
	                capability_review(request->gateway, &request->actor, request->path_param,
	                                  effect_class ? effect_class : "", &api_err),
	                &api_err);
}

void
rest_disable_capability(struct request_context *request)
{
	struct api_error api_err;

	send_capability(request,
	                capability_review(request->gateway, &request->actor, request->path_param,
	                                  nullptr, &api_err),
	                &api_err);
}

static void
on_invoked(void *request, const struct invocation_result *result)
{
	const struct schema_failure *failure = result->schema_failure;
	struct buffer out = {};

	if (result->api_err) {
		request_send_error_details(
		    request, result->api_err,
		    failure
		        ? json_pack("{s:o, s:o}", "schema_path",
		                    jansson_new_string(buffer_get_bytes(&failure->schema_path)),
		                    "instance_path",
		                    jansson_new_string(buffer_get_bytes(&failure->instance_path)))
		        : nullptr);
		return;
	}
	json_write_open_object(&out, json_pack("{s:s, s:s*}", "operation",
	                                       operation_to_string(result->outcome->operation),
	                                       "reason", result->outcome->reason));
	json_write_raw(&out, "gaps", bytes_from_string(result->outcome->gaps));
	json_write_raw(&out, "result", result->result.raw);
	json_write_raw(&out, "server_error", result->error.raw);
	json_write_string(&out, "note", bytes_from_string(result->detail));
	json_write_string(&out, "receipt_id", bytes_from_string(result->receipt_id));
	json_write_value(&out, "earlier_receipt_ids", json_deep_copy(result->previous_receipt_ids));
	buffer_append_char(&out, '}');
	request_send_json_text(request, 200, &out);
}

/* Sets *arguments to the raw "arguments" member of `body`; jansson would round numbers. */
static bool
read_arguments(struct bytes body, struct span *arguments, struct api_error *api_err)
{
	struct scanner scanner = scanner_create(bytes_trim(utf8_strip_bom(body)));
	struct span name;

	*arguments = NO_SPAN;
	if (scanner.cursor == scanner.end)
		return true;
	if (scanner_peek(&scanner) != SPAN_OBJECT)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "the request body must be a UTF-8 JSON object");
	for (scanner_enter(&scanner); scanner_next_member(&scanner, &name);) {
		if (!span_equals_string(name, "arguments") || arguments->type != SPAN_ABSENT)
			return API_FAIL(api_err, INVALID_REQUEST,
			                "the request body must have only the member \"arguments\"");
		if (!scanner_read_value(&scanner, arguments))
			break;
	}
	return scanner_finish(&scanner) ||
	       API_FAIL(api_err, INVALID_REQUEST, "the request body is not valid JSON: %s",
	                scanner_describe_error(scanner.error));
}

void
rest_invoke_capability(struct request_context *request)
{
	static const struct invocation_events events = {.on_done = on_invoked};
	struct invocation_request invocation = {.actor = &request->actor,
	                                        .capability = request->path_param,
	                                        .client.id = REST_CLIENT_ID};
	struct api_error api_err;
	struct bytes connection;

	if (!read_arguments(http_get_body(request->http), &invocation.arguments, &api_err)) {
		invocation.arguments = NO_SPAN;
		invocation.request_error = &api_err;
	}
	if (capability_id_split(request->path_param, &connection, &invocation.tool))
		invocation.connection =
		    connection_find(request->gateway, &request->actor, connection);
	invocation_start(request->gateway, &invocation, &events, request);
	http_discard_body(request->http);
}
