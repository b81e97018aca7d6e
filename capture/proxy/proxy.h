/* The recording proxy: a client transport, a server transport and the relay between them. */
#ifndef CAPTURE_PROXY_PROXY_H
#define CAPTURE_PROXY_PROXY_H

#include "capture/recorder/recorder.h"
#include "capture/transport/http_server.h"
#include "capture/transport/url.h"

typedef void proxy_refresh_done_fn(void *done_context, bool refreshed);

/* Supplies an expiring credential for the server. Its owner adds each value to the masker. */
struct proxy_authorizer {
	/* Returns the borrowed Authorization value for a new request, or nullptr for none. */
	const char *(*get_header)(void *context);
	/*
	 * Called after HTTP 401 for `rejected_header`, which may be nullptr. Returns false if no
	 * refresh is possible. Otherwise `done` must run exactly once, later, on the event loop;
	 * shutdown waits for it. After a successful refresh, the request is retried once, as a new
	 * call.
	 */
	bool (*refresh_token)(void *context, const char *rejected_header,
	                      proxy_refresh_done_fn *done, void *done_context);
	void *context;
};

/* All pointers are borrowed. */
struct proxy_options {
	const char *server_name, *actor;
	int64_t timeout_us; /* per call; 0 for none */

	/* The server: `command` if it is set, and otherwise `url`. */
	char *const *command;
	struct url url;
	const char *ca_file;
	struct evkeyvalq *credentials;             /* headers added to each request */
	const struct proxy_authorizer *authorizer; /* may be nullptr */

	/* The client: HTTP if `listen` is set, and otherwise stdin and stdout. */
	const char *listen;
	struct http_allowlist allowlist;
	const char *client_token; /* may be nullptr */
	uint64_t max_sessions;
	int64_t idle_timeout_us;
};

/* Blocks the stop signals until proxy_run() can handle them by writing a `close` entry. */
void proxy_block_signals(void);
/* Relays until the end of input, the server's exit or a signal. Returns the exit status. */
int proxy_run(struct event_base *base, const struct proxy_options *options,
              struct recorder *recorder);

#endif
