/* The Streamable HTTP client transport for upstream requests. */
#ifndef CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_HTTP_H
#define CAPTURE_GATEWAY_UPSTREAM_UPSTREAM_HTTP_H

#include "capture/gateway/upstream/upstream_request.h"

/* What the transport reports about a request. Invoked from the event loop. */
struct upstream_http_events {
	void (*on_message)(struct upstream_session *session, struct upstream_request *request,
	                   struct bytes text);
	void (*on_done)(struct upstream_request *request, struct upstream_response *response);
	/* The response stream cannot be resumed, and the server may still be running the request.
	 */
	void (*on_interrupted)(struct upstream_request *request, enum no_reply_reason reason,
	                       const char *detail);
	void (*on_session_expired)(struct upstream_session *session);
};

/* Returns false if `session` may send no further HTTP request. */
bool upstream_http_is_authorized(const struct upstream_session *session);
/* POSTs `message`. `descriptor`, which may be absent, determines the Mcp-Param headers. */
void upstream_http_post(struct upstream_request *request, struct bytes message,
                        struct bytes descriptor);
/* Sends GET for an SSE stream, resuming after the last event id of `request`. */
void upstream_http_open_stream(struct upstream_request *request);
/* Sends DELETE for the session of `request`. */
void upstream_http_delete(struct upstream_request *request);

#endif
