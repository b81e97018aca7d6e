/* Classifies a reply to `tools/call`. The recorder and the verifier share this classification. */
#ifndef FORMATS_MCP_REPLY_H
#define FORMATS_MCP_REPLY_H

#include "formats/evidence/record.h"

enum reply_class {
	REPLY_MALFORMED,
	REPLY_PROTOCOL_ERROR,
	REPLY_INPUT_REQUIRED,
	REPLY_TASK,
	REPLY_TOOL_ERROR,
	REPLY_SUCCEEDED,
	REPLY_CLASS_COUNT
};

/* A reply classified except for the id check, so that it can be parsed without its call. */
struct reply {
	enum reply_class class_if_id_matches;
	bool requires_id_match;
	struct span id; /* borrows the reply text */
};

/* Parses the reply `text` into *out. `task` is the outcome's task id, or NO_BYTES. */
void reply_read(struct bytes text, struct bytes task, struct reply *out);
/*
 * Returns the class of `reply`. `id_token` is the call's `rpc_id`, or the outcome's `reply_id` if
 * the outcome has `task`.
 */
enum reply_class reply_get_class(const struct reply *reply, struct bytes id_token);
/* Calls reply_read() and then reply_get_class(). */
enum reply_class reply_classify(struct bytes text, struct bytes task, struct bytes id_token);

/*
 * Returns the name of `reply_class`. It is also the outcome's `reason`, except for REPLY_SUCCEEDED
 * and REPLY_TASK.
 */
const char *reply_class_to_string(enum reply_class reply_class);
/* Returns the `operation` that an outcome of `reply_class` records. */
enum operation_status reply_class_to_operation(enum reply_class reply_class);

#endif
