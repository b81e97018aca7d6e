#include "capture/state/connection_store.h"

#include "capture/recorder/known_secrets.h"
#include "capture/transport/http_headers.h"
#include "capture/transport/url.h"
#include "formats/base/ascii.h"
#include "formats/base/memory.h"
#include "formats/base/random.h"
#include "formats/json/fields.h"
#include "formats/mcp/revision.h"
#include "formats/os/clock.h"

/* Every connection stays in memory and is probed once a minute. */
static constexpr int CONNECTIONS_PER_USER_MAX = 200;
/* HTTP servers commonly reject larger headers. */
static constexpr size_t CREDENTIAL_MAX_BYTES = 8 * KIB;

bool
members_check_allowed(const json_t *object, const char *description, const char *allowed_keys,
                      struct api_error *api_err)
{
	/* jansson has no iterator for a const object. */
	json_auto_t *copy = json_deep_copy(object);
	struct error err;

	return fields_check_keys(copy, allowed_keys, &err) ||
	       API_FAIL(api_err, INVALID_REQUEST, "%s: %s", description, err.message);
}

bool
member_check_type(const json_t *object, const char *name, json_type type, struct api_error *api_err)
{
	struct error err;

	return fields_check_type(object, name, type, &err) ||
	       API_FAIL(api_err, INVALID_REQUEST, "%s", err.message);
}

bool
member_parse_number(const json_t *object, const char *name, uint64_t min, uint64_t max,
                    uint64_t *out, struct api_error *api_err)
{
	struct error err;

	return fields_get_bounded_uint(object, name, min, max, out, &err) ||
	       API_FAIL(api_err, INVALID_REQUEST, "%s", err.message);
}

static bool
is_reserved_header(const char *name)
{
	HTTP_HEADERS(no_headers);

	return http_header_is_hop_by_hop(&no_headers, name) ||
	       ascii_starts_with_nocase(bytes_from_string(name), "Mcp-") ||
	       http_list_contains("Accept, Content-Type, Last-Event-ID", name);
}

bool
connection_header_is_allowed(struct bytes name)
{
	if (!http_is_token(name))
		return false;
	AUTO_FREE char *text = memory_copy_string(name);

	return !is_reserved_header(text);
}

static bool
is_valid_header_value(struct bytes value)
{
	return value.ptr && value.len <= CREDENTIAL_MAX_BYTES &&
	       http_header_is_valid(BYTES("any"), value);
}

bool
credential_template_is_valid(struct bytes template)
{
	struct bytes placeholder = BYTES(CREDENTIAL_PLACEHOLDER);

	if (!is_valid_header_value(template))
		return false;
	const char *first = memmem(template.ptr, template.len, placeholder.ptr, placeholder.len);

	return first && !bytes_contains(bytes_from_range(first + 1, template.ptr + template.len),
	                                placeholder);
}

static bool
check_public_headers(json_t *headers, struct api_error *api_err)
{
	const json_t *value;
	const char *name;

	if (!json_is_object(headers) || json_object_size(headers) > PUBLIC_HEADERS_MAX)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "config.public_headers must be an object with at most %zu members",
		                PUBLIC_HEADERS_MAX);
	json_object_foreach (headers, name, value) {
		if (!connection_header_is_allowed(bytes_from_string(name)))
			return API_FAIL(api_err, INVALID_REQUEST,
			                "config.public_headers contains a header name that is "
			                "invalid or reserved by MCP or HTTP");
		if (!is_valid_header_value(jansson_get_bytes(value)))
			return API_FAIL(
			    api_err, INVALID_REQUEST,
			    "config.public_headers.%.64s must be one line of at most %zu bytes",
			    name, CREDENTIAL_MAX_BYTES);
	}
	return true;
}

