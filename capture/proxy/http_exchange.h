/* An exchange's request to an HTTP server: its state, headers, timer and redirects. */
#ifndef CAPTURE_PROXY_HTTP_EXCHANGE_H
#define CAPTURE_PROXY_HTTP_EXCHANGE_H

#include "capture/mcp_client/mcp_request.h"
#include "capture/proxy/session.h"

struct proxy_upstream {
	struct mcp_request *request;     /* references the exchange while in flight */
	struct buffer body;              /* retained while a retry is possible */
	char *masked_url;                /* the last redirect target, or nullptr */
	char *authorization;             /* the authorizer's value, as last sent */
	struct buffer unauthorized_body; /* the 401 body, during a token refresh */
	bool has_refreshed_token, has_renewed_session;

	struct map event_ids; /* valid for an HTTP client's Last-Event-ID, oldest first */
	struct event *timer;  /* references the exchange while set */
	void (*on_timer)(struct exchange *exchange);
	bool is_counted; /* included in the adapter's connection_count */
};

/* Returns exchange->upstream, which is allocated on first use. */
struct proxy_upstream *http_exchange_get_state(struct exchange *exchange);
void http_exchange_free_state(struct exchange *exchange);
/*
 * Sends the method and headers of `exchange`, and its body for a POST. `events` receive `exchange`,
 * which events->on_done must unref. `timeout_us` is 0 for no timeout.
 */
void http_exchange_send_request(struct exchange *exchange, int64_t timeout_us,
                                const struct mcp_request_events *events);
/* Returns true if `response` redirects `exchange` to an acceptable URL, which is then masked. */
bool http_exchange_accept_redirect(struct exchange *exchange, const struct http_response *response);
/* Cancels the HTTP request and the timer of `exchange`, which the caller must reference. */
void http_exchange_cancel_request(struct exchange *exchange);
/* Runs `callback` after `delay_us`. Replaces any previous timer of `exchange`. */
void http_exchange_set_timer(struct exchange *exchange, int64_t delay_us,
                             void (*callback)(struct exchange *));
/* Cancels the timer of `exchange`, which the caller must reference. */
void http_exchange_clear_timer(struct exchange *exchange);

#endif
