/* The state that the gateway's REST API, MCP endpoint and console share. */
#ifndef CAPTURE_GATEWAY_WEB_SERVER_STATE_H
#define CAPTURE_GATEWAY_WEB_SERVER_STATE_H

#include <stdatomic.h>

#include "capture/gateway/service/gateway.h"
#include "capture/transport/http_server.h"
#include "capture/transport/url.h"

/* Size limit of any request body, and therefore of a tool call's arguments. */
static constexpr size_t REQUEST_MAX_BYTES = 16 * MIB;

/* The server borrows these options, which must outlive it. */
struct gateway_server_options {
	const char *listen;
	struct url public_url;         /* may be empty */
	const char *prompts_directory; /* may be nullptr */
};

/* The queues of background jobs. Each has its own thread, so none blocks another. */
enum job_queue {
	JOB_QUEUE_SEARCH, /* receipts and tokens */
	JOB_QUEUE_EXPORT,
	JOB_QUEUE_VERIFY,
	JOB_QUEUE_PROMPTS,
	JOB_QUEUE_CATALOGUE,
	JOB_QUEUE_SYNC,
	JOB_QUEUE_NONE, /* runs inline, for a job that is known to be short */
};

struct gateway_server {
	struct gateway *gateway;
	const struct gateway_server_options *options;
	struct http_server *listener;
	const char *hosts[2], *origins[2];
	size_t request_count;
	struct thread_pool *password_pool, *job_queues[JOB_QUEUE_NONE];
	struct state job_state; /* used only by JOB_QUEUE_SEARCH */
	LIST_HEAD(, list_stream) list_streams;
	struct map sign_in_attempts;
	struct map mcp_sessions;
	LIST_HEAD(, mcp_call) mcp_calls;
	struct catalogue *catalogue, *job_catalogue;
	atomic_bool is_syncing; /* clearing it cancels the catalogue sync */
};

#endif
