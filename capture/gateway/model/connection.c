#include "capture/gateway/model/connection.h"

bool
connection_may_manage(const struct connection *connection, const struct actor *actor)
{
	return actor->is_admin || connection->manager_id == actor->id;
}

bool
connection_may_use(const struct connection *connection, const struct actor *actor)
{
	return connection->is_shared || connection->manager_id == actor->id ||
	       (connection->manager_id == NO_USER && actor->is_admin);
}

bool
connection_may_read(const struct connection *connection, const struct actor *actor)
{
	return connection_may_manage(connection, actor) || connection_may_use(connection, actor);
}

struct connection *
connection_find(struct gateway *gateway, const struct actor *actor, struct bytes id)
{
	struct connection *connection = map_find(&gateway->connections, id);

	return connection && connection_may_read(connection, actor) ? connection : nullptr;
}

struct connection *
connection_find_by_prefix(struct gateway *gateway, const struct actor *actor, struct bytes prefix)
{
	for (struct connection *connection = map_get_first(&gateway->connections); connection;
	     connection = map_get_next(connection))
		if (!connection->is_revoked && bytes_equal_string(prefix, connection->prefix) &&
		    connection_may_use(connection, actor))
			return connection;
	return nullptr;
}

bool
connection_check_active(const struct connection *connection, struct api_error *api_err)
{
	if (!connection)
		return API_FAIL(api_err, NOT_FOUND, "connection not found");
	return !connection->is_revoked || API_FAIL(api_err, CONNECTION_REVOKED,
	                                           "the connection %s was revoked", connection->id);
}

bool
connection_check_usable(const struct connection *connection, const struct actor *actor,
                        struct api_error *api_err)
{
	return connection_check_active(connection, api_err) &&
	       (connection_may_use(connection, actor) ||
	        API_FAIL(api_err, FORBIDDEN, "this connection is private to its manager"));
}

bool
connection_check_manageable(const struct connection *connection, const struct actor *actor,
                            struct api_error *api_err)
{
	if (connection && !connection_may_manage(connection, actor))
		return API_FAIL(api_err, FORBIDDEN,
		                "this operation requires the connection's manager or an admin");
	return connection_check_active(connection, api_err);
}

void
connection_record_event(struct connection *connection, const char *action, const char *actor_label)
{
	AUTO_FREE char *subject = memory_printf("mcp:%s", connection->id);

	state_record_event(
	    &connection->gateway->state,
	    (struct permission_event){action, actor_label, connection->name, subject, nullptr});
}
