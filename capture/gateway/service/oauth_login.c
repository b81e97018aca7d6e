#include "capture/gateway/service/oauth_login.h"

#include "capture/gateway/model/credentials.h"
#include "capture/gateway/service/admin.h"
#include "capture/gateway/upstream/oauth_task.h"
#include "capture/oauth/oauth.h"
#include "formats/os/clock.h"

static constexpr int64_t FLOW_LIFETIME_US = 600 * SECOND_US;

/* A user has at most one pending flow per connection; a new flow replaces it. */
static void
on_flow_started(void *context, const struct oauth_result *result)
{
	struct oauth_task *task = context;
	struct api_error api_err;
	json_auto_t *url = nullptr;

	if (oauth_task_check_result(task, result, &api_err)) {
		url = json_string(oauth_flow_get_url(result->value));
		json_object_set_new(
		    task->connection->oauth_flows, task->actor.label,
		    json_pack("{s:O, s:I}", "flow", result->value, "until",
		              (json_int_t)timestamp_get_monotonic() + FLOW_LIFETIME_US));
	}
	oauth_task_end(task, url, &api_err);
}

static char *
join_scopes(const json_t *settings)
{
	const json_t *scopes = json_object_get(settings, "scopes"), *scope;
	struct buffer text = {};
	size_t i;

	buffer_append(&text, jansson_get_bytes(scopes));
	json_array_foreach (scopes, i, scope)
		buffer_printf(&text, "%s%s", i ? " " : "", json_string_value(scope));
	return buffer_get_string(&text);
}

/*
 * Returns a grant or flow whose client registration can be reused, so that the gateway registers
 * only once.
 */
static const json_t *
find_client_registration(const struct connection *connection, const struct actor *actor)
{
	for (const struct credential *credential = map_get_first(&connection->credentials);
	     credential; credential = map_get_next(credential))
		if (credential_get_grant(credential->value))
			return credential_get_grant(credential->value);
	return json_object_get(json_object_get(connection->oauth_flows, actor->label), "flow");
}

/*
 * With different origins, a manager could pair a legitimate authorization endpoint with a token
 * endpoint that steals the user's authorization code.
 */
static bool
has_same_origin_endpoints(const json_t *settings)
{
	[[gnu::cleanup(url_free)]] struct url authorization_url = {};
	[[gnu::cleanup(url_free)]] struct url token_url = {};
	struct error ignored;

	return !row_get_text(settings, "token_endpoint") ||
	       (url_parse(row_get_text(settings, "authorization_endpoint"), &authorization_url,
	                  &ignored) &&
	        url_parse(row_get_text(settings, "token_endpoint"), &token_url, &ignored) &&
	        strcmp(authorization_url.origin, token_url.origin) == 0);
}

static bool
check_may_sign_in(const struct connection *connection, const struct actor *actor,
                  struct api_error *api_err)
{
	if (!connection_check_usable(connection, actor, api_err))
		return false;
	if (!connection_uses_oauth(connection))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "this connection is not configured for OAuth");
	return connection->manager_id == actor->id ||
	       row_get_int(connection->row, "manager_is_admin") ||
	       has_same_origin_endpoints(json_object_get(connection->settings, "oauth2")) ||
	       API_FAIL(api_err, FORBIDDEN,
	                "token_endpoint and authorization_endpoint have different origins, which "
	                "only an admin may configure for other users");
}

void
upstream_oauth_begin_login(struct connection *connection, const struct actor *actor,
                           const char *redirect_uri, completion_fn *on_done, void *context)
{
	struct api_error api_err;

	if (!check_may_sign_in(connection, actor, &api_err)) {
		on_done(context, nullptr, &api_err);
		return;
	}
	const json_t *settings = json_object_get(connection->settings, "oauth2");
	struct oauth_task *task = oauth_task_new(connection, actor, on_done, context);
	AUTO_FREE char *scope = join_scopes(settings);
	struct oauth_options options = {
	    .server_url = connection->endpoint.text,
	    .redirect_uri = redirect_uri,
	    .client_id = row_get_text(settings, "client_id"),
	    .client_secret = row_get_text(settings, "client_secret"),
	    .scope = *scope ? scope : nullptr,
	    .authorization_endpoint = row_get_text(settings, "authorization_endpoint"),
	    .token_endpoint = row_get_text(settings, "token_endpoint"),
	    .previous = find_client_registration(connection, actor),
	};

	task->operation = oauth_begin_flow(connection->gateway->base, connection->gateway->http,
	                                   &options, on_flow_started, task);
}

static void
on_flow_finished(void *context, const struct oauth_result *result)
{
	struct oauth_task *task = context;
	json_auto_t *credential =
	    json_pack("{s:s, s:O*}", "kind", "oauth2", "grant", result->value);
	struct api_error api_err;
	json_auto_t *id =
	    oauth_task_check_result(task, result, &api_err) &&
	            credential_set(task->connection, &task->actor, credential, &api_err)
	        ? json_string(task->connection->id)
	        : nullptr;

	oauth_task_end(task, id, &api_err);
}

/* Searches only the flows of `actor`, so that one user cannot make another complete their flow. */
void
upstream_oauth_finish_login(struct gateway *gateway, const struct actor *actor, const char *query,
                            completion_fn *on_done, void *context)
{
	struct api_error api_err;

	for (struct connection *connection = map_get_first(&gateway->connections); connection;
	     connection = map_get_next(connection)) {
		json_t *pending_flow = json_object_get(connection->oauth_flows, actor->label);
		const json_t *flow = json_object_get(pending_flow, "flow");

		if (!flow || timestamp_get_monotonic() > row_get_int(pending_flow, "until") ||
		    !oauth_flow_matches_query(flow, query))
			continue;
		struct oauth_task *task = oauth_task_new(connection, actor, on_done, context);
		task->operation = oauth_finish_flow(gateway->base, gateway->http, flow, query,
		                                    on_flow_finished, task);
		json_object_del(connection->oauth_flows, actor->label);
		return;
	}
	API_FAIL(&api_err, INVALID_REQUEST,
	         "the OAuth state matches no pending sign-in, or has expired; restart the sign-in");
	on_done(context, nullptr, &api_err);
}
