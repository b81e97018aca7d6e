/*
 * An HTTP/1.1 listener. The handler receives only complete requests that pass the checks of
 * http_checks.h. A disallowed Host or Origin gets status 403, and ambiguous framing gets 400.
 */
#ifndef CAPTURE_TRANSPORT_HTTP_SERVER_H
#define CAPTURE_TRANSPORT_HTTP_SERVER_H

#include "capture/transport/http_checks.h"
#include "capture/transport/http_server_request.h"
#include "capture/transport/loop.h"
#include "formats/base/buffer.h"

constexpr size_t HTTP_HEAD_MAX_BYTES = 64 * KIB;
constexpr size_t HTTP_CONNECTIONS_MAX = 1024;
/* Limit on the total size of incomplete requests. Above it, the oldest large one is aborted. */
constexpr size_t HTTP_INCOMPLETE_MAX_BYTES = 256 * MIB;

struct http_server;

struct http_server_options {
	const char *listen; /* HOST:PORT, or PORT on loopback; port 0 selects a free port */
	struct http_allowlist allowlist; /* borrowed; the listening host is also allowed */
	size_t max_body_bytes;           /* larger bodies get 413; 0 for MESSAGE_MAX_BYTES */
	/* Application headers that must not repeat: a borrowed nullptr-terminated array, or
	 * nullptr. */
	const char *const *singleton_headers;
	/*
	 * At HTTP_CONNECTIONS_MAX, close the connection that has waited longest since its last
	 * complete request, so that idle connections cannot block new ones. Unsuitable for
	 * long-lived responses.
	 */
	bool evicts_connections;
	void (*handle_request)(void *context, struct http_server_request *request);
	/*
	 * Responds to a request that failed a check. If nullptr, the response body is
	 * {"error":{"code":...,"message":...}}.
	 */
	void (*reject_request)(struct http_server_request *request, int status, const char *code,
	                       const char *message);
	void *context;
};

/* Validates the syntax of `listen`, and sets *is_loopback if its host is a loopback address. */
[[nodiscard]] bool http_parse_listen_address(const char *listen, bool *is_loopback,
                                             struct error *err);
/* Binds options->listen. No request is handled until the event loop runs. */
struct http_server *http_server_start(struct event_base *base,
                                      const struct http_server_options *options, struct error *err);
/* Returns "http://HOST:PORT", with the port that was bound. */
const char *http_server_get_origin(const struct http_server *server);
/* Prints the line "listening on http://HOST:PORT" to standard error. */
void http_server_print_address(const struct http_server *server);
/* Accepts no more connections. */
void http_server_stop_listening(struct http_server *server);
/* Returns true if any response has unwritten bytes. */
bool http_server_is_writing(const struct http_server *server);
/* Closes every connection without callbacks. The caller must still end pending requests. */
void http_server_free(struct http_server *server);

#endif