bool
credential_check(const json_t *credential, struct api_error *api_err)
{
	struct bytes kind = row_get_bytes(credential, "kind"),
	             value = row_get_bytes(credential, "value");
	struct bytes name = row_get_bytes(credential, "name");
	bool is_header = bytes_equal_string(kind, "header");

	if (!is_header && !bytes_equal_string(kind, "bearer"))
		return API_FAIL(
		    api_err, INVALID_REQUEST,
		    "credential.kind must be bearer or header, or on a new connection oauth2");
	if (!members_check_allowed(credential, "credential",
	                           is_header ? "kind, value, name, template" : "kind, value",
	                           api_err))
		return false;
	if (is_header && !connection_header_is_allowed(name))
		return API_FAIL(
		    api_err, INVALID_REQUEST,
		    "credential.name must be a valid header name that MCP and HTTP do not reserve");
	if (json_object_get(credential, "template") &&
	    !credential_template_is_valid(row_get_bytes(credential, "template")))
		return API_FAIL(
		    api_err, INVALID_REQUEST,
		    "credential.template must be one line that contains " CREDENTIAL_PLACEHOLDER
		    " once");
	value = value.ptr ? bytes_trim(value) : value;
	if (value.len < SECRET_MIN_BYTES || value.len > CREDENTIAL_MAX_BYTES ||
	    !http_header_is_valid(BYTES("any"), value))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "credential.value must be one line of %d to %zu bytes",
		                SECRET_MIN_BYTES, CREDENTIAL_MAX_BYTES);
	return true;
}

static bool
check_oauth_credential(const json_t *credential, struct api_error *api_err)
{
	static const char *const string_keys[] = {"client_id", "client_secret", "token_endpoint",
	                                          "authorization_endpoint", nullptr};
	const json_t *scopes = json_object_get(credential, "scopes"), *scope;
	bool scopes_are_text = !scopes || json_is_array(scopes) || json_is_string(scopes);
	size_t i;

	if (!members_check_allowed(
	        credential, "credential",
	        "kind, scopes, client_id, client_secret, token_endpoint, authorization_endpoint",
	        api_err))
		return false;
	for (const char *const *name = string_keys; *name; name++)
		if (json_object_get(credential, *name) && row_get_bytes(credential, *name).len == 0)
			return API_FAIL(api_err, INVALID_REQUEST, "credential.%s must be a string",
			                *name);
	json_array_foreach (scopes, i, scope)
		scopes_are_text &= json_is_string(scope);
	if (!scopes_are_text)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "credential.scopes must be an array of strings");
	if (!row_get_text(credential, "token_endpoint") !=
	    !row_get_text(credential, "authorization_endpoint"))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "credential.authorization_endpoint and credential.token_endpoint "
		                "must be set together");
	return row_get_text(credential, "client_id") ||
	       !row_get_text(credential, "client_secret") ||
	       API_FAIL(api_err, INVALID_REQUEST,
	                "credential.client_secret needs credential.client_id");
}

static bool
check_config(const json_t *config, struct api_error *api_err)
{
	const json_t *protocol = json_object_get(config, "protocol");
	struct error err;
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (json_object_get(config, "command"))
		return API_FAIL(
		    api_err, INVALID_REQUEST,
		    "config.command is not allowed: define stdio servers in the --config file");
	if (!members_check_allowed(config, "config", "endpoint, protocol, public_headers", api_err))
		return false;
	json_t *public_headers = json_object_get(config, "public_headers");

	if (public_headers && !check_public_headers(public_headers, api_err))
		return false;
	if (protocol && revision_from_string(jansson_get_bytes(protocol)) < REVISION_2025_03_26)
		return API_FAIL(api_err, INVALID_REQUEST,
		                "config.protocol must be one of " SUPPORTED_REVISIONS);
	if (!row_get_text(config, "endpoint"))
		return API_FAIL(api_err, INVALID_REQUEST,
		                "config.endpoint must be the server's URL");
	if (!url_parse(row_get_text(config, "endpoint"), &url, &err))
		return API_FAIL(api_err, INVALID_REQUEST, "config.endpoint: %s", err.message);
	return (!url.user && !url.password) || API_FAIL(api_err, INVALID_REQUEST,
	                                                "config.endpoint must not contain a user "
	                                                "name or password: set credential instead");
}

bool
visibility_parse(const json_t *value, bool *is_shared, struct api_error *api_err)
{
	*is_shared = bytes_equal_string(jansson_get_bytes(value), "shared");
	return *is_shared || bytes_equal_string(jansson_get_bytes(value), "private") ||
	       API_FAIL(api_err, INVALID_REQUEST, "visibility must be private or shared");
}

