#include "capture/gateway/http/auth/clients.h"

#include "capture/gateway/http/auth/metadata.h"
#include "capture/gateway/http/auth/redirects.h"
#include "formats/base/random.h"
#include "formats/base/utf8.h"
#include "formats/os/clock.h"

static constexpr size_t CLIENT_ID_HEX_LEN = 32;
static constexpr size_t CLIENT_NAME_MAX_BYTES = 100;
static constexpr size_t REDIRECT_URIS_MAX = 10;
/*
 * Limit on clients that no user has authorized. At the limit, the oldest one is evicted if it is
 * older than UNUSED_MIN_AGE_US.
 */
static constexpr int64_t UNUSED_CLIENTS_MAX = 500;
static constexpr int64_t UNUSED_MIN_AGE_US = 600 * SECOND_US;
static constexpr int64_t UNUSED_RETENTION_US = 7 * DAY_US;
static constexpr int64_t INACTIVE_RETENTION_US = 180 * DAY_US;

json_t *
auth_find_client(const struct request_context *request, const char *id)
{
	return database_query_row(request->gateway->state.db, "SELECT * FROM clients WHERE id = ?",
	                          "s", id);
}

static const char *
validate_redirect_uris(const json_t *redirects)
{
	const json_t *uri;
	size_t i;

	if (json_array_size(redirects) == 0 || json_array_size(redirects) > REDIRECT_URIS_MAX)
		return "redirect_uris must be an array of 1 to 10 strings";
	json_array_foreach (redirects, i, uri) {
		const char *error_message =
		    redirect_validate_uri(json_is_string(uri) ? json_string_value(uri) : "");

		if (error_message)
			return error_message;
	}
	return nullptr;
}

static bool
is_absent_or_contains(const json_t *array, const char *expected)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (bytes_equal_string(jansson_get_bytes(json_array_get(array, i)), expected))
			return true;
	return !array || json_is_null(array);
}

/* Deletes expired clients. Returns true if there is capacity for another unused client. */
static bool
evict_clients(struct database *db)
{
	int64_t now = timestamp_get_realtime();

	database_execute(
	    db,
	    "DELETE FROM clients WHERE (used_at IS NULL AND created_at < ?) OR (used_at < ?"
	    " AND NOT EXISTS (SELECT 1 FROM consents WHERE client = id))",
	    "tt", now - UNUSED_RETENTION_US, now - INACTIVE_RETENTION_US);
	return database_query_int(db, "SELECT count(*) FROM clients WHERE used_at IS NULL", "") <
	           UNUSED_CLIENTS_MAX ||
	       database_execute(db,
	                        "DELETE FROM clients WHERE id = (SELECT id FROM clients"
	                        " WHERE used_at IS NULL AND created_at < ? ORDER BY created_at)",
	                        "t", now - UNUSED_MIN_AGE_US) > 0;
}

static void
store_client(struct request_context *request, json_t *client)
{
	struct database *db = request->gateway->state.db;
	struct bytes secret = row_get_bytes(client, "client_secret");
	struct digest secret_hash = digest_compute(secret);
	[[gnu::cleanup(buffer_free)]] struct buffer redirects = {};
	struct error err;

	database_begin(db);
	bool has_capacity = evict_clients(db);
	jansson_append(&redirects, json_incref(json_object_get(client, "redirect_uris")),
	               JSON_COMPACT);
	if (has_capacity)
		database_execute(db, "INSERT INTO clients VALUES (?, ?, ?, ?, ?, NULL)", "ssbbt",
		                 row_get_text(client, "client_id"),
		                 row_get_text(client, "client_name"), buffer_get_bytes(&redirects),
		                 secret.ptr ? digest_get_hex(&secret_hash) : NO_BYTES,
		                 timestamp_get_realtime());
	if (!database_commit(db, &err)) {
		auth_send_error(request, 500, "server_error",
		                "cannot write the gateway's state database");
	} else if (!has_capacity) {
		request_add_retry_after(request, (unsigned)(UNUSED_MIN_AGE_US / SECOND_US));
		auth_send_error(request, 429, "temporarily_unavailable",
		                "too many recent client registrations");
	} else {
		request_send_json(request, 201, json_incref(client));
	}
}

/* A missing or unsupported token_endpoint_auth_method registers a public client ("none"). */
static json_t *
build_client(const struct request_context *request)
{
	const char *name = request_get_field(request, "client_name");
	struct bytes method = row_get_bytes(request->fields, "token_endpoint_auth_method");
	bool has_secret = bytes_equal_string(method, "client_secret_post") ||
	                  bytes_equal_string(method, "client_secret_basic");
	struct secret_text secret = secret_generate("client");
	char id[CLIENT_ID_HEX_LEN + 1];

	generate_random_hex(id, CLIENT_ID_HEX_LEN);
	return json_pack(
	    "{s:s, s:I, s:o, s:O, s:s, s:[s, s], s:[s], s:s*, s:o*}", "client_id", id,
	    "client_id_issued_at", (json_int_t)(timestamp_get_realtime() / SECOND_US),
	    "client_name",
	    jansson_new_string(utf8_truncate(bytes_from_string(name ? name : "An unnamed client"),
	                                     CLIENT_NAME_MAX_BYTES)),
	    "redirect_uris", json_object_get(request->fields, "redirect_uris"),
	    "token_endpoint_auth_method", has_secret ? method.ptr : "none", "grant_types",
	    "authorization_code", "refresh_token", "response_types", "code", "client_secret",
	    has_secret ? secret.text : nullptr, "client_secret_expires_at",
	    has_secret ? json_integer(0) : nullptr);
}

void
auth_register_client(struct request_context *request)
{
	struct api_error api_err;

	if (!request_read_json(request, &api_err)) {
		auth_send_error(request, 400, "invalid_client_metadata", api_err.error.message);
		return;
	}
	const char *error_message =
	    validate_redirect_uris(json_object_get(request->fields, "redirect_uris"));

	if (error_message) {
		auth_send_error(request, 400, "invalid_redirect_uri", error_message);
	} else if (!is_absent_or_contains(json_object_get(request->fields, "grant_types"),
	                                  "authorization_code") ||
	           !is_absent_or_contains(json_object_get(request->fields, "response_types"),
	                                  "code")) {
		auth_send_error(request, 400, "invalid_client_metadata",
		                "grant_types must include authorization_code, and response_types "
		                "must include code");
	} else {
		json_auto_t *client = build_client(request);

		store_client(request, client);
	}
}
