#include "capture/gateway/service/admin.h"

#include "capture/gateway/model/capabilities.h"
#include "capture/gateway/model/credentials.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/upstream/upstream_oauth.h"
#include "capture/gateway/upstream/upstream_session.h"
#include "formats/os/clock.h"

bool
credential_set(struct connection *connection, const struct actor *actor, const json_t *value,
               struct api_error *api_err)
{
	if (!connection_check_usable(connection, actor, api_err))
		return false;
	struct gateway *gateway = connection->gateway;

	if (connection_is_command(connection))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "cannot set a credential on a stdio connection");
	database_begin(gateway->state.db);
	credential_store(&gateway->state, connection->id, actor->id, value);
	connection_record_event(connection, value ? "set_credential" : "erase_credential",
	                        actor->label);
	if (!gateway_commit(gateway, api_err))
		return false;
	gateway_truncate_wal(gateway);
	struct credential *previous = credential_find_own(connection, actor->id);
	/*
	 * Do not revoke on replacement: an issuer may revoke the new grant together with the old
	 * one.
	 */
	if (previous && !value)
		upstream_oauth_revoke_grant(connection, previous->value);
	credential_reload(connection, actor->id);
	upstream_sessions_invalidate(connection, actor->id);
	connection->next_probe_us = 0;
	return true;
}

/*
 * Removes all credentials except the manager's from memory, revokes their grants and invalidates
 * their sessions. Call it after deleting them from the database.
 */
static void
credentials_remove_non_managers(struct connection *connection)
{
	for (struct credential *credential = map_get_first(&connection->credentials), *next;
	     credential; credential = next) {
		next = map_get_next(credential);
		if (credential->user_id == connection->manager_id)
			continue;
		upstream_oauth_revoke_grant(connection, credential->value);
		upstream_sessions_invalidate(connection, credential->user_id);
		credential_unload(connection, credential);
	}
	gateway_truncate_wal(connection->gateway);
}

bool
connection_set_shared(struct connection *connection, const struct actor *actor, bool is_shared,
                      struct api_error *api_err)
{
	if (!connection_check_manageable(connection, actor, api_err))
		return false;
	struct state *state = &connection->gateway->state;

	if (is_shared == connection->is_shared)
		return true;
	if (is_shared && connection->manager_id != NO_USER && connection->manager_id != actor->id)
		return API_FAIL(
		    api_err, FORBIDDEN,
		    "cannot set visibility=shared on connection %s: only its manager may share it",
		    connection->id);
	if (is_shared && !connection_check_name(state, connection->name, connection->manager_id,
	                                        true, connection->id, api_err))
		return false;
	database_begin(state->db);
	database_execute(state->db, "UPDATE connections SET is_shared = ? WHERE id = ?", "is",
	                 (int64_t)is_shared, connection->id);
	if (!is_shared)
		database_execute(state->db,
		                 "DELETE FROM credentials WHERE connection = ? AND user != ?", "si",
		                 connection->id, connection->manager_id);
	connection_record_event(connection, is_shared ? "share" : "unshare", actor->label);
	if (!gateway_commit(connection->gateway, api_err))
		return false;
	connection->is_shared = is_shared;
	gateway_enforce_permissions(connection->gateway, nullptr);
	if (!is_shared)
		credentials_remove_non_managers(connection);
	return true;
}

bool
connection_revoke(struct connection *connection, const struct actor *actor,
                  struct api_error *api_err)
{
	if (!connection_check_manageable(connection, actor, api_err))
		return api_err->code == API_ERROR_CONNECTION_REVOKED;
	struct database *db = connection->gateway->state.db;

	database_begin(db);
	database_execute(db, "UPDATE connections SET revoked_at = ?, sealed = NULL WHERE id = ?",
	                 "ts", timestamp_get_realtime(), connection->id);
	database_execute(db, "DELETE FROM credentials WHERE connection = ?", "s", connection->id);
	database_execute(db,
	                 "UPDATE capabilities SET state = 'revoked', effect_class = NULL"
	                 " WHERE connection = ? AND state != 'superseded'",
	                 "s", connection->id);
	connection_record_event(connection, "revoke", actor->label);
	if (!gateway_commit(connection->gateway, api_err))
		return false;
	gateway_truncate_wal(connection->gateway);
	connection->is_revoked = true;
	gateway_enforce_permissions(connection->gateway, connection);
	upstream_sessions_stop(connection, false);
	capabilities_clear(connection);
	for (const struct credential *credential = map_get_first(&connection->credentials);
	     credential; credential = map_get_next(credential))
		upstream_oauth_revoke_grant(connection, credential->value);
	credentials_clear(connection);
	json_object_clear(connection->oauth_flows);
	json_decref(connection->settings);
	connection->settings = nullptr;
	return true;
}
