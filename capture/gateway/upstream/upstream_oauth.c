#include "capture/gateway/upstream/upstream_oauth.h"

#include "capture/gateway/model/credentials.h"
#include "capture/oauth/oauth.h"
#include "formats/os/clock.h"

bool
upstream_oauth_check_login(const struct connection *connection, int64_t user_id,
                           struct api_error *api_err)
{
	return !connection_uses_oauth(connection) || credential_find(connection, user_id) ||
	       API_FAIL(api_err, SIGN_IN_REQUIRED,
	                "%s must sign in to %s first, at /connections/%s/connect on the gateway",
	                user_id == NO_USER ? "the connection's manager" : "you", connection->origin,
	                connection->id);
}

static void
on_refresh_done(void *context, const struct oauth_result *result)
{
	struct oauth_task *task = context;
	struct credential *credential = credential_find(task->connection, task->actor.id);
	struct api_error api_err;
	bool has_failed = false;

	if (!credential || !json_equal(credential->value, task->old_credential)) {
		/* The credential was deleted or replaced during the refresh. */
	} else if (result->status == OAUTH_OK) {
		/* Keep the old token for masking: responses to in-flight requests may echo it. */
		credential_store_refreshed(
		    task->connection, credential,
		    json_pack("{s:s, s:O, s:s}", "kind", "oauth2", "grant", result->value, "former",
		              grant_get_access_token(credential_get_grant(credential->value))));
	} else if (result->status == OAUTH_REJECTED) {
		credential_store_refreshed(task->connection, credential, nullptr);
	} else {
		has_failed =
		    credential->is_rejected && !oauth_task_check_result(task, result, &api_err);
	}
	oauth_task_end(task, nullptr, has_failed ? &api_err : nullptr);
}

bool
upstream_oauth_await_refresh(struct connection *connection, int64_t user_id,
                             struct refresh_waiter *waiter)
{
	struct gateway *gateway = connection->gateway;
	const struct credential *credential = credential_find(connection, user_id);
	const json_t *grant = credential ? credential_get_grant(credential->value) : nullptr;
	struct oauth_task *task;

	if (!grant || !grant_can_refresh(grant) || gateway->is_stopping)
		return false;
	LIST_FOREACH (task, &gateway->oauth_tasks, link)
		if (task->connection == connection && task->old_credential &&
		    task->actor.id == credential->user_id)
			break;
	if (!task && !credential->is_rejected &&
	    !grant_needs_refresh(grant, timestamp_get_realtime()))
		return false;
	if (!task) {
		task = oauth_task_new(connection, &(struct actor){.id = credential->user_id},
		                      nullptr, nullptr);
		task->old_credential = json_incref(credential->value);
		task->operation =
		    oauth_refresh_grant(gateway->base, gateway->http, grant, on_refresh_done, task);
	}
	waiter->is_waiting = true;
	LIST_INSERT_HEAD(&task->waiters, waiter, link);
	return true;
}

bool
upstream_oauth_handle_401(struct connection *connection, int64_t user_id,
                          const json_t *sent_credential)
{
	struct credential *credential = credential_find(connection, user_id);
	const json_t *grant = credential ? credential_get_grant(credential->value) : nullptr;

	if (!grant)
		return false;
	if (!json_equal(credential->value, sent_credential))
		return true;
	credential->is_rejected = true;
	return grant_can_refresh(grant);
}

static void
on_revoked(void *task, const struct oauth_result *)
{
	oauth_task_end(task, nullptr, nullptr);
}

void
upstream_oauth_revoke_grant(struct connection *connection, const json_t *credential)
{
	const json_t *grant = credential_get_grant(credential);

	if (!grant)
		return;
	struct oauth_task *task = oauth_task_new(connection, &(struct actor){}, nullptr, nullptr);
	task->operation = oauth_revoke_grant(connection->gateway->base, connection->gateway->http,
	                                     grant, on_revoked, task);
}
