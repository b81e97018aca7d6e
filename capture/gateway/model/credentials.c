#include "capture/gateway/model/credentials.h"

#include "capture/gateway/model/masking.h"
#include "capture/gateway/model/session_state.h"
#include "capture/gateway/model/transaction.h"
#include "capture/gateway/model/url_secrets.h"
#include "capture/oauth/grant.h"
#include "capture/recorder/command_secrets.h"
#include "formats/os/log.h"

/* A shorter credential of another connection is likely to occur in arguments by chance. */
static constexpr int OTHER_SECRET_MIN_BYTES = 8;
/*
 * Limit on argument bytes times credentials searched. A longer search would block the event loop.
 */
static constexpr size_t SEARCH_MAX_BYTES = 64 * MIB;

const json_t *
credential_get_grant(const json_t *value)
{
	const json_t *grant = json_object_get(value, "grant");

	return grant && grant_is_valid(grant) ? grant : nullptr;
}

static struct bytes
make_user_key(const int64_t *user_id)
{
	return (struct bytes){(const char *)user_id, sizeof(*user_id)};
}

struct credential *
credential_find_own(const struct connection *connection, int64_t user_id)
{
	return map_find(&connection->credentials, make_user_key(&user_id));
}

void
credential_unload(struct connection *connection, struct credential *credential)
{
	if (!credential)
		return;
	json_decref(credential->value);
	free(credential->handle);
	map_remove(&connection->credentials, credential);
}

static void
load_credential(struct connection *connection, const json_t *row)
{
	int64_t user_id = row_get_int(row, "user");
	json_t *value = credential_decrypt(&connection->gateway->state, row);

	if (!value)
		log_error("connection %s: cannot decrypt a stored credential", connection->id);
	*(struct credential *)map_put(&connection->credentials, make_user_key(&user_id), nullptr) =
	    (struct credential){.user_id = user_id,
	                        .value = value,
	                        .handle = memory_copy_string(row_get_bytes(row, "handle"))};
}

void
credentials_load(struct connection *connection)
{
	json_auto_t *rows = database_query_rows(connection->gateway->state.db,
	                                        "SELECT * FROM credentials WHERE connection = ?",
	                                        "s", connection->id);
	const json_t *row;
	size_t i;

	json_array_foreach (rows, i, row)
		load_credential(connection, row);
}

void
credential_reload(struct connection *connection, int64_t user_id)
{
	credential_unload(connection, credential_find_own(connection, user_id));
	json_auto_t *row =
	    database_query_row(connection->gateway->state.db,
	                       "SELECT * FROM credentials WHERE connection = ? AND user = ?", "si",
	                       connection->id, user_id);
	if (row)
		load_credential(connection, row);
}

void
credentials_clear(struct connection *connection)
{
	while (connection->credentials.count > 0)
		credential_unload(connection, map_get_first(&connection->credentials));
	map_clear(&connection->credentials);
}

struct credential *
credential_find(const struct connection *connection, int64_t user_id)
{
	struct credential *user_credential = credential_find_own(connection, user_id);

	if (user_credential || (user_id != NO_USER && connection_uses_oauth(connection)))
		return user_credential;
	struct credential *manager_credential =
	    credential_find_own(connection, connection->manager_id);

	return manager_credential &&
	               user_is_active(&connection->gateway->state, connection->manager_id)
	           ? manager_credential
	           : nullptr;
}

bool
credentials_check_manager(const struct connection *connection, int64_t user_id,
                          struct api_error *api_err)
{
	if (connection->manager_id == NO_USER || connection->manager_id == user_id)
		return true;
	if (user_is_active(&connection->gateway->state, connection->manager_id))
		return true;
	if (json_array_size(connection->endpoint_secrets) > 0)
		return API_FAIL(
		    api_err, FORBIDDEN,
		    "the connection's manager is disabled, and its URL contains their credential");
	if (credential_find_own(connection, user_id))
		return true;
	if (user_id != NO_USER && connection_uses_oauth(connection))
		return true;
	return !credential_find_own(connection, connection->manager_id) ||
	       API_FAIL(
	           api_err, FORBIDDEN,
	           "the connection's manager is disabled, so their credential is not used; only "
	           "users "
	           "with their own credential can call it");
}

