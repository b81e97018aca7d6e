#include "capture/transport/http_server_request.h"

#include "capture/transport/http_connection.h"
#include "formats/base/memory.h"

const char *
http_get_method(const struct http_server_request *request)
{
	switch (evhttp_request_get_command(request->evhttp)) {
	case EVHTTP_REQ_POST:
		return "POST";
	case EVHTTP_REQ_PUT:
		return "PUT";
	case EVHTTP_REQ_PATCH:
		return "PATCH";
	case EVHTTP_REQ_DELETE:
		return "DELETE";
	case EVHTTP_REQ_OPTIONS:
		return "OPTIONS";
	default:
		return "GET";
	}
}

const char *
http_get_path(const struct http_server_request *request)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request->evhttp));

	return path && *path ? path : "/";
}

const char *
http_get_query(const struct http_server_request *request)
{
	return evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request->evhttp));
}

const struct evkeyvalq *
http_get_headers(const struct http_server_request *request)
{
	return evhttp_request_get_input_headers(request->evhttp);
}

const char *
http_get_header(const struct http_server_request *request, const char *name)
{
	return evhttp_find_header(http_get_headers(request), name);
}

struct bytes
http_get_body(const struct http_server_request *request)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(request->evhttp);
	size_t len = evbuffer_get_length(body);
	const char *start = len ? (const char *)evbuffer_pullup(body, -1) : "";

	if (!start)
		memory_exit_exhausted();
	return (struct bytes){start, len};
}

void
http_discard_body(struct http_server_request *request)
{
	evbuffer_drain(evhttp_request_get_input_buffer(request->evhttp), SIZE_MAX);
}

struct bytes
http_get_bearer_token(const struct http_server_request *request)
{
	const char *value = http_get_header(request, "Authorization");

	if (!value || strncasecmp(value, "Bearer ", strlen("Bearer ")) != 0)
		return NO_BYTES;
	return bytes_trim(bytes_from_string(value + strlen("Bearer ")));
}

void
http_set_callbacks(struct http_server_request *request,
                   const struct http_server_request_events *events, void *context)
{
	request->events = events;
	request->context = context;
}

void
http_add_response_header(struct http_server_request *request, const char *name, const char *value)
{
	http_headers_add(evhttp_request_get_output_headers(request->evhttp), name,
	                 bytes_from_string(value));
}

/*
 * Frees `request`. Returns its evhttp request to respond to, or nullptr if the client disconnected.
 */
static struct evhttp_request *
release_request(struct http_server_request *request)
{
	struct evhttp_request *evhttp = request->evhttp;
	struct http_connection *connection = request->connection;

	free(request);
	if (!connection) {
		evhttp_request_free(evhttp);
		return nullptr;
	}
	connection->current_request = nullptr;
	bufferevent_setwatermark(connection->stream, EV_READ, 0, 0);
	return evhttp;
}

/* The read timeout for the next request starts only after the response is written. */
static void
on_response_written(struct evhttp_request *evhttp, void *)
{
	http_set_timeouts(evhttp_connection_get_bufferevent(evhttp_request_get_connection(evhttp)),
	                  true);
}

/* Writes `stream` in this event loop iteration, without first polling for writability. */
static void
schedule_write(struct bufferevent *stream)
{
	event_base_active_by_fd(bufferevent_get_base(stream), bufferevent_getfd(stream), EV_WRITE);
}

void
http_send_response(struct http_server_request *request, int status, const char *content_type,
                   struct bytes body)
{
	if (content_type)
		http_add_response_header(request, "Content-Type", content_type);
	const struct http_connection *connection = request->connection;
	struct evhttp_request *evhttp = release_request(request);
	if (!evhttp)
		return;
	if (body.len > 0 && status != 204 && status != 304 &&
	    evbuffer_add(evhttp_request_get_output_buffer(evhttp), body.ptr, body.len) != 0)
		memory_exit_exhausted();
	evhttp_request_set_on_complete_cb(evhttp, on_response_written, nullptr);
	evhttp_send_reply(evhttp, status, nullptr, nullptr);
	schedule_write(connection->stream);
}

static void
free_body(const void *, size_t, void *body)
{
	free(body);
}

void
http_send_response_buffer(struct http_server_request *request, int status, const char *content_type,
                          struct buffer *body)
{
	if (evbuffer_add_reference(evhttp_request_get_output_buffer(request->evhttp), body->ptr,
	                           body->len, free_body, body->ptr) != 0)
		memory_exit_exhausted();
	*body = (struct buffer){};
	http_send_response(request, status, content_type, NO_BYTES);
}

void
http_stream_start(struct http_server_request *request, int status, const char *content_type)
{
	const char *connection_header = http_get_header(request, "Connection");

	/* Only HTTP/1.0 needs "keep-alive". To honour it, evhttp would send Content-Length: 0. */
	if (connection_header &&
	    strncasecmp(connection_header, "keep-alive", strlen("keep-alive")) == 0)
		evhttp_remove_header(evhttp_request_get_input_headers(request->evhttp),
		                     "Connection");
	http_add_response_header(request, "Content-Type", content_type);
	if (request->connection)
		evhttp_send_reply_start(request->evhttp, status, nullptr);
}

static void
on_stream_drain(struct evhttp_connection *, void *context)
{
	struct http_server_request *request = ((struct http_connection *)context)->current_request;

	if (request && request->events && request->events->on_drain)
		request->events->on_drain(request->context);
}

void
http_stream_write(struct http_server_request *request, struct bytes data)
{
	if (!request->connection || data.len == 0)
		return;
	struct evbuffer *chunk = evhttp_request_get_output_buffer(request->evhttp);
	if (evbuffer_add(chunk, data.ptr, data.len) != 0)
		memory_exit_exhausted();
	evhttp_send_reply_chunk_with_cb(request->evhttp, chunk, on_stream_drain,
	                                request->connection);
}

size_t
http_stream_get_backlog(const struct http_server_request *request)
{
	const struct http_connection *connection = request->connection;

	return connection ? evbuffer_get_length(bufferevent_get_output(connection->stream)) : 0;
}

void
http_stream_end(struct http_server_request *request)
{
	struct evhttp_request *evhttp = release_request(request);

	if (!evhttp)
		return;
	evhttp_request_set_on_complete_cb(evhttp, on_response_written, nullptr);
	evhttp_send_reply_end(evhttp);
}

void
http_abort_request(struct http_server_request *request)
{
	struct evhttp_request *evhttp = release_request(request);

	if (evhttp)
		evhttp_connection_free(evhttp_request_get_connection(evhttp));
}
