#include "capture/gateway/service/registry.h"

#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/masking.h"
#include "capture/gateway/model/url_secrets.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "formats/os/log.h"

#define SELECT_CONNECTIONS                                                                         \
	"SELECT connections.*, connections.rowid AS connection_rowid, users.name AS manager_name," \
	" is_admin AS manager_is_admin FROM connections LEFT JOIN users ON users.id = manager"

static void
apply_settings(struct connection *connection, json_t *settings)
{
	struct bytes protocol = row_get_bytes(settings, "protocol");
	const char *endpoint = row_get_text(settings, "endpoint");
	struct error err;

	connection->settings = settings;
	connection->command_secrets = credentials_list_command_secrets(settings);
	connection->endpoint_secrets = json_array();
	url_secrets_append(connection->endpoint_secrets, endpoint);
	connection->revision = protocol.ptr ? revision_from_string(protocol) : REVISION_2025_06_18;
	if (connection->is_revoked || (endpoint ? url_parse(endpoint, &connection->endpoint, &err)
	                                        : json_object_get(settings, "argv") != nullptr))
		return;
	log_error("connection %s: the stored settings are corrupt; treating it as revoked",
	          connection->id);
	connection->is_revoked = true;
}

static struct connection *
add_connection(struct gateway *gateway, json_t *row, json_t *settings)
{
	struct connection *connection =
	    map_put(&gateway->connections, row_get_bytes(row, "id"), nullptr);

	*connection = (struct connection){
	    .gateway = gateway,
	    .row = json_incref(row),
	    .id = row_get_text(row, "id"),
	    .name = row_get_text(row, "name"),
	    .prefix = row_get_text(row, "prefix"),
	    .origin = row_get_text(row, "origin"),
	    .manager_id = row_get_int(row, "manager"),
	    .is_shared = row_get_int(row, "is_shared") != 0,
	    .is_revoked = row_get_text(row, "revoked_at") != nullptr,
	    .is_reachable = row_get_int(row, "is_reachable") != 0,
	    .was_discovered = row_get_text(row, "discovered_at") != nullptr,
	    .credentials = MAP_OF(struct credential),
	    .oauth_flows = json_object(),
	    .enabled_capabilities = MAP_OF(struct capability),
	};
	apply_settings(connection, settings);
	credentials_load(connection);
	capabilities_load(connection);
	return connection;
}

void
connections_load_new(struct gateway *gateway)
{
	json_auto_t *rows = database_query_rows(
	    gateway->state.db,
	    SELECT_CONNECTIONS
	    " WHERE connection_rowid > ? AND +fingerprint IS NULL ORDER BY connection_rowid",
	    "i", gateway->last_connection_rowid);
	json_t *row;
	size_t i;

	json_array_foreach (rows, i, row) {
		add_connection(gateway, row, connection_decrypt_settings(&gateway->state, row));
		gateway->last_connection_rowid = row_get_int(row, "connection_rowid");
	}
}

void
connection_load_from_config(struct gateway *gateway, const char *id, json_t *settings)
{
	json_auto_t *row = database_query_row(
	    gateway->state.db, SELECT_CONNECTIONS " WHERE connections.id = ?", "s", id);

	if (row)
		add_connection(gateway, row, settings)->needs_discovery = true;
	else
		json_decref(settings);
}

void
connections_free(struct gateway *gateway)
{
	for (struct connection *connection = map_get_first(&gateway->connections); connection;
	     connection = map_get_next(connection)) {
		upstream_sessions_free(connection);
		capabilities_clear(connection);
		credentials_clear(connection);
		url_free(&connection->endpoint);
		json_decref(connection->settings);
		json_decref(connection->endpoint_secrets);
		json_decref(connection->command_secrets);
		json_decref(connection->oauth_flows);
		json_decref(connection->row);
		free(connection->health_error);
	}
	map_clear(&gateway->connections);
}

/*
 * The URL's query and path may be secret: the query is omitted, and only the manager gets the path.
 */
static json_t *
describe_config(const struct connection *connection, const struct actor *actor)
{
	bool is_url = strstr(connection->origin, "://") != nullptr;
	const char *path = connection->manager_id == actor->id && !connection->is_revoked
	                       ? connection->endpoint.path
	                       : "";
	json_auto_t *secrets = credentials_list_secrets(connection, actor->id);
	AUTO_FREE char *location = memory_printf("%s%s", connection->origin, path);
	AUTO_FREE char *masked =
	    masking_copy_text(connection->gateway, secrets, bytes_from_string(location));

	return json_pack("{s:o, s:s*}", is_url ? "endpoint" : "command",
	                 jansson_new_string(bytes_from_string(masked)), "protocol",
	                 row_get_text(connection->settings, "protocol"));
}

json_t *
connection_describe(const struct connection *connection, const struct actor *actor)
{
	struct timestamp_text probed = timestamp_format(connection->probed_us);
	bool shows_error = connection->health_error && !connection->is_revoked &&
	                   connection_may_manage(connection, actor);

	return json_pack(
	    "{s:s, s:s, s:s, s:s, s:o, s:s, s:s?, s:s, s:s, s:o*, s:s*, s:o?, s:s}", "id",
	    connection->id, "family", "mcp", "name", connection->name, "prefix", connection->prefix,
	    "config", describe_config(connection, actor), "visibility",
	    connection->is_shared ? "shared" : "private", "manager",
	    row_get_text(connection->row, "manager_name"), "state",
	    connection->is_revoked ? "revoked" : "active", "health",
	    connection->is_reachable && !connection->is_revoked ? "connected" : "unreachable",
	    "health_detail",
	    jansson_new_string(bytes_from_string(shows_error ? connection->health_error : nullptr)),
	    "probed_at", connection->probed_us ? probed.text : nullptr, "credential",
	    credentials_describe(connection, actor->id), "created_at",
	    row_get_text(connection->row, "created_at"));
}
