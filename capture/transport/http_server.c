#include "capture/transport/http_server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>

#include "capture/transport/http_connection.h"
#include "capture/transport/url.h"
#include "formats/base/memory.h"
#include "formats/base/timestamp.h"
#include "formats/evidence/limits.h"
#include "formats/json/jansson_util.h"
#include "formats/os/clock.h"

/* Timeout for receiving a complete request, which a slow sender could otherwise extend forever. */
constexpr int64_t RECEIVE_TIMEOUT_US = 300 * SECOND_US;
/* Input read while a response is pending, only to detect a disconnect. */
constexpr size_t READ_AHEAD_BYTES = 16 * KIB;
constexpr size_t WRITE_MAX_BYTES = MIB;
constexpr int64_t ACCEPT_RETRY_US = SECOND_US / 10;

struct http_server {
	struct event_base *base;
	struct evhttp *http;
	struct evconnlistener *listener; /* owned by `http` */
	struct http_server_options options;
	char *host, *origin;
	LIST_HEAD(, http_connection) connections;
	struct http_connection **connections_by_fd;
	size_t connection_count, fd_count, incomplete_bytes;
	bool is_stopped, is_closing;
};

static void
update_accepting(struct http_server *server)
{
	if (server->is_closing)
		return;
	if (server->is_stopped || server->connection_count >= HTTP_CONNECTIONS_MAX)
		evconnlistener_disable(server->listener);
	else
		evconnlistener_enable(server->listener);
}

static void
reset_received_bytes(struct http_connection *connection)
{
	connection->server->incomplete_bytes -= connection->received_bytes;
	connection->received_bytes = 0;
}

static void
free_connection(struct http_connection *connection)
{
	struct http_server *server = connection->server;

	reset_received_bytes(connection);
	evbuffer_remove_cb_entry(bufferevent_get_input(connection->stream),
	                         connection->input_callback);
	bufferevent_decref(connection->stream);
	event_free(connection->setup_event);
	LIST_REMOVE(connection, link);
	free(connection);
	server->connection_count--;
	update_accepting(server);
}

static void
on_closed(struct evhttp_connection *, void *context)
{
	struct http_connection *connection = context;
	struct http_server_request *request = connection->current_request;
	bool is_closing = connection->server->is_closing;

	free_connection(connection);
	if (!request)
		return;
	request->connection = nullptr;
	/* evhttp frees a request that is still attached, unless its ownership is taken. */
	if (evhttp_request_get_connection(request->evhttp))
		evhttp_request_own(request->evhttp);
	if (!is_closing && request->events && request->events->on_disconnect)
		request->events->on_disconnect(request->context);
}

static void
abort_connection(struct http_connection *connection)
{
	shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
	reset_received_bytes(connection);
}

/*
 * Selects the oldest upload, so that a client with stalled uploads is disconnected, not a new one.
 */
static struct http_connection *
find_oldest_large_upload(const struct http_server *server)
{
	struct http_connection *connection, *oldest = nullptr;

	LIST_FOREACH (connection, &server->connections, link)
		if (connection->received_bytes > HTTP_HEAD_MAX_BYTES &&
		    (!oldest || connection->receive_start_us < oldest->receive_start_us))
			oldest = connection;
	return oldest;
}

static void
on_input(struct evbuffer *, const struct evbuffer_cb_info *change, void *context)
{
	struct http_connection *connection = context;
	struct http_server *server = connection->server;

	if (change->n_added == 0)
		return;
	int64_t now = timestamp_get_monotonic();
	if (connection->received_bytes == 0 || connection->current_request)
		connection->receive_start_us = now;
	connection->received_bytes += change->n_added;
	server->incomplete_bytes += change->n_added;
	if (now - connection->receive_start_us > RECEIVE_TIMEOUT_US)
		abort_connection(connection);
	if (server->incomplete_bytes <= HTTP_INCOMPLETE_MAX_BYTES)
		return;
	struct http_connection *oldest = find_oldest_large_upload(server);
	if (oldest)
		abort_connection(oldest);
}

/*
 * evhttp 2.1 has no connection callback, so its connection is read from the bufferevent's context.
 */
static void
on_connection_setup(evutil_socket_t, short, void *context)
{
	struct http_connection *connection = context;
	struct http_server *server = connection->server;
	evutil_socket_t fd = bufferevent_getfd(connection->stream);
	void *owner = nullptr;
	int enabled = 1;

	bufferevent_getcb(connection->stream, nullptr, nullptr, nullptr, &owner);
	if (!owner || fd < 0) {
		free_connection(connection);
		return;
	}
	evhttp_connection_set_closecb(owner, on_closed, connection);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof(enabled));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &enabled, sizeof(enabled));
	if ((size_t)fd >= server->fd_count) {
		server->fd_count = 2 * (size_t)fd + 1;
		server->connections_by_fd =
		    memory_realloc(server->connections_by_fd, server->fd_count, sizeof(void *));
	}
	server->connections_by_fd[fd] = connection;
}

