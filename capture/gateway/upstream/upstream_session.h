/* One user's MCP session with one server: the handshake and, for stdio, the child process. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_SESSION_H
#define CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_SESSION_H

#include "capture/gateway/model/session_state.h"
#include "formats/json/span.h"

struct upstream_waiter {
	void (*on_ready)(struct upstream_waiter *waiter); /* also called on failure */
	TAILQ_ENTRY(upstream_waiter) link;
	bool is_waiting;
};

/*
 * Returns a new reference to the session of `user_id`, which is created if necessary. Nothing is
 * sent before upstream_session_add_waiter().
 */
struct upstream_session *upstream_session_acquire(struct connection *connection, int64_t user_id);
/*
 * Opens `session` if necessary, and calls waiter->on_ready from the event loop once it is ready or
 * has failed.
 */
void upstream_session_add_waiter(struct upstream_session *session, struct upstream_waiter *waiter);
void upstream_session_remove_waiter(struct upstream_session *session,
                                    struct upstream_waiter *waiter);

void upstream_session_set_server_info(struct upstream_session *session, struct span info);

/*
 * Appends to `out` a request up to and including the opening brace of `params`. Returns the request
 * id.
 */
uint64_t upstream_begin_request(struct upstream_session *session, const char *method,
                                struct buffer *out);
/* Appends `_meta` and the closing braces to `out`. `progress_token` is 0 for none. */
void upstream_end_request(struct upstream_session *session, uint64_t progress_token,
                          struct buffer *out);

/* Drains the sessions that may have used the previous credential of `user_id`. */
void upstream_sessions_invalidate(struct connection *connection, int64_t user_id);
/*
 * Drains all sessions of `connection` and fails their requests; tool calls only if `include_calls`.
 */
void upstream_sessions_stop(struct connection *connection, bool include_calls);
void upstream_sessions_close_idle(struct connection *connection);
/* Frees all sessions of `connection` without callbacks. For shutdown only. */
void upstream_sessions_free(struct connection *connection);

#endif
