/* The client's requests in flight: matching replies by id, timeouts and cancellation. */
#ifndef CAPTURE_PROXY_REQUESTS_H
#define CAPTURE_PROXY_REQUESTS_H

#include "capture/proxy/session.h"

/* Limit per session. Includes abandoned requests, which remain if the server never replies. */
constexpr size_t REQUESTS_MAX = 4 * PENDING_CALLS_MAX;

enum request_type {
	REQUEST_TYPE_OTHER,
	REQUEST_TYPE_CALL,
	REQUEST_TYPE_INITIALIZE,
	REQUEST_TYPE_DISCOVER,
	REQUEST_TYPE_LIST_TOOLS,
	REQUEST_TYPE_TASK_POLL,
	REQUEST_TYPE_TASK_RESULT,
};

/* A request in flight. The strings are owned JSON tokens. */
struct proxy_request {
	/* nullptr once abandoned; the request then only reserves its id until the late reply. */
	struct exchange *exchange;
	enum request_type type;
	char *id;             /* as sent to the server */
	char *client_id;      /* as the client sent it, if different */
	char *progress_token; /* the client's, if routing needs it */
	char *task_id;
	struct call *call;
	struct event *timer;
	bool is_cancelled;
	TAILQ_ENTRY(proxy_request) link;
};

/* Returns true if a JSON parser could confuse `id` with the id of a request in flight. */
bool request_id_is_in_use(struct exchange *exchange, struct span id);
/* Adds the request `message` to `exchange`. Takes ownership of `call`, which may be nullptr. */
struct proxy_request *request_open(struct exchange *exchange, const struct message *message,
                                   struct call *call);
/*
 * Returns the request that a reply with `id` answers, or nullptr. `source` is the exchange on which
 * the reply arrived, or nullptr for a stdio server.
 */
struct proxy_request *request_find(struct session *session, struct exchange *source,
                                   struct span id);
struct bytes request_get_client_id(const struct proxy_request *request);
/*
 * Finishes request->call, if set, with `result`, and frees `request`. The caller references the
 * exchange and then calls exchange_try_complete().
 */
void request_close(struct session *session, struct proxy_request *request,
                   const struct call_result *result);
/* Ends `request` without a reply. The client gets an error with `detail`, unless it cancelled. */
void request_abort(struct proxy_request *request, enum no_reply_reason reason, const char *detail);
/* Returns the only pending request with the client's `id`; nullptr if there is none or several. */
struct proxy_request *request_find_by_client_id(struct session *session, struct span id);
/* Aborts `request` after a grace period, in which a reply already in transit can arrive. */
void request_cancel(struct proxy_request *request);

/* Aborts the pending requests of `exchange`. If it had none, an HTTP client gets status 502. */
void exchange_abort(struct exchange *exchange, enum no_reply_reason reason, const char *detail);
/*
 * Notifies the server transport if no request of `exchange` is pending. Call it after queueing the
 * last output.
 */
void exchange_try_complete(struct exchange *exchange, bool aborted);

#endif
