#include "capture/gateway/service/input_required.h"

#include "capture/database/database.h"
#include "formats/json/json_writer.h"
#include "formats/os/clock.h"

/*
 * Appends to `items` the request's `key` and, if the gateway responds itself, the response. Returns
 * false if it is rejected.
 */
static bool
add_input_request(struct server_request_context *request_context, struct span key,
                  struct span request, json_t *items, struct buffer *out)
{
	struct span method = span_get_member(request, "method");
	[[gnu::cleanup(buffer_free)]] struct buffer policy_output = {};
	enum server_request_action action = server_request_evaluate(
	    request_context, method, span_get_member(request, "params"), &policy_output);

	if (action == SERVER_REQUEST_FORWARD) {
		json_write_separator(out);
		buffer_printf(out, "%.*s:{", BYTES_ARG(key.raw));
		json_write_raw(out, "method", method.raw);
		json_write_raw(out, "params", buffer_get_bytes(&policy_output));
		buffer_append_char(out, '}');
	} else if (action == SERVER_REQUEST_REJECT) {
		out->len = 0;
		buffer_append(out, buffer_get_bytes(&policy_output));
	}
	json_array_append_new(
	    items, json_pack("{s:o, s:o*, s:b}", "key", jansson_new_string(key.raw), "answer",
	                     jansson_new_string(action == SERVER_REQUEST_RESPOND
	                                            ? buffer_get_bytes(&policy_output)
	                                            : NO_BYTES),
	                     "is_form", span_equals_string(method, "elicitation/create")));
	return action != SERVER_REQUEST_REJECT;
}

bool
input_required_suspend(const struct state *state, const char *associated_data,
                       struct server_request_context *request_context, struct span result,
                       struct buffer *out)
{
	struct span requests = span_get_member(result, "inputRequests");
	struct scanner members = span_iterate(requests.type == SPAN_OBJECT ? requests : NO_SPAN);
	json_auto_t *items = json_array();

	buffer_append_string(out, "{\"resultType\":\"input_required\"");
	size_t len_without_requests = out->len;
	json_write_raw(out, "inputRequests", BYTES("{"));
	size_t len_with_no_members = out->len;
	for (struct span key, request; span_next_member(&members, &key, &request);)
		if (!add_input_request(request_context, key, request, items, out))
			return false;
	if (out->len == len_with_no_members)
		out->len = len_without_requests;
	else
		buffer_append_char(out, '}');

	json_auto_t *continuation = json_pack(
	    "{s:O, s:o*, s:i, s:i, s:I}", "items", items, "state",
	    jansson_new_string(span_get_member(result, "requestState").raw), "asks",
	    (int)request_context->request_count, "samplings", (int)request_context->sampling_count,
	    "until", (json_int_t)timestamp_get_realtime() + SERVER_REQUEST_TIMEOUT_US);
	AUTO_FREE char *ciphertext = state_encrypt(state, associated_data, continuation);
	json_write_string(out, "requestState", bytes_from_string(ciphertext));
	buffer_append_char(out, '}');
	return true;
}

static struct bytes
find_input_response(const json_t *item, struct span responses, bool is_expired)
{
	struct scanner members = span_iterate(responses.type == SPAN_OBJECT ? responses : NO_SPAN);
	struct span expected_key = span_from_json(row_get_bytes(item, "key"));

	if (row_get_text(item, "answer"))
		return row_get_bytes(item, "answer");
	if (is_expired)
		return json_is_true(json_object_get(item, "is_form")) ? BYTES(ELICITATION_DECLINED)
		                                                      : NO_BYTES;
	for (struct span key, value; span_next_member(&members, &key, &value);)
		if (span_compare(key, expected_key) == 0)
			return value.raw;
	return NO_BYTES;
}

bool
input_required_resume(const struct state *state, const char *associated_data,
                      struct server_request_context *request_context, struct span params,
                      struct buffer *members, struct api_error *api_err)
{
	struct span ciphertext = span_get_member(params, "requestState");
	struct span responses = span_get_member(params, "inputResponses");
	const json_t *item;
	size_t i;

	if (!span_is_set(ciphertext) && !span_is_set(responses))
		return true;
	json_auto_t *continuation =
	    ciphertext.type == SPAN_STRING
	        ? state_decrypt(state, associated_data, span_strip_quotes(ciphertext))
	        : nullptr;
	if (!continuation)
		return API_FAIL(
		    api_err, INVALID_REQUEST,
		    "invalid requestState: it was not issued for this user and capability");
	request_context->request_count = (unsigned)row_get_int(continuation, "asks");
	request_context->sampling_count = (unsigned)row_get_int(continuation, "samplings");
	json_write_raw(members, "requestState", row_get_bytes(continuation, "state"));
	if (json_array_size(json_object_get(continuation, "items")) == 0)
		return true;
	json_write_raw(members, "inputResponses", BYTES("{"));
	json_array_foreach (json_object_get(continuation, "items"), i, item) {
		struct bytes response = find_input_response(
		    item, responses, timestamp_get_realtime() > row_get_int(continuation, "until"));

		if (response.ptr) {
			json_write_separator(members);
			buffer_printf(members, "%s:", row_get_text(item, "key"));
			buffer_append(members, response);
		}
	}
	buffer_append_char(members, '}');
	return true;
}
