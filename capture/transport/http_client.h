/*
 * HTTP/1.1 requests on the event loop, with persistent connections, TLS verification and content
 * decoding. No redirect is followed, and only a GET is ever retried.
 *
 * Callbacks run from the event loop, never from within these functions, and may start or cancel any
 * request, including their own.
 */
#ifndef CAPTURE_TRANSPORT_HTTP_CLIENT_H
#define CAPTURE_TRANSPORT_HTTP_CLIENT_H

#include <sys/socket.h>

#include "capture/transport/http_headers.h"
#include "capture/transport/loop.h"

struct http_client_options {
	const char *ca_file; /* replaces the system's CA certificates; may be nullptr */
	/* Called before each connection; returns false to deny `address`. May be nullptr. */
	bool (*may_connect)(void *context, const struct sockaddr *address);
	void *context;
	/*
	 * Use the proxy environment variables (https_proxy and others) for non-loopback https URLs.
	 * Ignored if `may_connect` is set, since a proxy would hide the destination address.
	 */
	bool use_proxy_variables;
};

enum http_result {
	HTTP_RESULT_COMPLETE,
	HTTP_RESULT_NOT_SENT,    /* no byte of the request was sent */
	HTTP_RESULT_NOT_ALLOWED, /* not sent, because `may_connect` denied the address */
	HTTP_RESULT_LOST,        /* the server may have received the request */
	HTTP_RESULT_TIMEOUT,     /* after sending; otherwise HTTP_RESULT_NOT_SENT */
	HTTP_RESULT_TOO_LARGE,
};

/* Valid only during the callback. */
struct http_response {
	unsigned status; /* 0 if no response head was received */
	const struct evkeyvalq *headers;
	struct bytes body;       /* the bytes that were not streamed */
	enum http_result result; /* set for `on_done` */
	const char *detail;      /* the cause of a failure; never has the path or query */
};

struct http_request_events {
	/* Returns true to stream the body through `on_data`. May be nullptr. */
	bool (*on_head)(void *context, const struct http_response *response);
	void (*on_data)(void *context, struct bytes on_data);
	/* Called once, unless the request is cancelled. The request is freed afterwards. */
	void (*on_done)(void *context, const struct http_response *response);
};

/* http_request_start() copies every member. */
struct http_request_options {
	const char *method, *url;
	const struct evkeyvalq *headers; /* may be nullptr; hop-by-hop ones are omitted */
	struct bytes body;               /* may be absent */
	size_t max_body_bytes;           /* unless streamed; 0 for MESSAGE_MAX_BYTES */
	int64_t timeout_us;              /* for the entire request; 0 for none */
};

struct http_client;
struct http_request;

struct http_client *http_client_new(struct event_base *base,
                                    const struct http_client_options *options, struct error *err);
/* Cancels all requests and frees `client`. Must not be called from a callback. */
void http_client_free(struct http_client *client);

/* Borrows `events`. Never fails: errors are reported to events->on_done. */
struct http_request *http_request_start(struct http_client *client,
                                        const struct http_request_options *options,
                                        const struct http_request_events *events, void *context);
/* Returns true if any byte of `request` may have been sent. */
bool http_request_was_sent(const struct http_request *request);
/* Pauses or resumes the streamed response body of `request`, which applies TCP backpressure. */
void http_request_set_paused(struct http_request *request, bool paused);
/* Closes the connection of `request` and frees it. No callback follows. Accepts nullptr. */
void http_request_cancel(struct http_request *request);

#endif
