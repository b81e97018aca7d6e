#include "formats/mcp/message.h"

#include "formats/json/duplicate_keys.h"
#include "formats/json/number.h"

static void
set_worst_error(struct message *message, enum message_error error)
{
	if (error > message->parse_error)
		message->parse_error = error;
}

/*
 * Returns true if `name` equals `expected`. A match that differs only in case is an error, because
 * case-insensitive parsers would use the member and other parsers would ignore it.
 */
static inline bool
match_key(struct message *message, struct span name, struct bytes expected)
{
	if (span_equals(name, expected))
		return true;
	if (key_equals_ignore_case(name, expected))
		set_worst_error(message, MESSAGE_WRONG_KEY_CASE);
	return false;
}

static inline void
set_if_absent(struct span *field, struct span value)
{
	if (field->type == SPAN_ABSENT)
		*field = value;
}

static bool
read_params(struct scanner *scanner, struct message *out)
{
	const char *start = scanner->cursor;
	struct span name, value;
	struct key_set keys;

	key_set_init(&keys);
	scanner_enter(scanner);
	while (scanner_next_member(scanner, &name) && scanner_read_value(scanner, &value)) {
		key_set_add(&keys, name);
		if (span_equals_string(name, "arguments"))
			set_if_absent(&out->arguments, value);
		else if (span_equals_string(name, "_meta"))
			set_if_absent(&out->meta, value);
		else if (match_key(out, name, BYTES("name")))
			set_if_absent(&out->name, value);
	}
	if (key_set_finish(&keys, KEYS_IGNORE_CASE))
		set_worst_error(out, MESSAGE_DUPLICATE_KEY);
	if (scanner->error == SCAN_OK)
		out->params =
		    (struct span){bytes_from_range(start, scanner->cursor), SPAN_OBJECT, false};
	return scanner->error == SCAN_OK;
}

static struct span *
find_field(struct message *out, struct span name)
{
	if (span_equals_string(name, "jsonrpc"))
		return &out->jsonrpc;
	if (span_equals_string(name, "result"))
		return &out->result;
	if (span_equals_string(name, "error"))
		return &out->error;
	if (match_key(out, name, BYTES("id")))
		return &out->id;
	if (match_key(out, name, BYTES("method")))
		return &out->method;
	return match_key(out, name, BYTES("params")) ? &out->params : nullptr;
}

static void
read_members(struct scanner *scanner, struct message *out)
{
	struct span name, value;
	struct key_set keys;

	key_set_init(&keys);
	scanner_enter(scanner);
	while (scanner_next_member(scanner, &name)) {
		struct span *field = find_field(out, name);

		key_set_add(&keys, name);
		if (field == &out->params && field->type == SPAN_ABSENT &&
		    scanner_peek(scanner) == SPAN_OBJECT)
			read_params(scanner, out);
		else if (scanner_read_value(scanner, &value) && field)
			set_if_absent(field, value);
	}
	if (key_set_finish(&keys, KEYS_IGNORE_CASE))
		set_worst_error(out, MESSAGE_DUPLICATE_KEY);
}

void
message_read(struct bytes text, struct message *out)
{
	struct scanner scanner = scanner_create(text);
	struct span ignored;

	*out = (struct message){};
	if (scanner_peek(&scanner) == SPAN_OBJECT)
		read_members(&scanner, out);
	else if (scanner_read_value(&scanner, &ignored))
		set_worst_error(out, MESSAGE_NOT_OBJECT);
	if (!scanner_finish(&scanner))
		set_worst_error(out, MESSAGE_NOT_JSON);
}

const char *
message_describe_error(enum message_error error)
{
	static const char *const messages[] = {
	    [MESSAGE_OK] = "no error",
	    [MESSAGE_WRONG_KEY_CASE] = "the keys method, id, params and name must be lower case",
	    [MESSAGE_DUPLICATE_KEY] = "duplicate key (keys are compared case-insensitively)",
	    [MESSAGE_NOT_OBJECT] = "the message is not a JSON object",
	    [MESSAGE_NOT_JSON] =
	        "the message is not JSON in UTF-8, or its nesting depth exceeds 512",
	};

	return messages[error];
}

bool
message_is_tool_call(const struct message *message, struct bytes tool, struct bytes id_token)
{
	return message->parse_error == MESSAGE_OK &&
	       span_equals_string(message->method, "tools/call") &&
	       span_equals(message->name, tool) && message_id_equals_token(message->id, id_token);
}

static bool
is_id(struct span value)
{
	return value.type == SPAN_STRING || value.type == SPAN_NUMBER;
}

bool
message_ids_equal(struct span a, struct span b)
{
	int64_t left, right;

	if (a.type != b.type || !is_id(a))
		return false;
	if (bytes_equal(a.raw, b.raw))
		return true;
	if (a.type == SPAN_STRING)
		return span_compare(a, b) == 0;
	return number_to_integer(a.raw, &left) && number_to_integer(b.raw, &right) && left == right;
}

bool
message_id_equals_token(struct span id, struct bytes token)
{
	struct span parsed;

	return is_id(id) && (bytes_equal(id.raw, token) || (span_parse(token, &parsed, nullptr) &&
	                                                    message_ids_equal(id, parsed)));
}
