#include "capture/gateway/service/config_servers.h"

#include "capture/client_config/servers.h"
#include "capture/gateway/model/connection.h"
#include "capture/gateway/service/registry.h"
#include "formats/os/log.h"

/* Allowlist of inherited environment variables. Any other may contain a secret. */
static const char *const inherited_variables[] = {"HOME",  "LANG", "LC_ALL", "LOGNAME", "PATH",
                                                  "SHELL", "TERM", "TMPDIR", "TZ",      "USER"};

static json_t *
build_environment(json_t *overrides)
{
	json_t *pairs = json_array();
	const json_t *value;
	const char *name;

	for (size_t i = 0; i < COUNT_OF(inherited_variables); i++)
		if (getenv(inherited_variables[i]) &&
		    !json_object_get(overrides, inherited_variables[i]))
			json_array_append_new(pairs, json_sprintf("%s=%s", inherited_variables[i],
			                                          getenv(inherited_variables[i])));
	json_object_foreach (overrides, name, value)
		json_array_append_new(pairs, json_sprintf("%s=%s", name, json_string_value(value)));
	return pairs;
}

static json_t *
build_settings(const json_t *server)
{
	if (row_get_text(server, "url"))
		return json_pack("{s:O, s:O*}", "endpoint", json_object_get(server, "url"),
		                 "headers", json_object_get(server, "headers"));
	return json_pack("{s:o, s:o}", "argv", json_deep_copy(json_object_get(server, "command")),
	                 "env", build_environment(json_object_get(server, "env")));
}

static void
set_working_directory(json_t *settings, const char *directory)
{
	json_t *argv = json_pack("[s, s, s, s]", "env", "-C", directory, "--");

	json_array_extend(argv, json_object_get(settings, "argv"));
	json_object_set_new(settings, "argv", argv);
}

/*
 * A changed command, argument or URL is a new server that needs review; changed env or headers are
 * not.
 */
static struct digest
compute_fingerprint(const struct state *state, const json_t *server)
{
	json_auto_t *identity = json_deep_copy(server);

	json_object_del(identity, "env");
	json_object_del(identity, "headers");
	json_object_del(identity, "masked_values");
	return state_compute_fingerprint(state, identity);
}

static bool
reactivate_connection(struct state *state, const json_t *existing, char *id,
                      struct api_error *api_err)
{
	memcpy(id, row_get_text(existing, "id"), CONNECTION_ID_LEN + 1);
	if (!row_get_int(existing, "is_dormant"))
		return API_FAIL(api_err, NAME_TAKEN,
		                "duplicate server definition in the --config file");
	if (row_get_text(existing, "revoked_at"))
		log_warning(
		    "the server %s was revoked; rename it to register it as a new connection",
		    row_get_text(existing, "name"));
	else if (!connection_check_name(state, row_get_text(existing, "name"), NO_USER, true, id,
	                                api_err))
		return false;
	return database_execute(state->db, "UPDATE connections SET is_dormant = 0 WHERE id = ?",
	                        "s", id) > 0 ||
	       api_error_set_storage_failure(api_err);
}

static bool
check_server_definition(const json_t *server, struct api_error *api_err)
{
	const char *endpoint = row_get_text(server, "url");
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (row_get_text(server, "problem"))
		return FAIL(&api_err->error, "%s", row_get_text(server, "problem"));
	if (endpoint && !url_parse(endpoint, &url, &api_err->error))
		return false;
	return (!url.user && !url.password) ||
	       FAIL(&api_err->error, "url contains a user name or password: use headers instead");
}

/*
 * A server from --config has priority for the tool prefix of `name`. A user's connection with that
 * prefix gets its id appended, so that its tools stay callable under unique names.
 */
static void
reserve_prefix(struct state *state, const char *name)
{
	AUTO_FREE char *prefix = connection_make_prefix(name);
	json_auto_t *renamed = database_query_rows(
	    state->db,
	    "UPDATE connections SET prefix = prefix || '-' || id"
	    " WHERE prefix = ? AND fingerprint IS NULL AND revoked_at IS NULL RETURNING id, prefix",
	    "s", prefix);
	const json_t *row;
	size_t i;

	json_array_foreach (renamed, i, row)
		log_warning("the server %s from --config takes the tool prefix %s__; the "
		            "connection %s now has %s__",
		            name, prefix, row_get_text(row, "id"), row_get_text(row, "prefix"));
}

static bool
load_server(struct gateway *gateway, const json_t *server, struct api_error *api_err)
{
	if (!check_server_definition(server, api_err))
		return false;
	struct state *state = &gateway->state;
	struct digest fingerprint = compute_fingerprint(state, server);
	json_auto_t *existing =
	    database_query_row(state->db, "SELECT * FROM connections WHERE fingerprint = ?", "b",
	                       digest_get_hex(&fingerprint));
	json_auto_t *settings = build_settings(server);
	struct connection_spec spec = {.name = row_get_text(server, "name"), .settings = settings};
	char id[CONNECTION_ID_LEN + 1];
	AUTO_FREE char *actor_label = user_get_os_actor();

	if (!row_get_text(existing, "revoked_at"))
		reserve_prefix(state, spec.name);
	bool stored =
	    existing ? reactivate_connection(state, existing, id, api_err)
	             : connection_spec_store(state, &spec, NO_USER, digest_get_hex(&fingerprint),
	                                     actor_label, id, api_err);

	if (!stored)
		return false;
	if (row_get_text(server, "cwd"))
		set_working_directory(settings, row_get_text(server, "cwd"));
	json_object_update_new(settings, json_pack("{s:O*}", "masked_values",
	                                           json_object_get(server, "masked_values")));
	connection_load_from_config(gateway, id, json_incref(settings));
	return true;
}

bool
config_servers_load(struct gateway *gateway, struct error *err)
{
	const char *path = gateway->options->config_path;
	json_auto_t *servers = path ? servers_load(path, err) : json_array();
	struct api_error api_err;
	const json_t *server;
	size_t i;

	if (!servers)
		return false;
	/*
	 * A server removed from the file stays dormant and keeps its enabled tools, in case it is
	 * restored.
	 */
	database_begin(gateway->state.db);
	database_execute(gateway->state.db,
	                 "UPDATE connections SET is_dormant = 1 WHERE fingerprint IS NOT NULL", "");
	if (!database_commit(gateway->state.db, err))
		return false;
	json_array_foreach (servers, i, server)
		if (!load_server(gateway, server, &api_err))
			log_warning("%s: the server %s is skipped: %s", path,
			            row_get_text(server, "name"), api_err.error.message);
	return true;
}
