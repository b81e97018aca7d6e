/* The envelope of a JSON-RPC message, read in one pass. */
#ifndef FORMATS_MCP_MESSAGE_H
#define FORMATS_MCP_MESSAGE_H

#include "formats/json/span.h"

/* In increasing order of severity. The most severe error that applies is reported. */
enum message_error {
	MESSAGE_OK,
	MESSAGE_WRONG_KEY_CASE, /* `method`, `id`, `params` or `params.name`, not in lower case */
	MESSAGE_DUPLICATE_KEY,  /* at the top level or in `params`, in any letter case */
	MESSAGE_NOT_OBJECT,
	MESSAGE_NOT_JSON,
};

/* Spans borrow the message text. A duplicate key yields its first value. JSON null is SPAN_NULL. */
struct message {
	enum message_error parse_error;
	struct span jsonrpc, id, method, params, result, error;
	struct span name, arguments, meta; /* members of `params` */
};

/* Parses `text` into *out. With MESSAGE_NOT_JSON, *out has the members that precede the error. */
void message_read(struct bytes text, struct message *out);
const char *message_describe_error(enum message_error error);
/* Returns true if `message` is an unambiguous `tools/call` of `tool` with the id `id_token`. */
bool message_is_tool_call(const struct message *message, struct bytes tool, struct bytes id_token);

/*
 * Returns true if `a` and `b` are equal strings, identical number tokens, or equal integers below
 * 2^53 in magnitude.
 */
bool message_ids_equal(struct span a, struct span b);
/* Applies message_ids_equal() to `id` and the JSON text `token`, such as a record's `rpc_id`. */
bool message_id_equals_token(struct span id, struct bytes token);

#endif
