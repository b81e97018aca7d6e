#include "capture/state/state.h"

#include <sodium.h>
#include <unistd.h>

#include "formats/base/memory.h"
#include "formats/os/file.h"
#include "formats/os/xdg.h"

#define KEY_BYTES crypto_aead_xchacha20poly1305_ietf_KEYBYTES
#define NONCE_BYTES crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define TAG_BYTES crypto_aead_xchacha20poly1305_ietf_ABYTES
#define BASE64_VARIANT sodium_base64_VARIANT_URLSAFE_NO_PADDING

/* Never edit a released migration: append one for each new schema version. */
static const char *const migrations[] = {
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
    "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE,"
    " password TEXT NOT NULL, is_admin INTEGER NOT NULL, created_at TEXT NOT NULL,"
    " disabled_at TEXT);"
    "CREATE TABLE tokens (hash TEXT PRIMARY KEY, kind TEXT NOT NULL, family TEXT NOT NULL,"
    " user INTEGER NOT NULL, scopes INTEGER NOT NULL, client TEXT, audience TEXT, redirect TEXT,"
    " challenge TEXT, created_at TEXT NOT NULL, expires_at TEXT NOT NULL, spent_at TEXT);"
    "CREATE INDEX tokens_by_family ON tokens (family);"
    "CREATE TABLE clients (id TEXT PRIMARY KEY, name TEXT NOT NULL, redirects TEXT NOT NULL,"
    " secret_hash TEXT, created_at TEXT NOT NULL, used_at TEXT);"
    "CREATE TABLE consents (client TEXT NOT NULL, user INTEGER NOT NULL, asked INTEGER NOT NULL,"
    " granted INTEGER NOT NULL, created_at TEXT NOT NULL, PRIMARY KEY (client, user, asked));"
    "CREATE TABLE connections (id TEXT PRIMARY KEY, name TEXT NOT NULL, prefix TEXT NOT NULL,"
    " manager INTEGER NOT NULL, is_shared INTEGER NOT NULL, origin TEXT NOT NULL, sealed TEXT,"
    " fingerprint TEXT UNIQUE, is_dormant INTEGER NOT NULL DEFAULT 0,"
    " is_reachable INTEGER NOT NULL DEFAULT 0, created_at TEXT NOT NULL, discovered_at TEXT,"
    " revoked_at TEXT);"
    "CREATE TABLE credentials (connection TEXT NOT NULL, user INTEGER NOT NULL,"
    " handle TEXT NOT NULL, sealed TEXT NOT NULL, PRIMARY KEY (connection, user));"
    "CREATE TABLE capabilities (id TEXT PRIMARY KEY, connection TEXT NOT NULL, tool TEXT NOT NULL,"
    " contract TEXT NOT NULL, descriptor TEXT NOT NULL, state TEXT NOT NULL, effect_class TEXT,"
    " discovered_at TEXT NOT NULL, reviewed_at TEXT);"
    "CREATE INDEX capabilities_by_tool ON capabilities (connection, tool);"
    "CREATE TABLE changes (id INTEGER PRIMARY KEY AUTOINCREMENT, action TEXT NOT NULL, actor TEXT,"
    " server TEXT, subject TEXT, effect_class TEXT);"
    "CREATE TABLE signing_keys (key TEXT PRIMARY KEY);"
    "CREATE TABLE logs (file TEXT PRIMARY KEY)",

    "CREATE INDEX tokens_by_user ON tokens (user, client);"
    "CREATE INDEX consents_by_user ON consents (user);"
    "CREATE INDEX clients_by_use ON clients (used_at, created_at);"
    "CREATE INDEX capabilities_by_state ON capabilities (connection, state, tool)",
    nullptr,
};

static bool
load_key(struct state *state, const char *path, struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer file = {};
	bool loaded = file_read(path, KIB, &file, err);
	struct bytes hex = bytes_trim(buffer_get_bytes(&file));
	size_t len = 0;

	if (!loaded)
		error_add_prefix(err, "cannot read the gateway's credential encryption key");
	else if (sodium_hex2bin(state->encryption_key, KEY_BYTES, hex.ptr, hex.len, nullptr, &len,
	                        nullptr) != 0 ||
	         len != KEY_BYTES)
		loaded = FAIL(err, "%s: invalid encryption key: expected %u hex digits", path,
		              2 * KEY_BYTES);
	sodium_memzero(file.ptr, file.len);
	return loaded;
}

static bool
generate_key(struct state *state, const char *path, struct error *err)
{
	char hex[2 * KEY_BYTES + 1];

	crypto_aead_xchacha20poly1305_ietf_keygen(state->encryption_key);
	sodium_bin2hex(hex, sizeof(hex), state->encryption_key, KEY_BYTES);
	hex[2 * KEY_BYTES] = '\n';
	bool saved = file_replace(path, (struct bytes){hex, sizeof(hex)}, 0600, err);
	sodium_memzero(hex, sizeof(hex));
	return saved;
}

