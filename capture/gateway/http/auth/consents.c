#include "capture/gateway/http/auth/consents.h"

#include "capture/gateway/http/auth/scopes.h"
#include "capture/gateway/model/transaction.h"
#include "formats/os/clock.h"

unsigned
consent_get_scopes(struct state *state, const char *client, int64_t user, unsigned requested)
{
	return (unsigned)database_query_int(
	    state->db, "SELECT granted FROM consents WHERE client = ? AND user = ? AND asked = ?",
	    "sii", client, user, (int64_t)requested);
}

static void
record_consent_event(struct state *state, const char *action, const char *client,
                     const struct actor *actor, unsigned granted)
{
	AUTO_FREE char *names = scopes_format(granted);
	AUTO_FREE char *subject = memory_printf("client:%s%s%s", client, granted ? " " : "", names);

	state_record_event(state, (struct permission_event){
	                              .action = action, .actor = actor->label, .subject = subject});
}

/* Revokes entire token families, which also cancels their calls that have not been sent. */
static void
revoke_scopes(struct state *state, const char *client, int64_t user, unsigned declined)
{
	database_execute(
	    state->db,
	    "DELETE FROM tokens WHERE family IN"
	    " (SELECT family FROM tokens WHERE client = ? AND user = ? AND scopes & ?)",
	    "sii", client, user, (int64_t)declined);
	database_execute(state->db,
	                 "UPDATE consents SET granted = granted & ~? WHERE client = ? AND user = ?",
	                 "isi", (int64_t)declined, client, user);
	database_execute(state->db,
	                 "DELETE FROM consents WHERE client = ? AND user = ? AND granted = 0", "si",
	                 client, user);
}

void
consent_store(struct state *state, const char *client, const struct actor *actor,
              unsigned requested, unsigned granted)
{
	revoke_scopes(state, client, actor->id, requested & ~granted);
	database_execute(state->db, "REPLACE INTO consents VALUES (?, ?, ?, ?, ?)", "siiit", client,
	                 actor->id, (int64_t)requested, (int64_t)granted, timestamp_get_realtime());
	record_consent_event(state, "consent", client, actor, granted);
}

bool
consent_decline(struct gateway *gateway, const struct actor *actor, const char *client,
                unsigned requested, struct api_error *api_err)
{
	struct state *state = &gateway->state;
	unsigned granted = consent_get_scopes(state, client, actor->id, requested);

	if (granted == 0)
		return true;
	database_begin(state->db);
	revoke_scopes(state, client, actor->id, granted);
	record_consent_event(state, "withdraw_consent", client, actor, granted);
	return gateway_commit(gateway, api_err);
}

json_t *
consent_list_clients(struct state *state, int64_t user)
{
	return database_query_rows(
	    state->db,
	    "SELECT client, name, min(grants.created_at) AS created_at,"
	    " max(granted & 1) + max(granted & 2) + max(granted & 4) + max(granted & 8) AS granted"
	    " FROM (SELECT client, granted, created_at FROM consents WHERE user = ?1 UNION ALL"
	    " SELECT client, scopes, created_at FROM tokens"
	    " WHERE user = ?1 AND expires_at > ?2 AND spent_at IS NULL) AS grants"
	    " JOIN clients ON id = client GROUP BY client ORDER BY 3",
	    "it", user, timestamp_get_realtime());
}

bool
consent_withdraw(struct gateway *gateway, const struct actor *actor, const char *client,
                 struct api_error *api_err)
{
	struct state *state = &gateway->state;

	database_begin(state->db);
	if (database_execute(state->db, "DELETE FROM consents WHERE client = ? AND user = ?", "si",
	                     client, actor->id) > 0)
		record_consent_event(state, "withdraw_consent", client, actor, 0);
	database_execute(state->db, "DELETE FROM tokens WHERE client = ? AND user = ?", "si",
	                 client, actor->id);
	return gateway_commit(gateway, api_err);
}
