#include "capture/proxy/request_validation.h"

#include "formats/evidence/limits.h"
#include "formats/json/duplicate_keys.h"

#define RETURN_ERROR(code, reason, message)                                                        \
	do {                                                                                       \
		static const struct rpc_error error = {code, reason, message};                     \
		return &error;                                                                     \
	} while (0)

static bool
is_valid_id(struct span id)
{
	return id.type == SPAN_STRING || id.type == SPAN_NUMBER;
}

/* A lenient server might fold case, trim, or truncate at a NUL, and run a call with no receipt. */
static bool
resembles_tools_call(struct span method)
{
	char text[NAME_MAX_BYTES];
	struct bytes name = {text, span_unescape(method, text)};

	name = bytes_trim((struct bytes){text, strnlen(text, name.len)});
	return key_equals_ignore_case(method, BYTES("tools/call")) ||
	       (name.len == strlen("tools/call") && bytes_ends_with_nocase(name, "tools/call"));
}

static const struct rpc_error *
get_envelope_error(enum message_error kind)
{
	switch (kind) {
	case MESSAGE_NOT_JSON:
		RETURN_ERROR(RPC_PARSE_ERROR, "not_json",
		             "the message is not JSON in UTF-8, or its nesting depth exceeds 512");
	case MESSAGE_NOT_OBJECT:
		RETURN_ERROR(RPC_INVALID_REQUEST, "not_an_object",
		             "the message is not a JSON object");
	case MESSAGE_DUPLICATE_KEY:
		RETURN_ERROR(RPC_INVALID_REQUEST, "repeated_name",
		             "duplicate member name (compared case-insensitively)");
	case MESSAGE_WRONG_KEY_CASE:
		RETURN_ERROR(RPC_INVALID_REQUEST, "miscased_name",
		             "method, id, params and name must be in lower case");
	default:
		return nullptr;
	}
}

static const struct rpc_error *
validate_tool_call(const struct message *call)
{
	if (!is_valid_id(call->id))
		RETURN_ERROR(RPC_INVALID_REQUEST, "invalid_id",
		             "tools/call requires a string or number id");
	if (call->name.type != SPAN_STRING)
		RETURN_ERROR(RPC_INVALID_PARAMS, "invalid_tool_name",
		             "tools/call requires a string params.name");

	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	if (span_decode_string(call->name, &arena).len > NAME_MAX_BYTES)
		RETURN_ERROR(RPC_INVALID_PARAMS, "too_large", "params.name is longer than 1 KiB");
	return nullptr;
}

const struct rpc_error *
request_validation_check_message(const struct message *message)
{
	if (message->parse_error != MESSAGE_OK)
		return get_envelope_error(message->parse_error);
	if (message->id.raw.len > NAME_MAX_BYTES)
		RETURN_ERROR(RPC_INVALID_REQUEST, "too_large", "the id is longer than 1 KiB");
	if (!span_is_set(message->method))
		return nullptr;
	if (message->method.type != SPAN_STRING)
		RETURN_ERROR(RPC_INVALID_REQUEST, "invalid_method", "the method is not a string");
	if (message->method.raw.len > NAME_MAX_BYTES)
		RETURN_ERROR(RPC_INVALID_REQUEST, "too_large", "the method is longer than 1 KiB");
	if (span_equals_string(message->method, "tools/call"))
		return validate_tool_call(message);
	if (resembles_tools_call(message->method))
		RETURN_ERROR(RPC_INVALID_REQUEST, "invalid_method",
		             "the method must be exactly tools/call");
	/* A server could coerce [1] or true to 1, and its reply would match another request. */
	if (span_is_set(message->id) && !is_valid_id(message->id))
		RETURN_ERROR(RPC_INVALID_REQUEST, "invalid_id",
		             "an id must be a string or a number");
	return nullptr;
}

bool
request_validation_expects_reply(const struct message *message)
{
	return span_is_set(message->method) && is_valid_id(message->id);
}

struct bytes
request_validation_get_refusal_id(const struct message *message)
{
	/* A response has the server's id, which could collide with one of the client's ids. */
	bool is_response = !span_is_set(message->method) &&
	                   (message->result.type != SPAN_ABSENT || span_is_set(message->error));

	return is_valid_id(message->id) && message->id.raw.len <= NAME_MAX_BYTES && !is_response
	           ? message->id.raw
	           : NO_BYTES;
}
