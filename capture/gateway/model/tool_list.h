/* The tools that an upstream server listed. */
#ifndef CAPTURE_GATEWAY_MODEL_TOOL_LIST_H
#define CAPTURE_GATEWAY_MODEL_TOOL_LIST_H

#include "capture/gateway/model/session_state.h"
#include "formats/json/span.h"

struct upstream_tool {
	struct bytes name; /* absent if the descriptor has no name */
	struct span descriptor;
};

/* The result of tools_list_start(). Valid only during the callback. */
struct tools_list_result {
	const struct api_error *api_err; /* nullptr on success */
	struct upstream_session *session;
	const json_t *secrets;
	struct upstream_tool *items;
	size_t count, capacity;
};

#endif