/* The list is in order of the latest accept or complete request, newest first. */
static void
evict_oldest_connection(struct http_server *server)
{
	struct http_connection *oldest = LIST_FIRST(&server->connections);

	while (LIST_NEXT(oldest, link))
		oldest = LIST_NEXT(oldest, link);
	abort_connection(oldest);
}

static struct bufferevent *
on_accept(struct event_base *base, void *context)
{
	struct http_server *server = context;
	struct http_connection *connection = memory_calloc(sizeof(*connection));

	connection->server = server;
	connection->stream = bufferevent_socket_new(base, -1, 0);
	if (!connection->stream)
		memory_exit_exhausted();
	connection->input_callback =
	    evbuffer_add_cb(bufferevent_get_input(connection->stream), on_input, connection);
	if (!connection->input_callback)
		memory_exit_exhausted();
	bufferevent_incref(connection->stream);
	bufferevent_set_max_single_write(connection->stream, WRITE_MAX_BYTES);
	connection->setup_event = loop_create_event(base, -1, 0, on_connection_setup, connection);
	loop_schedule_now(connection->setup_event);
	LIST_INSERT_HEAD(&server->connections, connection, link);
	server->connection_count++;
	if (server->options.evicts_connections && server->connection_count >= HTTP_CONNECTIONS_MAX)
		evict_oldest_connection(server);
	update_accepting(server);
	return connection->stream;
}

static void
on_accept_retry(evutil_socket_t, short, void *listener)
{
	evconnlistener_enable(listener);
}

static void
reject_request(struct http_server *server, struct http_server_request *request, int status,
               const char *code, const char *message)
{
	[[gnu::cleanup(buffer_free)]] struct buffer body = {};

	http_add_response_header(request, "Connection", "close");
	if (server->options.reject_request) {
		server->options.reject_request(request, status, code, message);
		return;
	}
	jansson_append(&body,
	               json_pack("{s:{s:s, s:s}}", "error", "code", code, "message", message),
	               JSON_COMPACT);
	http_send_response(request, status, "application/json", buffer_get_bytes(&body));
}

static bool
host_is_allowed(const struct http_server *server, const char *host)
{
	const char *const listen_hosts[] = {server->host, nullptr};

	return http_host_is_allowed(host, &server->options.allowlist) ||
	       http_host_is_allowed(host, &(struct http_allowlist){.hosts = listen_hosts});
}

/* evhttp stops reading while a response is pending, and would abort if its read callback ran. */
static void
watch_for_disconnect(struct bufferevent *stream)
{
	bufferevent_data_cb on_write;
	bufferevent_event_cb on_event;
	void *owner;

	bufferevent_getcb(stream, nullptr, &on_write, &on_event, &owner);
	bufferevent_setcb(stream, nullptr, on_write, on_event, owner);
	bufferevent_setwatermark(stream, EV_READ, 0, READ_AHEAD_BYTES);
	http_set_timeouts(stream, false);
	bufferevent_enable(stream, EV_READ);
}

static void
on_request(struct evhttp_request *evhttp, void *context)
{
	struct http_server *server = context;
	struct evhttp_connection *owner = evhttp_request_get_connection(evhttp);
	struct bufferevent *stream = evhttp_connection_get_bufferevent(owner);
	struct http_server_request *request = memory_calloc(sizeof(*request));

	request->evhttp = evhttp;
	request->connection = server->connections_by_fd[bufferevent_getfd(stream)];
	request->connection->current_request = request;
	LIST_REMOVE(request->connection, link);
	LIST_INSERT_HEAD(&server->connections, request->connection, link);
	reset_received_bytes(request->connection);
	watch_for_disconnect(stream);

	const char *framing_error =
	    http_find_framing_error(http_get_headers(request), server->options.singleton_headers);
	const char *host = http_get_header(request, "Host");
	if (framing_error)
		reject_request(server, request, 400, "bad_framing", framing_error);
	else if (!host_is_allowed(server, host))
		reject_request(server, request, 403, "host_not_allowed",
		               "the Host header is not allowed");
	else if (!http_origin_is_allowed(http_get_header(request, "Origin"), host,
	                                 &server->options.allowlist))
		reject_request(server, request, 403, "origin_not_allowed",
		               "the Origin header is not allowed");
	else
		server->options.handle_request(server->options.context, request);
}

static bool
split_listen_address(const char *listen, struct bytes *host, struct bytes *port, struct error *err)
{
	uint64_t ignored;

	*host = BYTES("127.0.0.1");
	*port = bytes_from_string(listen + (listen[0] == ':'));
	return bytes_parse_uint(*port, UINT16_MAX, &ignored) ||
	       (http_split_authority(bytes_from_string(listen), host, port) && port->ptr) ||
	       FAIL(err, "cannot listen on '%s': expected HOST:PORT, such as 127.0.0.1:8080",
	            listen);
}

