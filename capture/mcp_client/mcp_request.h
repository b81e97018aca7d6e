/*
 * One message to a Streamable HTTP server and its response, which may take several HTTP requests:
 * redirects, and GET requests that resume an SSE stream. Only the caller starts an HTTP request, so
 * a message is never repeated here.
 */
#ifndef CAPTURE_MCP_CLIENT_MCP_REQUEST_H
#define CAPTURE_MCP_CLIENT_MCP_REQUEST_H

#include "capture/transport/event_stream.h"
#include "capture/transport/http_client.h"
#include "capture/transport/url.h"
#include "formats/base/timestamp.h"

/* Timeout for the DELETE request that ends a session. */
constexpr int64_t MCP_DELETE_TIMEOUT_US = SECOND_US;

/* Callbacks run from the event loop, and may cancel or free the request. */
struct mcp_request_events {
	/* Called for each response head, once `is_streaming` is set. May be nullptr. */
	void (*on_head)(void *context, const struct http_response *response);
	/* Called for each SSE event or comment. If nullptr, no response is streamed. */
	void (*on_event)(void *context, const struct stream_event *event);
	/*
	 * Called when an HTTP request ends, unless it is cancelled. An oversized event ends it with
	 * HTTP_RESULT_TOO_LARGE.
	 */
	void (*on_done)(void *context, const struct http_response *response);
};

/* The owner may read the members, and may set `redirect_url` to an allocated string. */
struct mcp_request {
	struct http_request *http; /* nullptr unless an HTTP request is in flight */
	const char *method;        /* of the last HTTP request */
	char *redirect_url;        /* overrides the session's URL; may be nullptr */
	unsigned redirect_count;
	char *last_event_id; /* nullptr if the stream has no id to resume from */
	bool is_streaming;   /* the last response is an SSE stream */
	bool has_streamed;   /* any response was an SSE stream */

	const struct mcp_request_events *events;
	void *context;
	struct event_reader reader;
	int64_t retry_delay_us; /* from the `retry` field; 0 if there was none */
	unsigned resume_count;  /* attempts since the last new event id */
	bool has_new_event_id, is_unsent, is_in_callback, is_freed;
};

struct mcp_request *mcp_request_new(void);
/* Cancels and frees `request`, which may be nullptr. */
void mcp_request_free(struct mcp_request *request);

/*
 * Sets Accept for `method` in `headers`; Mcp-Session-Id and MCP-Protocol-Version unless
 * `session_id` or `protocol_version` is nullptr; and Last-Event-ID for a GET that resumes
 * `request`.
 */
void mcp_request_set_headers(const struct mcp_request *request, struct evkeyvalq *headers,
                             const char *method, const char *session_id,
                             const char *protocol_version);
/*
 * Starts an HTTP request to request->redirect_url, or else to options->url, the session's URL. None
 * may be in flight. Borrows options->method and `events`. The caller sets Content-Type.
 */
void mcp_request_send(struct mcp_request *request, struct http_client *client,
                      const struct http_request_options *options,
                      const struct mcp_request_events *events, void *context);
/* Closes the HTTP request in flight, if any. No callback follows. */
void mcp_request_cancel(struct mcp_request *request);
/* Returns true if the server may have received any byte of the last message of `request`. */
bool mcp_request_was_sent(const struct mcp_request *request);

/*
 * Returns true, and sets request->redirect_url, if `response` is a 307 or 308 to a URL with the
 * origin of `endpoint` and no other user name. *session_url, which is allocated or nullptr for
 * `endpoint`, is also replaced if `is_initialize` or if every redirect so far was a 308.
 */
[[nodiscard]] bool mcp_request_accept_redirect(struct mcp_request *request,
                                               const struct http_response *response,
                                               const struct url *endpoint, bool is_initialize,
                                               char **session_url);
/*
 * Returns the delay in microseconds before a GET may resume the stream that ended with `response`,
 * or 0 if it cannot be resumed. A stream that `is_standalone` (opened by GET, not awaiting a reply)
 * needs no event id. Clears request->redirect_url if the result is not 0.
 */
[[nodiscard]] int64_t mcp_request_prepare_resume(struct mcp_request *request,
                                                 const struct http_response *response,
                                                 bool is_standalone);

#endif
