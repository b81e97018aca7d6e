/* State shared by http_server.c and http_server_request.c. Private to this directory. */
#ifndef CAPTURE_TRANSPORT_HTTP_CONNECTION_H
#define CAPTURE_TRANSPORT_HTTP_CONNECTION_H

#include <event2/buffer.h>
#include <event2/bufferevent.h>

#include "capture/transport/http_server.h"

/* Timeout for a client that sends nothing, in or between requests, or that reads no output. */
constexpr int IO_TIMEOUT_S = 120;

struct http_connection {
	struct http_server *server;
	struct bufferevent *stream;
	struct evbuffer_cb_entry *input_callback;
	struct event *setup_event;
	struct http_server_request *current_request;
	size_t received_bytes;
	int64_t receive_start_us; /* arrival time of the first of `received_bytes` */
	LIST_ENTRY(http_connection) link;
};

struct http_server_request {
	struct evhttp_request *evhttp;
	struct http_connection *connection; /* nullptr after the client disconnects */
	const struct http_server_request_events *events;
	void *context;
};

/* Sets the write timeout of `stream`, and its read timeout if `has_read_timeout`. */
void http_set_timeouts(struct bufferevent *stream, bool has_read_timeout);

#endif
