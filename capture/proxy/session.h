/*
 * The relay's state, and the interfaces of the client and server transports.
 *
 * A session is one MCP session. An exchange is one line or HTTP request from a client, with all the
 * output for it. Sessions and exchanges are reference-counted.
 */
#ifndef CAPTURE_PROXY_SESSION_H
#define CAPTURE_PROXY_SESSION_H

#include "capture/proxy/proxy.h"
#include "formats/base/map.h"
#include "formats/mcp/message.h"

constexpr size_t SESSION_LABEL_LEN = 12;

struct exchange;
struct session;

enum output_type {
	OUTPUT_REPLY,            /* a reply, or a batch of replies */
	OUTPUT_SERVER_INITIATED, /* a server's request or notification */
	OUTPUT_RAW_EVENT,        /* unmodified bytes of the server's SSE stream */
	OUTPUT_STREAM_START,     /* no text: the server opened an SSE stream */
	OUTPUT_END,              /* no text: the exchange has no more output */
};

struct proxy;

struct client_transport_ops {
	bool is_stdio;
	bool (*start)(struct proxy *proxy, struct error *err);
	/* Sends `text` to the client, and may take its memory. `exchange` is nullptr if unknown. */
	void (*deliver)(struct session *session, struct exchange *exchange,
	                enum output_type output_type, struct buffer *text);
	/* Called when an exchange of `session` is freed or the server's congestion changes. */
	void (*update_flow_control)(struct session *session);
	/* Stops accepting requests. */
	void (*stop)(struct proxy *proxy);
	bool (*is_writing)(const struct proxy *proxy);
	void (*free)(struct proxy *proxy);
};

struct server_transport_ops {
	bool is_stdio;
	bool (*open)(struct session *session, struct error *err);
	/* Sends `text` to the server, and may take its memory. */
	void (*send)(struct exchange *exchange, struct buffer *text);
	/* Called once no request of `exchange` is pending. `aborted`: the last had no reply. */
	void (*on_completed)(struct exchange *exchange, bool aborted);
	void (*on_client_disconnect)(struct exchange *exchange);
	/* Frees exchange->upstream. Called only if it is set. */
	void (*free_exchange)(struct exchange *exchange);
	/*
	 * Pauses or resumes the server's output after the congestion of `session` or `exchange`
	 * changes. `exchange` may be nullptr.
	 */
	void (*update_backpressure)(struct session *session, struct exchange *exchange);
	bool (*is_congested)(const struct session *session);
	/* Called when the client of `session` will send no more messages. */
	void (*finish)(struct session *session);
	/*
	 * Called after the log is closed. Asynchronous work increments proxy->shutdown_wait_count.
	 */
	void (*stop)(struct session *session, int signal_number);
};

struct proxy {
	struct event_base *base;
	const struct proxy_options *options;
	struct recorder *recorder;
	const struct client_transport_ops *client_ops;
	const struct server_transport_ops *server_ops;
	struct bytes endpoint;

	TAILQ_HEAD(, session) sessions;
	struct map sessions_by_id;       /* struct session * by Mcp-Session-Id, in LRU order */
	struct session *default_session; /* referenced; for stdio, or requests with no id */
	uint64_t sequence_number;
	size_t shutdown_wait_count; /* server processes and final HTTP requests */

	struct stdio_streams *stdio;
	struct http_server *listener;
	struct http_client *http_client;
	struct map forwarded_replies; /* digests of replies that a server may replay */

	const char *stop_reason;
	const char *close_reason; /* the cause of a delayed stop, such as the end of input */
	int stop_signal, exit_status;
};

struct session {
	struct proxy *proxy;
	size_t ref_count;
	char label[SESSION_LABEL_LEN + 1]; /* empty when clients share the session */
	char *id;                          /* the Mcp-Session-Id, which is a secret */
	char *protocol_version, *client_info, *server_info;
	struct map requests, tasks, tools;
	TAILQ_HEAD(, exchange) exchanges;
	size_t active_exchange_count;  /* excludes long-lived exchanges */
	size_t congested_stream_count; /* client streams with a backlog */
	bool is_registered, is_shared, has_ended;
	TAILQ_ENTRY(session) link;

	struct child *child;
	struct stdio_http_adapter *adapter;
	char *redirect_url; /* applies to all requests; may be nullptr */

	size_t attached_client_count; /* HTTP clients with an open response */
	int64_t idle_since_us;
	struct event *idle_timer;
	struct buffer unrouted_events; /* buffered for the next SSE stream */
};

struct exchange {
	struct session *session;
	size_t ref_count;
	uint64_t id_scope; /* request ids must be unique within one scope */
	TAILQ_HEAD(, proxy_request) pending_requests;
	size_t request_count; /* requests forwarded */
	bool is_batch, is_stateless, is_initialize;
	bool is_long_lived; /* may stay open for the entire session */
	bool is_internal;   /* created by the proxy; its replies are not forwarded */
	bool is_sent, is_completed, is_congested;
	bool is_aborted; /* a request ended as not sent, so none may be sent */
	TAILQ_ENTRY(exchange) link;

	const char *method;       /* the HTTP method */
	struct evkeyvalq headers; /* the HTTP request headers */
	unsigned http_status;     /* for an HTTP client; 0 until known */
	struct client_response *response;
	struct proxy_upstream *upstream;
};

/* Breaks the event loop. The first `reason` is written to the `close` entry. */
void proxy_stop(struct proxy *proxy, const char *reason, int exit_status);

/* Returns a session with one reference, which the caller owns. */
struct session *session_new(struct proxy *proxy, bool is_shared);
void session_unref(struct session *session);
/*
 * Copies `id`, which may be nullptr, and masks it from now on. With HTTP clients, also registers
 * `session` for session_find(); the registration owns a reference.
 */
void session_set_id(struct session *session, const char *id);
/* Returns the borrowed session with `id`, now the most recently used, or nullptr. */
struct session *session_find(struct proxy *proxy, const char *id);
/* Removes `session` from lookup, which may free it. Requests in flight continue. */
void session_unregister(struct session *session);

/* Returns an exchange with one reference, which the caller owns. */
struct exchange *exchange_new(struct session *session);
struct exchange *exchange_ref(struct exchange *exchange);
void exchange_unref(struct exchange *exchange);
void exchange_set_long_lived(struct exchange *exchange);
/*
 * Replaces exchange->headers with a copy of `headers`. Credentials in them are masked until
 * `exchange` is freed.
 */
void exchange_set_headers(struct exchange *exchange, const struct evkeyvalq *headers);

#endif
