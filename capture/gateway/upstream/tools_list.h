/* Paginated tools/list requests to an upstream server. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_TOOLS_LIST_H
#define CAPTURE_GATEWAY_UPSTREAM_TOOLS_LIST_H

#include "capture/gateway/model/tool_list.h"
#include "capture/gateway/upstream/upstream_session.h"

constexpr int TOOLS_LIST_PAGES_MAX = 20;
constexpr int TOOLS_LIST_TOOLS_MAX = 500;

enum tools_list_mode {
	TOOLS_LIST_ALL,
	TOOLS_LIST_FIRST_PAGE,
	TOOLS_LIST_ALL_AND_LISTEN, /* also opens the stream for server requests */
};

typedef void tools_list_fn(void *context, const struct tools_list_result *result);

/*
 * Lists the tools in the session of `user_id`. Calls `on_done` once from the event loop, unless
 * cancelled.
 */
struct tools_list_request *tools_list_start(struct connection *connection, int64_t user_id,
                                            enum tools_list_mode mode, tools_list_fn *on_done,
                                            void *context);
/* Cancels and frees `request`, which may be nullptr. */
void tools_list_cancel(struct tools_list_request *request);

#endif