bool
connection_spec_parse(const json_t *request, struct connection_spec *out, struct api_error *api_err)
{
	const json_t *config = json_object_get(request, "config");
	const json_t *credential = json_object_get(request, "credential");
	const json_t *visibility = json_object_get(request, "visibility");
	bool is_oauth = bytes_equal_string(row_get_bytes(credential, "kind"), "oauth2");

	*out = (struct connection_spec){.name = row_get_text(request, "name")};
	if (!members_check_allowed(request, "the request",
	                           "family, name, config, credential, visibility", api_err))
		return false;
	if (!bytes_equal_string(row_get_bytes(request, "family"), "mcp"))
		return API_FAIL(api_err, INVALID_REQUEST, "family must be mcp");
	if (!out->name)
		return API_FAIL(api_err, INVALID_REQUEST, "name must be a string");
	if (json_is_null(credential))
		credential = nullptr;
	if (!check_config(config, api_err) ||
	    (visibility && !visibility_parse(visibility, &out->is_shared, api_err)) ||
	    (credential &&
	     !(is_oauth ? check_oauth_credential : credential_check)(credential, api_err)))
		return false;
	out->settings = json_deep_copy(config);
	if (is_oauth)
		json_object_set_new(out->settings, "oauth2", json_deep_copy(credential));
	else
		out->credential = credential;
	return true;
}

char *
connection_make_prefix(const char *name)
{
	struct buffer prefix = {};

	for (const unsigned char *c = (const unsigned char *)name; *c; c++)
		if ((*c & 0xC0) != 0x80)
			buffer_append_char(&prefix, ascii_is_alnum(*c) ? ascii_to_lower(*c) : '-');
	return buffer_get_string(&prefix);
}

static bool
is_valid_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if ((unsigned char)*c < 0x20 || *c == 0x7f)
			return false;
	return bytes_trim(bytes_from_string(name)).len > 0 &&
	       strlen(name) <= CONNECTION_NAME_MAX_BYTES;
}

bool
connection_check_name(struct state *state, const char *name, int64_t manager_id, bool is_shared,
                      const char *excluded_id, struct api_error *api_err)
{
	if (!is_valid_name(name))
		return API_FAIL(api_err, INVALID_REQUEST, "name must be one line of 1 to %d bytes",
		                CONNECTION_NAME_MAX_BYTES);
	/*
	 * The stored prefix differs from the name's if a --config server has reserved the latter.
	 */
	json_auto_t *stored = database_query_row(
	    state->db, "SELECT prefix FROM connections WHERE id = ?", "s", excluded_id);
	AUTO_FREE char *prefix = stored ? memory_copy_string(row_get_bytes(stored, "prefix"))
	                                : connection_make_prefix(name);
	/* A --config connection (manager 0) is visible to every current and future admin. */
	bool is_taken =
	    strcmp(prefix, BUILT_IN_PREFIX) == 0 ||
	    database_query_int(state->db,
	                       "SELECT count(*) FROM connections WHERE prefix = ? AND id IS NOT ?"
	                       " AND revoked_at IS NULL AND NOT is_dormant"
	                       " AND (? OR is_shared OR manager IN (0, ?))",
	                       "ssii", prefix, excluded_id,
	                       (int64_t)(is_shared || manager_id == NO_USER), manager_id) > 0;

	if (is_taken)
		API_FAIL(api_err, NAME_TAKEN,
		         "name: the tool prefix %s__ is already used by another connection",
		         prefix);
	return !is_taken;
}

/* Returns the AEAD associated data that binds a ciphertext to its row. The caller frees it. */
static char *
build_associated_data(const char *connection_id, int64_t user_id, const char *value_type)
{
	return memory_printf("%s %s %lld", value_type, connection_id, (long long)user_id);
}

void
credential_store(struct state *state, const char *connection_id, int64_t user_id,
                 const json_t *credential)
{
	char handle[CONNECTION_ID_LEN + 1];

	if (!credential) {
		database_execute(state->db,
		                 "DELETE FROM credentials WHERE connection = ? AND user = ?", "si",
		                 connection_id, user_id);
		return;
	}
	AUTO_FREE char *associated_data =
	    build_associated_data(connection_id, user_id, "credential");
	AUTO_FREE char *ciphertext = state_encrypt(state, associated_data, credential);

	generate_random_hex(handle, CONNECTION_ID_LEN);
	database_execute(state->db,
	                 "INSERT INTO credentials VALUES (?, ?, 'cred_' || ?, ?)"
	                 " ON CONFLICT DO UPDATE SET sealed = ?4",
	                 "siss", connection_id, user_id, handle, ciphertext);
}

json_t *
credential_decrypt(const struct state *state, const json_t *row)
{
	AUTO_FREE char *associated_data = build_associated_data(
	    row_get_text(row, "connection"), row_get_int(row, "user"), "credential");

	return state_decrypt(state, associated_data, row_get_bytes(row, "sealed"));
}

