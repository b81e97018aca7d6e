/* One JSON-RPC message to an upstream server and its response. A tool call is never resent here. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_REQUEST_H
#define CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_REQUEST_H

#include "capture/gateway/model/session_state.h"
#include "capture/mcp_client/mcp_request.h"
#include "formats/mcp/message.h"

/* The result of an upstream request. Valid only during the callback. */
struct upstream_response {
	struct call_result result;
	uint64_t id;
	const char *detail;      /* the cause, if there is no reply */
	bool is_address_blocked; /* by the address filter */
	/* The server did not process the request: redirect, expired session or expired token. */
	bool may_resend;
	/* The target of a 307 or 308 that answered a tool call; otherwise absent. */
	struct bytes redirect_url;
};

/*
 * Callbacks, invoked from the event loop. `on_request` and `on_progress` are for tool calls only,
 * and must not cancel the request.
 */
struct upstream_request_events {
	void (*on_done)(void *context, const struct upstream_response *response);
	void (*on_request)(void *context, struct bytes text);
	void (*on_progress)(void *context, struct bytes text);
};

struct upstream_request_options {
	uint64_t id;        /* 0 for a message that has no reply */
	uint64_t client_id; /* nonzero only for a tool call */
	struct bytes message, descriptor;
	struct bytes redirect_url; /* if present, replaces the session's URL for this message */
	int64_t timeout_us;
	const struct upstream_request_events *events;
	void *context;
};

struct upstream_request {
	struct upstream_session *session;
	uint64_t id, client_id;
	const struct upstream_request_events *events; /* nullptr if the result is ignored */
	void *context;
	struct event *timer;
	const char *start_error;      /* set if the message could not be sent */
	struct buffer queued_message; /* a tool call queued behind the child's stdin backlog */
	bool is_one_way, is_finished;
	TAILQ_ENTRY(upstream_request) link;

	const struct upstream_http_events *http_events;
	struct mcp_request *mcp_request; /* nullptr for a stdio server */
	struct buffer body;              /* kept for a redirect; empty for a tool call */
	bool sent_session_id;
	json_t *credential; /* the credential that was sent, or nullptr */
	struct event *resume_timer;
};

/* Sends options->message. The result is valid until `on_done` or upstream_request_cancel(). */
struct upstream_request *upstream_request_start(struct upstream_session *session,
                                                const struct upstream_request_options *options);
/* Appends a `message` entry for `text`, with `secrets` masked. `from` is "client" or "server". */
void upstream_record_message(struct upstream_session *session, const json_t *secrets,
                             const char *from, struct span method, struct bytes text);
/*
 * Responds to the server request `id` with `value` as `member`, "result" or "error". Records the
 * response unless `secrets` is nullptr.
 */
void upstream_send_response(struct upstream_session *session, const json_t *secrets,
                            struct bytes id, const char *member, struct bytes value);
/*
 * Responds to the server request `id` with an error whose message is `reason`. Records the response
 * unless `secrets` is nullptr.
 */
void upstream_send_error(struct upstream_session *session, const json_t *secrets, struct bytes id,
                         const char *reason);
/* Returns true if any byte of `request` may have been sent. */
bool upstream_request_was_sent(const struct upstream_request *request);
/*
 * Completes `request` immediately through `on_done`, and cancels a tool call that may have been
 * sent.
 */
void upstream_request_abort(struct upstream_request *request, enum no_reply_reason reason,
                            const char *detail);
/* Discards `request`, which may be nullptr, without invoking a callback. */
void upstream_request_cancel(struct upstream_request *request);

/*
 * Dispatches the server message `text`. `parent_request` is the request whose stream delivered it,
 * or nullptr.
 */
void upstream_handle_message(struct upstream_session *session,
                             struct upstream_request *parent_request, struct bytes text);
void upstream_handle_oversized(struct upstream_session *session, struct bytes head,
                               struct bytes tail);
void upstream_requests_fail(struct upstream_session *session, bool include_calls,
                            enum no_reply_reason reason, const char *detail);
/* Child callback: sends the queued tool calls of `session` once its stdin has drained. */
void upstream_requests_send_queued(void *session);
void upstream_requests_free(struct upstream_session *session);

/*
 * Opens the long-lived SSE stream for server-initiated requests, unless it is open or unsupported.
 */
void upstream_open_listener(struct upstream_session *session);
/*
 * Sends HTTP DELETE for session->mcp_session_id. Returns false, and sends nothing, if there is no
 * id, the server lost the session, or the session is no longer authorized.
 */
bool upstream_delete_session(struct upstream_session *session);
/* Removes the line breaks from `message` if `session` uses the stdio transport. */
void upstream_normalize_message(const struct upstream_session *session, struct buffer *message);

void upstream_session_ref(struct upstream_session *session);
void upstream_session_unref(struct upstream_session *session);
/* Stops reusing `session`, and closes it when its last reference is released. */
void upstream_session_drain(struct upstream_session *session);

#endif
