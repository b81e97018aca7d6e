/* The options and runtime state that all parts of a gateway share. */
#ifndef CAPTURE_GATEWAY_MODEL_GATEWAY_CONTEXT_H
#define CAPTURE_GATEWAY_MODEL_GATEWAY_CONTEXT_H

#include <sys/queue.h>

#include "capture/gateway/model/address_filter.h"
#include "capture/recorder/recorder.h"
#include "capture/state/connection_store.h"
#include "capture/transport/http_client.h"
#include "formats/base/map.h"

struct connection;

/*
 * Completion callback. Exactly one of `result` and `api_err` is set, and is borrowed for the call.
 * It may run before the initiating function returns.
 */
typedef void completion_fn(void *context, json_t *result, const struct api_error *api_err);

/* Borrowed for the lifetime of the gateway. */
struct gateway_options {
	const char *state_directory, *config_path, *ca_file; /* each may be nullptr */
	struct network_list allowed_networks;
	int64_t timeout_us, probe_interval_us;
	uint64_t calls_per_minute, writes_per_day;
	json_t *roots; /* the `roots/list` result; may be nullptr */
};

struct gateway {
	struct gateway_options *options;
	struct event_base *base;
	struct recorder *recorder;
	struct masker *masker; /* for responses; has no secrets between uses */
	struct state state;
	int lock_fd;
	struct receipt_index *receipt_index;
	struct thread_pool *resolvers, *validators;
	struct http_client *http;
	struct http_client *http_allowlisted; /* connects only to --allow-network ranges */
	struct map connections;               /* struct connection, by id; none is ever removed */
	struct map quotas;
	LIST_HEAD(, invocation) invocations;
	LIST_HEAD(, oauth_task) oauth_tasks;
	size_t session_count;
	uint64_t last_request_id;      /* shared by upstream and client requests */
	int64_t last_event_id;         /* the last `changes` row passed to the recorder */
	int64_t last_connection_rowid; /* the last `connections` row loaded */
	size_t unwritten_batches;
	bool needs_wal_truncation, is_stopping;
	struct event *tick_timer;
	int64_t next_token_cleanup_us;
	/* Called after new permission events, from any process, were passed to the recorder. */
	void (*on_events_logged)(struct gateway *gateway);
	/* Called after this process changed a permission in memory. */
	void (*on_permissions_changed)(struct gateway *gateway);
	/* Called when the set of callable tools changes for any user. May be nullptr. */
	void (*on_tools_changed)(void *context, const struct connection *changed);
	void *context;
};

#endif
