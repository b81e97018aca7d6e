#include "capture/gateway/service/discovery.h"

#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/upstream/tools_list.h"
#include "formats/os/clock.h"

struct discovery {
	struct connection *connection;
	struct actor actor; /* zeroed for a probe */
	bool is_probe, stores_tools;
	completion_fn *on_done; /* may be nullptr */
	void *context;
};

bool
health_is_down(const struct api_error *api_err)
{
	return api_err && (api_err->code == API_ERROR_SERVER_UNREACHABLE ||
	                   api_err->code == API_ERROR_SERVER_ERROR ||
	                   api_err->code == API_ERROR_UNSUPPORTED_PROTOCOL ||
	                   api_err->code == API_ERROR_ENDPOINT_NOT_ALLOWED);
}

/* A server that rejects the manager's credential is reachable, and may accept another user's. */
static void
update_health(struct connection *connection, const struct api_error *api_err)
{
	struct gateway *gateway = connection->gateway;
	bool is_reachable = !health_is_down(api_err);

	free(connection->health_error);
	connection->health_error =
	    api_err ? memory_copy_string(bytes_from_string(api_err->error.message)) : nullptr;
	connection->probed_us = timestamp_get_realtime();
	connection->next_probe_us = timestamp_get_monotonic() + gateway->options->probe_interval_us;
	connection->needs_discovery |= !is_reachable && connection->was_discovered;
	if (is_reachable == connection->is_reachable)
		return;
	connection->is_reachable = is_reachable;
	database_execute(gateway->state.db, "UPDATE connections SET is_reachable = ? WHERE id = ?",
	                 "is", (int64_t)is_reachable, connection->id);
	gateway_enforce_permissions(gateway, connection);
}

/* A --config file cannot specify `config.protocol`, so each later revision is tried in turn. */
static void
probe_next_revision(struct connection *connection, const struct api_error *api_err)
{
	if (connection->manager_id != NO_USER || !api_err ||
	    api_err->code != API_ERROR_UNSUPPORTED_PROTOCOL)
		return;
	upstream_sessions_invalidate(connection, NO_USER);
	if (connection->revision == REVISION_2026_07_28) {
		connection->revision = REVISION_2025_06_18;
	} else {
		connection->revision++;
		health_probe(connection);
	}
}

static void
on_tools_listed(void *context, const struct tools_list_result *tool_list)
{
	struct discovery *discovery = context;
	struct connection *connection = discovery->connection;
	struct api_error api_err = tool_list->api_err ? *tool_list->api_err : (struct api_error){};
	json_auto_t *result = nullptr;

	if (discovery->is_probe)
		connection->is_being_probed = false;
	if (!tool_list->api_err)
		result = discovery->stores_tools
		             ? capabilities_replace(
		                   connection, tool_list,
		                   discovery->is_probe ? nullptr : discovery->actor.label, &api_err)
		             : json_null();
	if (!connection->is_revoked && !connection->gateway->is_stopping)
		update_health(connection, tool_list->api_err);
	probe_next_revision(connection, tool_list->api_err);
	if (discovery->on_done)
		discovery->on_done(discovery->context, result, result ? nullptr : &api_err);
	free(discovery);
}

static void
start_discovery(struct discovery params)
{
	struct discovery *discovery = memory_calloc(sizeof(*discovery));

	*discovery = params;
	tools_list_start(params.connection, NO_USER,
	                 params.stores_tools ? TOOLS_LIST_ALL : TOOLS_LIST_FIRST_PAGE,
	                 on_tools_listed, discovery);
}

void
discovery_run(struct connection *connection, const struct actor *actor, completion_fn *on_done,
              void *context)
{
	struct api_error api_err;

	if (connection_check_manageable(connection, actor, &api_err))
		start_discovery(
		    (struct discovery){connection, *actor, false, true, on_done, context});
	else
		on_done(context, nullptr, &api_err);
}

void
health_probe_with_callback(struct connection *connection, completion_fn *on_done, void *context)
{
	connection->is_being_probed = true;
	connection->next_probe_us = INT64_MAX;
	start_discovery((struct discovery){
	    .connection = connection,
	    .is_probe = true,
	    .stores_tools = connection->needs_discovery ||
	                    (!connection->is_reachable && connection->was_discovered),
	    .on_done = on_done,
	    .context = context,
	});
}

void
health_probe(struct connection *connection)
{
	if (!connection->is_being_probed && !connection->is_revoked &&
	    !connection->gateway->is_stopping)
		health_probe_with_callback(connection, nullptr, nullptr);
}