json_t *
credentials_describe(const struct connection *connection, int64_t user_id)
{
	const struct credential *credential = credential_find(connection, user_id);

	if (!credential)
		return nullptr;
	return json_pack("{s:s?, s:s, s:b}", "kind", row_get_text(credential->value, "kind"),
	                 "handle", credential->handle, "own", credential->user_id == user_id);
}

void
credential_store_refreshed(struct connection *connection, struct credential *credential,
                           json_t *value)
{
	struct gateway *gateway = connection->gateway;
	struct api_error logged_err;

	database_begin(gateway->state.db);
	credential_store(&gateway->state, connection->id, credential->user_id, value);
	if (!value)
		connection_record_event(connection, "erase_credential", nullptr);
	json_decref(credential->value);
	credential->value = value;
	credential->is_rejected = false;
	if (!value)
		credential_unload(connection, credential);
	if (!gateway_commit(gateway, &logged_err))
		log_error("cannot store the OAuth token refresh for %s; it is lost when the "
		          "gateway exits",
		          connection->origin);
}

bool
credentials_add_headers(const struct connection *connection, int64_t user_id,
                        struct evkeyvalq *headers)
{
	const struct credential *credential = credential_find(connection, user_id);
	json_t *config_headers = json_object_get(connection->settings, "headers");
	const json_t *value;
	const char *name;

	json_object_foreach (json_object_get(connection->settings, "public_headers"), name, value)
		http_headers_set(headers, name, jansson_get_bytes(value));
	json_object_foreach (config_headers, name, value)
		http_headers_set(headers, name, jansson_get_bytes(value));
	if (!credential || !credential->value)
		return json_object_size(config_headers) > 0;

	const json_t *grant = credential_get_grant(credential->value);
	struct bytes secret = grant ? bytes_from_string(grant_get_access_token(grant))
	                            : bytes_trim(row_get_bytes(credential->value, "value"));
	const char *template = row_get_text(credential->value, "template");

	name = row_get_text(credential->value, "name");
	if (!template)
		template = name ? CREDENTIAL_PLACEHOLDER : "Bearer " CREDENTIAL_PLACEHOLDER;
	const char *placeholder = strstr(template, CREDENTIAL_PLACEHOLDER);
	AUTO_FREE char *header_value =
	    memory_printf("%.*s%.*s%s", (int)(placeholder - template), template, BYTES_ARG(secret),
	                  placeholder + strlen(CREDENTIAL_PLACEHOLDER));

	http_headers_set(headers, name ? name : "Authorization", bytes_from_string(header_value));
	return true;
}

static void
add_secret(json_t *secrets, struct bytes secret, size_t min_len)
{
	if (secret.ptr && secret.len >= min_len)
		json_array_append_new(secrets, json_stringn_nocheck(secret.ptr, secret.len));
}

static void
append_secret(void *secrets, struct bytes secret)
{
	add_secret(secrets, secret, 0);
}

/* `arguments` is an array of strings, or nullptr. */
static void
append_argument_secrets(json_t *secrets, const json_t *arguments)
{
	size_t argument_count = json_array_size(arguments);
	AUTO_FREE char **argv = memory_calloc((argument_count + 1) * sizeof(*argv));

	for (size_t i = 0; i < argument_count; i++)
		argv[i] = memory_copy_string(jansson_get_bytes(json_array_get(arguments, i)));
	command_secrets_visit(argv, append_secret, secrets);
	for (size_t i = 0; i < argument_count; i++)
		free(argv[i]);
}

json_t *
credentials_list_command_secrets(const json_t *settings)
{
	json_t *secrets = json_array();
	const json_t *variable;
	size_t i;

	json_array_foreach (json_object_get(settings, "env"), i, variable)
		command_secrets_visit_variable(jansson_get_bytes(variable), append_secret, secrets);
	append_argument_secrets(secrets, json_object_get(settings, "argv"));
	json_array_extend(secrets, json_object_get(settings, "masked_values"));
	return secrets;
}

