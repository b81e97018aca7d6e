#include "capture/gateway/service/gateway.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "capture/gateway/model/log_ownership.h"
#include "capture/gateway/model/quota.h"
#include "capture/gateway/model/receipt_index.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/service/config_servers.h"
#include "capture/gateway/service/discovery.h"
#include "capture/gateway/service/invoke.h"
#include "capture/gateway/service/registry.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "capture/store/store.h"
#include "capture/transport/loop.h"
#include "capture/transport/thread_pool.h"
#include "formats/os/clock.h"

static constexpr int64_t TICK_INTERVAL_US = SECOND_US;
static constexpr int64_t TOKEN_CLEANUP_INTERVAL_US = 3600 * SECOND_US;
/* An unresponsive DNS server blocks a thread for many seconds. */
static constexpr int RESOLVER_THREADS = 8;
static constexpr int RESOLVER_QUEUE_MAX = 64;
static constexpr int VALIDATOR_THREADS = 2;
static constexpr int VALIDATOR_QUEUE_MAX = 256;

static void
on_events_logged(struct gateway *gateway)
{
	connections_load_new(gateway);
	invocations_recheck_permissions(gateway);
}

static void
on_tick(evutil_socket_t, short, void *context)
{
	struct gateway *gateway = context;
	int64_t now = timestamp_get_monotonic();

	gateway_log_permission_events(gateway);
	receipt_index_commit(gateway->receipt_index);
	if (gateway->needs_wal_truncation)
		gateway_truncate_wal(gateway);
	for (struct connection *connection = map_get_first(&gateway->connections); connection;
	     connection = map_get_next(connection)) {
		upstream_sessions_close_idle(connection);
		if (now >= connection->next_probe_us)
			health_probe(connection);
	}
	if (now >= gateway->next_token_cleanup_us) {
		tokens_delete_expired(&gateway->state);
		gateway->next_token_cleanup_us = now + TOKEN_CLEANUP_INTERVAL_US;
	}
	loop_schedule_after(gateway->tick_timer, TICK_INTERVAL_US);
}

/* Permissions are cached in memory, so a second gateway would miss the first one's revocations. */
static bool
acquire_state_lock(struct gateway *gateway, struct error *err)
{
	const char *directory = gateway->state.directory;

	gateway->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return (gateway->lock_fd >= 0 && flock(gateway->lock_fd, LOCK_EX | LOCK_NB) == 0) ||
	       FAIL(err, "%s: %s", directory,
	            errno == EWOULDBLOCK ? "another gateway is using this state" : strerror(errno));
}

static struct http_client *
create_filtered_client(struct gateway *gateway, bool (*filter)(void *, const struct sockaddr *),
                       struct error *err)
{
	struct http_client_options options = {.ca_file = gateway->options->ca_file,
	                                      .may_connect = filter,
	                                      .context = &gateway->options->allowed_networks};

	return http_client_new(gateway->base, &options, err);
}

static bool
init_gateway(struct gateway *gateway, struct error *err)
{
	if (!state_open(&gateway->state, gateway->options->state_directory, err))
		return false;
	if (!acquire_state_lock(gateway, err))
		return false;
	gateway->http = create_filtered_client(gateway, address_is_allowed, err);
	if (!gateway->http)
		return false;
	gateway->http_allowlisted = create_filtered_client(gateway, address_is_allowlisted, err);
	if (!gateway->http_allowlisted)
		return false;
	gateway->resolvers =
	    thread_pool_new(gateway->base, RESOLVER_THREADS, RESOLVER_QUEUE_MAX, err);
	if (!gateway->resolvers)
		return false;
	gateway->validators =
	    thread_pool_new(gateway->base, VALIDATOR_THREADS, VALIDATOR_QUEUE_MAX, err);
	return gateway->validators && config_servers_load(gateway, err);
}

struct gateway *
gateway_open(struct event_base *base, struct gateway_options *options, struct error *err)
{
	struct gateway *gateway = memory_calloc(sizeof(*gateway));

	gateway->base = base;
	gateway->options = options;
	gateway->lock_fd = -1;
	gateway->on_events_logged = on_events_logged;
	gateway->on_permissions_changed = invocations_recheck_permissions;
	gateway->masker = masker_new(MASK_KNOWN_ONLY);
	gateway->connections = MAP_OF(struct connection);
	gateway->quotas = MAP_OF(struct quota);
	gateway->tick_timer = loop_create_event(base, -1, 0, on_tick, gateway);
	if (init_gateway(gateway, err)) {
		connections_load_new(gateway);
		return gateway;
	}
	gateway_free(gateway);
	return nullptr;
}

/* Auditors receive the complete store, so it must not contain credentials. */
static bool
check_outside_store(const char *state_directory, const char *store_directory, struct error *err)
{
	return !store_contains_path(store_directory, state_directory) ||
	       FAIL(err, "%s: the state must not be inside the store %s", state_directory,
	            store_directory);
}

bool
gateway_start(struct gateway *gateway, struct recorder *recorder, const char *store,
              const struct signing_key *key, struct error *err)
{
	gateway->recorder = recorder;
	if (!check_outside_store(gateway->state.directory, store, err))
		return false;
	recorder_protect_state_key(recorder, gateway->state.directory);
	database_begin(gateway->state.db);
	database_execute(gateway->state.db, "INSERT OR IGNORE INTO signing_keys VALUES (?)", "b",
	                 signing_key_get_hex(key));
	if (!database_commit(gateway->state.db, err))
		return false;
	if (!log_ownership_recover(&gateway->state, store, err))
		return false;
	gateway->receipt_index = receipt_index_open(&gateway->state, store, err);
	if (!gateway->receipt_index)
		return false;
	loop_schedule_now(gateway->tick_timer);
	return true;
}

void
gateway_stop_sending(struct gateway *gateway)
{
	gateway->is_stopping = true;
	event_del(gateway->tick_timer);
	invocations_recheck_permissions(gateway);
}

void
gateway_stop(struct gateway *gateway)
{
	upstream_oauth_stop_tasks(gateway);
	for (struct connection *connection = map_get_first(&gateway->connections); connection;
	     connection = map_get_next(connection)) {
		upstream_sessions_stop(connection, true);
	}
}

bool
gateway_is_idle(const struct gateway *gateway)
{
	return LIST_EMPTY(&gateway->invocations) && gateway->session_count == 0 &&
	       LIST_EMPTY(&gateway->oauth_tasks) && thread_pool_is_idle(gateway->resolvers);
}

void
gateway_free(struct gateway *gateway)
{
	if (!gateway)
		return;
	thread_pool_free(gateway->resolvers);
	thread_pool_free(gateway->validators);
	upstream_oauth_free_tasks(gateway);
	connections_free(gateway);
	http_client_free(gateway->http);
	http_client_free(gateway->http_allowlisted);
	receipt_index_close(gateway->receipt_index);
	state_close(&gateway->state);
	masker_free(gateway->masker);
	map_clear(&gateway->quotas);
	event_free(gateway->tick_timer);
	if (gateway->lock_fd >= 0)
		close(gateway->lock_fd);
	free(gateway);
}
