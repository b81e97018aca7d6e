/* Reads a request that an HTTP server received, and sends its response. */
#ifndef CAPTURE_TRANSPORT_HTTP_SERVER_REQUEST_H
#define CAPTURE_TRANSPORT_HTTP_SERVER_REQUEST_H

#include "capture/transport/http_headers.h"
#include "formats/base/buffer.h"

/* One request. Valid until the handler ends it, possibly later, even if its client disconnects. */
struct http_server_request;

/* The results of the http_get_*() functions are borrowed until `request` ends. */
const char *http_get_method(const struct http_server_request *request);
/* Returns the path, not percent-decoded. */
const char *http_get_path(const struct http_server_request *request);
/* Returns the query, not percent-decoded, or nullptr if there is none. */
const char *http_get_query(const struct http_server_request *request);
const struct evkeyvalq *http_get_headers(const struct http_server_request *request);
/* Returns the value of the header `name`, or nullptr if it is missing. */
const char *http_get_header(const struct http_server_request *request, const char *name);
struct bytes http_get_body(const struct http_server_request *request);
/* Returns the text after "Bearer " in the Authorization header; absent if there is none. */
struct bytes http_get_bearer_token(const struct http_server_request *request);
/* Frees the body of `request` early. http_get_body() then returns an empty value. */
void http_discard_body(struct http_server_request *request);

/* Each callback may be nullptr, runs from the event loop, and may end the request. */
struct http_server_request_events {
	void (*on_disconnect)(void *context); /* responding is then a no-op */
	void (*on_drain)(void *context);      /* the response stream has no backlog */
};

/* Borrows `events`, which are called until `request` ends. */
void http_set_callbacks(struct http_server_request *request,
                        const struct http_server_request_events *events, void *context);

/*
 * Call before the response starts. An invalid header is dropped, which prevents header injection.
 */
void http_add_response_header(struct http_server_request *request, const char *name,
                              const char *value);
/* Sends a response with a copy of `body` and ends `request`. `content_type` may be nullptr. */
void http_send_response(struct http_server_request *request, int status, const char *content_type,
                        struct bytes body);
/* Sends a response and ends `request`. Takes ownership of `body` instead of copying it. */
void http_send_response_buffer(struct http_server_request *request, int status,
                               const char *content_type, struct buffer *body);
/* Sends the response head immediately. The stream has no idle timeout. */
void http_stream_start(struct http_server_request *request, int status, const char *content_type);
/* Copies `data` to an unbounded buffer: check http_stream_get_backlog() and wait for `on_drain`. */
void http_stream_write(struct http_server_request *request, struct bytes data);
size_t http_stream_get_backlog(const struct http_server_request *request);
/* Ends the response stream and `request`. */
void http_stream_end(struct http_server_request *request);
/* Ends `request` by closing its connection. Unwritten output is discarded. */
void http_abort_request(struct http_server_request *request);

#endif