static bool
load_and_verify_key(struct state *state, const char *path, struct error *err)
{
	json_auto_t *stored =
	    database_query_row(state->db, "SELECT value FROM facts WHERE name = 'sealing key'", "");

	if (!(stored || access(path, F_OK) == 0 ? load_key : generate_key)(state, path, err))
		return false;
	struct digest key_fingerprint = state_compute_fingerprint(state, json_null());
	if (!stored)
		database_execute(state->db, "INSERT INTO facts VALUES ('sealing key', ?)", "b",
		                 digest_get_hex(&key_fingerprint));
	return !stored ||
	       bytes_equal(row_get_bytes(stored, "value"), digest_get_hex(&key_fingerprint)) ||
	       FAIL(err, "%s: is not the key that encrypted this gateway's credentials", path);
}

/* The transaction prevents two concurrent first runs from generating different keys. */
static bool
init_key(struct state *state, struct error *err)
{
	AUTO_FREE char *path = memory_printf("%s/credentials.key", state->directory);

	state->encryption_key = sodium_malloc(KEY_BYTES);
	if (!state->encryption_key)
		memory_exit_exhausted();
	database_begin(state->db);
	return load_and_verify_key(state, path, err) && database_commit(state->db, err);
}

bool
state_open(struct state *state, const char *directory, struct error *err)
{
	*state = (struct state){};
	if (directory && !*directory)
		return FAIL(err, "--state is empty");
	state->directory = directory ? memory_copy_string(bytes_from_string(directory))
	                             : xdg_get_default_path(DEFAULT_PATH_GATEWAY_STATE, err);
	if (state->directory && file_create_directory(state->directory, err)) {
		AUTO_FREE char *path = memory_printf("%s/gateway.db", state->directory);

		state->db = database_open(path, migrations, DURABILITY_FULL, err);
	}
	if (state->db && init_key(state, err))
		return true;
	state_close(state);
	return false;
}

void
state_close(struct state *state)
{
	database_close(state->db);
	sodium_free(state->encryption_key);
	free(state->directory);
	*state = (struct state){};
}

static struct buffer
serialize_sorted_json(const json_t *value)
{
	struct buffer text = {};

	jansson_append(&text, json_deep_copy(value), JSON_COMPACT | JSON_SORT_KEYS);
	return text;
}

char *
state_encrypt(const struct state *state, const char *associated_data, const json_t *value)
{
	[[gnu::cleanup(buffer_free)]] struct buffer plaintext = serialize_sorted_json(value);
	size_t box_len = NONCE_BYTES + plaintext.len + TAG_BYTES;
	size_t text_size = sodium_base64_encoded_len(box_len, BASE64_VARIANT);
	AUTO_FREE uint8_t *box = memory_calloc(box_len);

	randombytes_buf(box, NONCE_BYTES);
	crypto_aead_xchacha20poly1305_ietf_encrypt(
	    box + NONCE_BYTES, nullptr, (uint8_t *)plaintext.ptr, plaintext.len,
	    (const uint8_t *)associated_data, strlen(associated_data), nullptr, box,
	    state->encryption_key);
	char *ciphertext =
	    sodium_bin2base64(memory_calloc(text_size), text_size, box, box_len, BASE64_VARIANT);
	sodium_memzero(plaintext.ptr, plaintext.len);
	return ciphertext;
}

json_t *
state_decrypt(const struct state *state, const char *associated_data, struct bytes ciphertext)
{
	AUTO_FREE uint8_t *box = memory_calloc(ciphertext.len + NONCE_BYTES);
	uint8_t *payload = box + NONCE_BYTES;
	json_t *value = nullptr;
	struct error ignored;
	size_t len;

	if (ciphertext.ptr &&
	    sodium_base642bin(box, ciphertext.len, ciphertext.ptr, ciphertext.len, nullptr, &len,
	                      nullptr, BASE64_VARIANT) == 0 &&
	    len >= NONCE_BYTES + TAG_BYTES &&
	    crypto_aead_xchacha20poly1305_ietf_decrypt(
	        payload, nullptr, nullptr, payload, len - NONCE_BYTES,
	        (const uint8_t *)associated_data, strlen(associated_data), box,
	        state->encryption_key) == 0)
		value = jansson_parse(
		    (struct bytes){(char *)payload, len - NONCE_BYTES - TAG_BYTES}, &ignored);
	sodium_memzero(box, ciphertext.len);
	return value;
}

struct digest
state_compute_fingerprint(const struct state *state, const json_t *value)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = serialize_sorted_json(value);
	uint8_t hash[DIGEST_HEX_LEN / 2];
	struct digest digest;

	crypto_generichash(hash, sizeof(hash), (uint8_t *)text.ptr, text.len, state->encryption_key,
	                   KEY_BYTES);
	hex_encode(digest.hex, hash, sizeof(hash));
	return digest;
}

void
state_record_event(struct state *state, struct permission_event event)
{
	database_execute(state->db, "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", "sssss",
	                 event.action, event.actor, event.server, event.subject,
	                 event.effect_class);
}
