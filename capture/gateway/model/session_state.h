/* The state of one user's MCP session with one server. */
#ifndef CAPTURE_GATEWAY_MODEL_SESSION_STATE_H
#define CAPTURE_GATEWAY_MODEL_SESSION_STATE_H

#include "capture/gateway/model/connection.h"

enum upstream_session_state {
	UPSTREAM_NEW,
	UPSTREAM_INITIALIZING,
	UPSTREAM_READY,
	UPSTREAM_FAILED,
};

struct upstream_session {
	struct connection *connection;
	int64_t user_id; /* NO_USER for discovery and probes */
	enum upstream_session_state state;
	struct api_error api_err;
	bool is_retryable; /* the session was lost, or its token has expired */
	bool is_draining;  /* accepts no new requests; closes when ref_count is 0 */
	bool has_stale_credential, is_lost, has_no_stream;
	size_t ref_count;
	int64_t last_used_us;
	char label[FAMILY_HEX_LEN + 1];

	enum revision revision; /* REVISION_UNKNOWN until negotiated */
	char *server_info;
	char *mcp_session_id;
	char *url; /* the target of a 308, or of a 307 that answered `initialize`; or nullptr */
	char *last_redirect_url; /* the most recent target of any redirect, kept for masking */
	struct child *child;

	TAILQ_HEAD(, upstream_waiter) waiters;
	TAILQ_HEAD(, upstream_request) requests;
	size_t one_way_count, unmatched_count;
	struct upstream_request *listener;
	/* An aborted call may still run on the server and send requests meant for its client. */
	uint64_t abandoned_client_id;
	int64_t abandoned_until_us;
	struct event *wake_event;
	LIST_ENTRY(upstream_session) link;
};

#endif