static void
add_settings_secrets(json_t *secrets, const struct connection *connection)
{
	const json_t *value;
	const char *name;

	json_array_extend(secrets, connection->endpoint_secrets);
	json_array_extend(secrets, connection->command_secrets);
	json_object_foreach (json_object_get(connection->settings, "headers"), name, value)
		add_secret(secrets, jansson_get_bytes(value), 0);
	add_secret(secrets,
	           row_get_bytes(json_object_get(connection->settings, "oauth2"), "client_secret"),
	           0);
}

static void
add_credential_secrets(json_t *secrets, const struct credential *credential)
{
	if (!credential)
		return;
	const json_t *grant = credential_get_grant(credential->value);
	struct bytes grant_secret_values[GRANT_SECRETS_MAX];

	add_secret(secrets, row_get_bytes(credential->value, "value"), 0);
	add_secret(secrets, row_get_bytes(credential->value, "former"), 0);
	for (size_t i = grant ? grant_get_secrets(grant, grant_secret_values) : 0; i > 0; i--)
		add_secret(secrets, grant_secret_values[i - 1], 0);
}

/* Includes draining sessions, because their calls may still receive responses. */
static void
add_session_secrets(json_t *secrets, const struct connection *connection, int64_t user_id)
{
	const struct upstream_session *session;

	LIST_FOREACH (session, &connection->sessions, link) {
		if (session->user_id != user_id)
			continue;
		request_secrets_visit_header("Mcp-Session-Id",
		                             bytes_from_string(session->mcp_session_id),
		                             append_secret, secrets);
		url_secrets_append(secrets, session->url);
		url_secrets_append(secrets, session->last_redirect_url);
	}
}

json_t *
credentials_list_secrets(const struct connection *connection, int64_t user_id)
{
	json_t *secrets = json_array();

	add_settings_secrets(secrets, connection);
	add_session_secrets(secrets, connection, user_id);
	add_credential_secrets(secrets, credential_find_own(connection, connection->manager_id));
	if (user_id != connection->manager_id)
		add_credential_secrets(secrets, credential_find_own(connection, user_id));
	return secrets;
}

static bool
would_be_masked(const struct connection *connection, int64_t user_id, struct bytes json)
{
	json_auto_t *user_secrets = json_array();
	[[gnu::cleanup(buffer_free)]] struct buffer scratch = {};

	if (user_id == connection->manager_id)
		add_settings_secrets(user_secrets, connection);
	add_credential_secrets(user_secrets, credential_find_own(connection, user_id));
	return masking_apply_to_json(connection->gateway, user_secrets, json, &scratch).ptr !=
	       json.ptr;
}

bool
credentials_occur_in(const struct gateway *gateway, const struct connection *target,
                     int64_t user_id, struct bytes json)
{
	size_t searched_bytes = 0;

	if (!json.ptr)
		return false;
	if (target && would_be_masked(target, user_id, json))
		return true;
	for (const struct connection *connection = map_get_first(&gateway->connections);
	     connection && searched_bytes < SEARCH_MAX_BYTES;
	     connection = map_get_next(connection)) {
		const struct credential *user_credential =
		    connection->credentials.count > 0 ? credential_find_own(connection, user_id)
		                                      : nullptr;
		struct bytes value =
		    user_credential ? row_get_bytes(user_credential->value, "value") : NO_BYTES;

		if (value.len < OTHER_SECRET_MIN_BYTES)
			continue;
		if (bytes_contains(json, value))
			return true;
		searched_bytes += json.len;
	}
	return false;
}

void
credentials_update_secrets(const struct connection *connection, int64_t user_id, json_t *secrets)
{
	const struct upstream_session *session;

	if (connection_uses_oauth(connection))
		add_credential_secrets(secrets, credential_find(connection, user_id));
	LIST_FOREACH (session, &connection->sessions, link)
		if (session->user_id == user_id)
			url_secrets_append(secrets, session->last_redirect_url);
}