bool
http_parse_listen_address(const char *listen, bool *is_loopback, struct error *err)
{
	struct bytes host, port;

	if (!split_listen_address(listen, &host, &port, err))
		return false;
	*is_loopback = url_host_is_loopback(host);
	return true;
}

/* After EMFILE the listener stays readable, and would busy-loop unless it is disabled briefly. */
static void
on_accept_error(struct evconnlistener *listener, void *)
{
	struct timeval delay = {.tv_usec = ACCEPT_RETRY_US};

	evconnlistener_disable(listener);
	event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_accept_retry,
	                listener, &delay);
}

static bool
bind_listener(struct http_server *server, struct bytes host, struct bytes port, struct error *err)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV},
	                *addresses;
	bool is_bracketed = host.ptr[0] == '[' && host.len > 2;
	/* "localhost" always means loopback, regardless of the resolver. */
	AUTO_FREE char *name = memory_copy_string(
	    is_bracketed ? (struct bytes){host.ptr + 1, host.len - 2}
	    : url_host_is_loopback(host) && !url_host_is_address(host) ? BYTES("127.0.0.1")
	                                                               : host);
	int code = getaddrinfo(name, port.ptr, &hints, &addresses);

	if (code != 0)
		return FAIL(err, "cannot listen on %s: %s", server->options.listen,
		            gai_strerror(code));
	server->listener = evconnlistener_new_bind(
	    server->base, nullptr, nullptr,
	    LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, SOMAXCONN,
	    addresses->ai_addr, (int)addresses->ai_addrlen);
	if (!server->listener)
		error_set(err, "cannot listen on %s: %s", server->options.listen, strerror(errno));
	freeaddrinfo(addresses);
	return server->listener != nullptr;
}

static unsigned
get_bound_port(struct evconnlistener *listener)
{
	/* The port has the same offset in sockaddr_in and sockaddr_in6. */
	struct sockaddr_in6 address = {};
	socklen_t len = sizeof(address);

	getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &len);
	return ntohs(address.sin6_port);
}

/* The default of 1,024 is below what HTTP_CONNECTIONS_MAX connections and a new log need. */
static void
raise_descriptor_limit(void)
{
	constexpr rlim_t required = 8 * (rlim_t)HTTP_CONNECTIONS_MAX;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < required) {
		limit.rlim_cur = limit.rlim_max < required ? limit.rlim_max : required;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

struct http_server *
http_server_start(struct event_base *base, const struct http_server_options *options,
                  struct error *err)
{
	struct http_server *server = memory_calloc(sizeof(*server));
	struct bytes host, port;

	server->base = base;
	server->options = *options;
	if (!split_listen_address(options->listen, &host, &port, err) ||
	    !bind_listener(server, host, port, err)) {
		free(server);
		return nullptr;
	}
	raise_descriptor_limit();
	server->host = memory_copy_string(host);
	server->origin =
	    memory_printf("http://%s:%u", server->host, get_bound_port(server->listener));
	server->http = evhttp_new(base);
	if (!server->http || !evhttp_bind_listener(server->http, server->listener))
		memory_exit_exhausted();
	evconnlistener_set_error_cb(server->listener, on_accept_error);
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_PUT |
	                                             EVHTTP_REQ_PATCH | EVHTTP_REQ_DELETE |
	                                             EVHTTP_REQ_OPTIONS);
	evhttp_set_max_headers_size(server->http, HTTP_HEAD_MAX_BYTES);
	evhttp_set_max_body_size(
	    server->http,
	    (ev_ssize_t)(options->max_body_bytes ? options->max_body_bytes : MESSAGE_MAX_BYTES));
	evhttp_set_default_content_type(server->http, nullptr);
	evhttp_set_timeout(server->http, IO_TIMEOUT_S);
	evhttp_set_bevcb(server->http, on_accept, server);
	evhttp_set_gencb(server->http, on_request, server);
	return server;
}

const char *
http_server_get_origin(const struct http_server *server)
{
	return server->origin;
}

void
http_server_print_address(const struct http_server *server)
{
	fprintf(stderr, "listening on %s\n", server->origin);
}

void
http_server_stop_listening(struct http_server *server)
{
	server->is_stopped = true;
	update_accepting(server);
}

bool
http_server_is_writing(const struct http_server *server)
{
	const struct http_connection *connection;

	LIST_FOREACH (connection, &server->connections, link)
		if (evbuffer_get_length(bufferevent_get_output(connection->stream)) > 0)
			return true;
	return false;
}

void
http_server_free(struct http_server *server)
{
	if (!server)
		return;
	server->is_closing = true;
	evhttp_free(server->http);
	for (struct http_connection *connection = LIST_FIRST(&server->connections), *next;
	     connection; connection = next) {
		next = LIST_NEXT(connection, link);
		free_connection(connection);
	}
	free(server->connections_by_fd);
	free(server->origin);
	free(server->host);
	free(server);
}