json_t *
connection_decrypt_settings(const struct state *state, const json_t *row)
{
	AUTO_FREE char *associated_data = build_associated_data(
	    row_get_text(row, "id"), row_get_int(row, "manager"), "connection");

	return state_decrypt(state, associated_data, row_get_bytes(row, "sealed"));
}

/*
 * Returns the URL's origin or the command's base name: paths, queries and arguments often contain
 * secrets.
 */
static char *
get_display_origin(const json_t *settings)
{
	const char *command =
	    json_string_value(json_array_get(json_object_get(settings, "argv"), 0));
	struct error ignored;
	[[gnu::cleanup(url_free)]] struct url url = {};

	if (command)
		return memory_copy_string(bytes_from_string(basename(command)));
	if (!url_parse(row_get_text(settings, "endpoint"), &url, &ignored))
		return memory_copy_string(BYTES(""));
	return memory_copy_string(bytes_from_string(url.origin));
}

static void
insert_connection(struct state *state, const struct connection_spec *spec, int64_t manager_id,
                  struct bytes fingerprint, const char *id)
{
	AUTO_FREE char *associated_data = build_associated_data(id, manager_id, "connection");
	AUTO_FREE char *prefix = connection_make_prefix(spec->name);
	AUTO_FREE char *ciphertext =
	    fingerprint.ptr ? nullptr : state_encrypt(state, associated_data, spec->settings);
	AUTO_FREE char *origin = get_display_origin(spec->settings);

	database_execute(
	    state->db,
	    "INSERT INTO connections (id, name, prefix, manager, is_shared, origin, sealed,"
	    " fingerprint, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	    "sssiissbt", id, spec->name, prefix, manager_id, (int64_t)spec->is_shared, origin,
	    ciphertext, fingerprint, timestamp_get_realtime());
	credential_store(state, id, manager_id, spec->credential);
}

static bool
check_connection_limit(struct state *state, int64_t manager_id, struct api_error *api_err)
{
	return database_query_int(state->db,
	                          "SELECT count(*) FROM connections"
	                          " WHERE manager = ? AND revoked_at IS NULL AND NOT is_dormant",
	                          "i", manager_id) < CONNECTIONS_PER_USER_MAX ||
	       API_FAIL(api_err, TOO_MANY_CONNECTIONS, "a user can manage at most %d connections",
	                CONNECTIONS_PER_USER_MAX);
}

bool
connection_spec_store(struct state *state, const struct connection_spec *spec, int64_t manager_id,
                      struct bytes fingerprint, const char *actor_label,
                      char id[CONNECTION_ID_LEN + 1], struct api_error *api_err)
{
	database_begin(state->db);
	if (!connection_check_name(state, spec->name, manager_id, spec->is_shared, nullptr,
	                           api_err) ||
	    !check_connection_limit(state, manager_id, api_err)) {
		database_rollback(state->db);
		return false;
	}
	do
		generate_random_hex(id, CONNECTION_ID_LEN);
	while (database_query_int(state->db, "SELECT 1 FROM connections WHERE id = ?", "s", id));
	insert_connection(state, spec, manager_id, fingerprint, id);

	AUTO_FREE char *subject = memory_printf("mcp:%s", id);
	struct permission_event event = {"register", actor_label, spec->name, subject, nullptr};
	state_record_event(state, event);
	event.action = "share";
	if (spec->is_shared)
		state_record_event(state, event);
	return database_commit(state->db, &api_err->error) ||
	       api_error_set_storage_failure(api_err);
}

bool
connections_install(const char *state_directory, const char *user_name, json_t *request,
                    char id[CONNECTION_ID_LEN + 1], struct error *err)
{
	struct connection_spec spec = {};
	struct api_error api_err;
	struct state state;

	if (!state_open(&state, state_directory, err))
		return false;
	json_auto_t *manager = user_find_active(&state, user_name, &api_err.error);
	AUTO_FREE char *actor_label = user_get_os_actor();
	bool stored = manager && connection_spec_parse(request, &spec, &api_err) &&
	              connection_spec_store(&state, &spec, row_get_int(manager, "id"), NO_BYTES,
	                                    actor_label, id, &api_err);

	if (!stored)
		*err = api_err.error;
	json_decref(spec.settings);
	state_close(&state);
	return stored;
}
