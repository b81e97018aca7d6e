/* The in-memory state of a registered server, and its access control checks. */
#ifndef CAPTURE_GATEWAY_MODEL_CONNECTION_H
#define CAPTURE_GATEWAY_MODEL_CONNECTION_H

#include "capture/gateway/model/gateway_context.h"
#include "capture/transport/url.h"
#include "formats/mcp/revision.h"

/* A connection's address is stable for the gateway's lifetime, even after revocation. */
struct connection {
	struct gateway *gateway;
	json_t *row;                             /* the database row at load time */
	const char *id, *name, *prefix, *origin; /* borrowed from `row` */
	int64_t manager_id;
	bool is_shared, is_revoked;

	/*
	 * Members: endpoint, protocol, public_headers and oauth2; from --config also headers, or
	 * argv and env. nullptr after revocation.
	 */
	json_t *settings;
	struct url endpoint;      /* zeroed for a stdio server */
	json_t *endpoint_secrets; /* array of the credentials in `endpoint` */
	json_t *command_secrets;  /* array of the credentials in argv and env */
	enum revision revision;
	struct map credentials;          /* struct credential, by user */
	struct map enabled_capabilities; /* struct capability, by tool */
	json_t *oauth_flows;             /* pending authorization flows, by actor label */
	LIST_HEAD(, upstream_session) sessions;

	bool is_reachable, was_discovered, needs_discovery, is_being_probed;
	char *health_error; /* the error of the last probe, or nullptr */
	int64_t probed_us, next_probe_us;
};

static inline bool
connection_uses_oauth(const struct connection *connection)
{
	return json_object_get(connection->settings, "oauth2") != nullptr;
}

static inline bool
connection_is_command(const struct connection *connection)
{
	return !connection->endpoint.text;
}

bool connection_may_manage(const struct connection *connection, const struct actor *actor);
/*
 * Returns true if `actor` may call tools. An admin may not use another user's private connection.
 */
bool connection_may_use(const struct connection *connection, const struct actor *actor);
/* Returns true if `actor` may manage or use `connection`. */
bool connection_may_read(const struct connection *connection, const struct actor *actor);
/* Returns the connection `id`, or nullptr if it does not exist or `actor` may not read it. */
struct connection *connection_find(struct gateway *gateway, const struct actor *actor,
                                   struct bytes id);
/* Returns the unrevoked connection with the tool `prefix` that `actor` may use, or nullptr. */
struct connection *connection_find_by_prefix(struct gateway *gateway, const struct actor *actor,
                                             struct bytes prefix);
/* Returns false if `connection` is nullptr or revoked, or if `actor` may not use it. */
[[nodiscard]] bool connection_check_usable(const struct connection *connection,
                                           const struct actor *actor, struct api_error *api_err);
/* Returns false if `connection` is nullptr or revoked, or if `actor` may not manage it. */
[[nodiscard]] bool connection_check_manageable(const struct connection *connection,
                                               const struct actor *actor,
                                               struct api_error *api_err);
/* Returns false if `connection` is nullptr or revoked. */
[[nodiscard]] bool connection_check_active(const struct connection *connection,
                                           struct api_error *api_err);

/* Queues the permission event `action` for `connection`. Requires an open transaction. */
void connection_record_event(struct connection *connection, const char *action,
                             const char *actor_label);

#endif
