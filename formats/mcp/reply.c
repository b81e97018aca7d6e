#include "formats/mcp/reply.h"

#include "formats/json/duplicate_keys.h"
#include "formats/mcp/message.h"

/* The members of a `result`, or of a task state, that determine the reply class. */
struct result_fields {
	bool is_set, is_object, has_duplicate_key;
	struct span content, structured, is_error, type, task;
	struct span task_id, status, result, error;
};

struct reply_envelope {
	bool has_duplicate_key;
	struct span jsonrpc, id, method, params, error;
	struct result_fields result;
};

static inline struct span *
find_result_field(struct result_fields *result, struct span name)
{
	return span_equals_string(name, "content")             ? &result->content
	       : span_equals_string(name, "structuredContent") ? &result->structured
	       : span_equals_string(name, "isError")           ? &result->is_error
	       : span_equals_string(name, "resultType")        ? &result->type
	       : span_equals_string(name, "task")              ? &result->task
	       : span_equals_string(name, "taskId")            ? &result->task_id
	       : span_equals_string(name, "status")            ? &result->status
	       : span_equals_string(name, "result")            ? &result->result
	       : span_equals_string(name, "error")             ? &result->error
	                                                       : nullptr;
}

/* *out must be zeroed. */
static void
read_result(struct scanner *scanner, struct result_fields *out)
{
	struct span name, ignored;
	struct key_set keys;

	if (scanner_peek(scanner) != SPAN_OBJECT) {
		out->is_set = scanner_read_value(scanner, &ignored) && span_is_set(ignored);
		return;
	}
	out->is_set = out->is_object = true;
	key_set_init(&keys);
	scanner_enter(scanner);
	while (scanner_next_member(scanner, &name)) {
		struct span *field = find_result_field(out, name);

		key_set_add(&keys, name);
		scanner_read_value(scanner, field ? field : &ignored);
	}
	out->has_duplicate_key = key_set_finish(&keys, KEYS_CASE_SENSITIVE);
}

static struct result_fields
parse_result(struct span value)
{
	struct scanner scanner = scanner_create(value.raw);
	struct result_fields result = {};

	read_result(&scanner, &result);
	return result;
}

static bool
read_envelope(struct bytes text, struct reply_envelope *envelope)
{
	struct scanner scanner = scanner_create(text);
	struct span name, ignored;
	struct key_set keys;

	*envelope = (struct reply_envelope){};
	if (scanner_peek(&scanner) != SPAN_OBJECT)
		return false;
	key_set_init(&keys);
	scanner_enter(&scanner);
	while (scanner_next_member(&scanner, &name)) {
		key_set_add(&keys, name);
		if (span_equals_string(name, "result"))
			read_result(&scanner, &envelope->result);
		else
			scanner_read_value(&scanner,
			                   span_equals_string(name, "jsonrpc")  ? &envelope->jsonrpc
			                   : span_equals_string(name, "id")     ? &envelope->id
			                   : span_equals_string(name, "error")  ? &envelope->error
			                   : span_equals_string(name, "method") ? &envelope->method
			                   : span_equals_string(name, "params") ? &envelope->params
			                                                        : &ignored);
	}
	envelope->has_duplicate_key = key_set_finish(&keys, KEYS_CASE_SENSITIVE);
	return scanner_finish(&scanner);
}

/* Rules 5 to 11 of docs/format.md. */
static enum reply_class
classify_result(const struct result_fields *result)
{
	if (!result->is_object)
		return REPLY_MALFORMED;
	if (span_equals_string(result->type, "input_required"))
		return REPLY_INPUT_REQUIRED;
	if (span_equals_string(result->type, "task") ||
	    (result->task.type == SPAN_OBJECT && !span_is_set(result->content)))
		return REPLY_TASK;
	if (span_is_set(result->type) && !span_equals_string(result->type, "complete"))
		return REPLY_MALFORMED;
	if (span_is_set(result->is_error) && result->is_error.type != SPAN_FALSE)
		return result->is_error.type == SPAN_TRUE ? REPLY_TOOL_ERROR : REPLY_MALFORMED;
	if (span_is_set(result->content) ? result->content.type == SPAN_ARRAY
	                                 : span_is_set(result->structured))
		return REPLY_SUCCEEDED;
	return REPLY_MALFORMED;
}

/* Rule 2 of docs/format.md, and the part of rule 1 that applies to a task state. */
static enum reply_class
classify_task_state(const struct result_fields *state, struct bytes task)
{
	struct result_fields task_result = parse_result(state->result);

	if (state->has_duplicate_key || task_result.has_duplicate_key ||
	    !span_equals(state->task_id, task))
		return REPLY_MALFORMED;
	if (span_equals_string(state->status, "completed") && task_result.is_set)
		return classify_result(&task_result);
	if (span_equals_string(state->status, "failed") && span_is_set(state->error))
		return REPLY_PROTOCOL_ERROR;
	return REPLY_TASK;
}

void
reply_read(struct bytes text, struct bytes task, struct reply *out)
{
	struct reply_envelope envelope;

	*out = (struct reply){.class_if_id_matches = REPLY_MALFORMED};
	if (!read_envelope(text, &envelope) || !span_equals_string(envelope.jsonrpc, "2.0") ||
	    (span_is_set(envelope.error) && envelope.result.is_set) || envelope.has_duplicate_key ||
	    envelope.result.has_duplicate_key)
		return;
	if (task.ptr) {
		bool is_notification = span_is_set(envelope.method) && !span_is_set(envelope.id);
		struct result_fields state =
		    is_notification && !span_is_set(envelope.result.task_id)
		        ? parse_result(envelope.params)
		        : envelope.result;

		if (span_is_set(state.task_id)) {
			out->class_if_id_matches = classify_task_state(&state, task);
			return;
		}
	}
	if (span_is_set(envelope.method))
		return;
	out->id = envelope.id;
	out->requires_id_match = span_is_set(envelope.id) || !span_is_set(envelope.error);
	out->class_if_id_matches =
	    span_is_set(envelope.error) ? REPLY_PROTOCOL_ERROR : classify_result(&envelope.result);
}

enum reply_class
reply_get_class(const struct reply *reply, struct bytes id_token)
{
	if (reply->requires_id_match && !message_id_equals_token(reply->id, id_token))
		return REPLY_MALFORMED;
	return reply->class_if_id_matches;
}

enum reply_class
reply_classify(struct bytes text, struct bytes task, struct bytes id_token)
{
	struct reply reply;

	reply_read(text, task, &reply);
	return reply_get_class(&reply, id_token);
}

static const struct {
	const char *name;
	enum operation_status operation;
} classes[REPLY_CLASS_COUNT] = {
    [REPLY_MALFORMED] = {"malformed_reply", OPERATION_FAILED},
    [REPLY_PROTOCOL_ERROR] = {"protocol_error", OPERATION_FAILED},
    [REPLY_INPUT_REQUIRED] = {"input_required", OPERATION_INPUT_REQUIRED},
    [REPLY_TASK] = {"task", OPERATION_UNKNOWN},
    [REPLY_TOOL_ERROR] = {"tool_error", OPERATION_FAILED},
    [REPLY_SUCCEEDED] = {"succeeded", OPERATION_SUCCEEDED},
};

const char *
reply_class_to_string(enum reply_class reply_class)
{
	return classes[reply_class].name;
}

enum operation_status
reply_class_to_operation(enum reply_class reply_class)
{
	return classes[reply_class].operation;
}
