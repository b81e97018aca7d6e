#include "capture/witness/witness_state.h"

#include <errno.h>
#include <unistd.h>

#include "capture/database/database.h"
#include "capture/witness/watermark.h"
#include "formats/base/digest.h"
#include "formats/base/memory.h"
#include "formats/ledger/encoding.h"
#include "formats/os/clock.h"
#include "formats/os/file.h"

#define DATABASE_PATH_FORMAT "%s/witness.db"

static const char *const migrations[] = {
    "CREATE TABLE version (state_id TEXT NOT NULL, change_count INTEGER NOT NULL);"
    "INSERT INTO version VALUES (lower(hex(randomblob(16))), 0);"
    "CREATE TABLE keys (public_key TEXT PRIMARY KEY, latest_timestamp INTEGER NOT NULL,"
    " start_count INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE checkpoints (origin TEXT, size INTEGER, root TEXT NOT NULL,"
    " timestamp INTEGER NOT NULL, note TEXT NOT NULL, PRIMARY KEY (origin, size)) WITHOUT ROWID;"
    "CREATE TABLE forks (origin TEXT NOT NULL, proven INTEGER NOT NULL, size INTEGER NOT NULL,"
    " root TEXT NOT NULL, received TEXT NOT NULL, cosigned TEXT NOT NULL, rejected TEXT NOT NULL,"
    " proof TEXT NOT NULL, UNIQUE (origin, proven, size, root))",
    nullptr,
};

struct witness_state {
	char *path;
	struct database *db;
	struct watermark *watermark;
	struct public_key_hex key;
	struct state_version version;
};

static struct digest
encode_root(const struct merkle_hash *root)
{
	struct digest digest;

	hex_encode(digest.hex, root->bytes, sizeof(root->bytes));
	return digest;
}

/* Requires the watermark's lock. Leaves no transaction open on failure. */
static bool
begin_checked_transaction(struct witness_state *state, struct error *err)
{
	database_begin(state->db);
	json_auto_t *row = database_query_row(state->db, "SELECT * FROM version", "");
	struct bytes state_id = row_get_bytes(row, "state_id");

	if (database_has_failed(state->db))
		return database_commit(state->db, err);
	if (hex_is_valid(state_id, STATE_ID_HEX_LEN)) {
		memcpy(state->version.state_id, state_id.ptr, state_id.len);
		state->version.change_count = (uint64_t)row_get_int(row, "change_count");
		if (watermark_check_version(state->watermark, &state->version, err))
			return true;
	} else {
		error_set(err, "the table `version` is corrupt");
	}
	error_add_prefix(err, "%s", state->path);
	database_rollback(state->db);
	return false;
}

bool
witness_state_begin(struct witness_state *state, struct error *err)
{
	if (!watermark_lock(state->watermark, err))
		return false;
	if (begin_checked_transaction(state, err))
		return true;
	watermark_unlock(state->watermark);
	return false;
}

bool
witness_state_commit(struct witness_state *state, struct error *err)
{
	bool is_committed = database_commit(state->db, err) &&
	                    watermark_write_version(state->watermark, &state->version, err);

	watermark_unlock(state->watermark);
	return is_committed;
}

static bool
open_database(struct witness_state *state, const char *directory, struct error *err)
{
	if (access(state->path, F_OK) != 0 && errno == ENOENT &&
	    !watermark_check_version(state->watermark, &(struct state_version){}, err)) {
		error_add_prefix(err, "%s does not exist", state->path);
		return false;
	}
	if (!file_create_directory(directory, err))
		return false;
	state->db = database_open(state->path, migrations, DURABILITY_FULL, err);
	return state->db && file_sync_directory(directory, err);
}

static bool
initialize_state(struct witness_state *state, const char *directory, struct error *err)
{
	if (!watermark_lock(state->watermark, err))
		return false;
	if (!open_database(state, directory, err) || !begin_checked_transaction(state, err))
		return false;
	/*
	 * Always write: the commit also syncs a transaction that a killed process wrote but did not
	 * sync, which SQLite has recovered and this process may cosign again without a write.
	 */
	database_execute(state->db,
	                 "INSERT INTO keys VALUES (?, 0, 1)"
	                 " ON CONFLICT DO UPDATE SET start_count = start_count + 1",
	                 "s", state->key.text);
	return witness_state_commit(state, err);
}

struct witness_state *
witness_state_open(const char *directory, const char *watermark_path, const struct public_key *key,
                   struct error *err)
{
	struct witness_state *state = memory_calloc(sizeof(*state));

	state->path = memory_printf(DATABASE_PATH_FORMAT, directory);
	state->key = public_key_to_hex(key);
	state->watermark = watermark_open(watermark_path, key, err);
	if (state->watermark && initialize_state(state, directory, err))
		return state;
	witness_state_close(state);
	return nullptr;
}

void
witness_state_close(struct witness_state *state)
{
	if (!state)
		return;
	database_close(state->db);
	watermark_close(state->watermark);
	free(state->path);
	free(state);
}

/* Takes ownership of `row`. A corrupt root is returned as zeros, which no tree has. */
static struct cosigned_checkpoint
convert_checkpoint_row(json_t *row)
{
	struct bytes root = row_get_bytes(row, "root");
	struct cosigned_checkpoint checkpoint = {
	    .exists = row != nullptr,
	    .size = (uint64_t)row_get_int(row, "size"),
	    .timestamp_s = row_get_int(row, "timestamp"),
	};

	if (hex_is_valid(root, DIGEST_HEX_LEN))
		hex_decode(checkpoint.root.bytes, root);
	json_decref(row);
	return checkpoint;
}

struct cosigned_checkpoint
witness_state_get_latest(struct witness_state *state, struct bytes origin)
{
	return convert_checkpoint_row(database_query_row(
	    state->db,
	    "SELECT size, root, timestamp FROM checkpoints WHERE origin = ? ORDER BY size DESC",
	    "b", origin));
}

struct cosigned_checkpoint
witness_state_find_size(struct witness_state *state, struct bytes origin, uint64_t size)
{
	return convert_checkpoint_row(database_query_row(
	    state->db,
	    "SELECT size, root, timestamp FROM checkpoints WHERE origin = ? AND size = ?", "bi",
	    origin, (int64_t)size));
}

int64_t
witness_state_get_latest_timestamp(struct witness_state *state)
{
	return database_query_int(state->db,
	                          "SELECT latest_timestamp FROM keys WHERE public_key = ?", "s",
	                          state->key.text);
}

static void
record_tree_change(struct witness_state *state, const struct checkpoint *checkpoint)
{
	struct digest root = encode_root(&checkpoint->root);

	state->version.change_count++;
	database_execute(state->db, "UPDATE version SET change_count = ?", "i",
	                 (int64_t)state->version.change_count);
	database_execute(state->db,
	                 "DELETE FROM checkpoints WHERE origin = ?1 AND size <= (SELECT size FROM"
	                 " checkpoints WHERE origin = ?1 ORDER BY size DESC LIMIT 1 OFFSET ?2)",
	                 "bi", checkpoint->origin, WITNESS_HISTORY_MAX);
	/* Anyone can submit an honest checkpoint with an invalid proof before the log does. */
	database_execute(
	    state->db,
	    "DELETE FROM forks WHERE origin = ? AND proven = 0 AND size = ? AND root = ?", "bib",
	    checkpoint->origin, (int64_t)checkpoint->size, digest_get_hex(&root));
}

void
witness_state_store_checkpoint(struct witness_state *state, const struct checkpoint *checkpoint,
                               struct bytes note, int64_t timestamp_s)
{
	bool is_new = !witness_state_find_size(state, checkpoint->origin, checkpoint->size).exists;
	struct digest root = encode_root(&checkpoint->root);

	database_execute(state->db, "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)",
	                 "bibib", checkpoint->origin, (int64_t)checkpoint->size,
	                 digest_get_hex(&root), timestamp_s, note);
	database_execute(state->db, "UPDATE keys SET latest_timestamp = ? WHERE public_key = ?",
	                 "is", timestamp_s, state->key.text);
	if (is_new)
		record_tree_change(state, checkpoint);
}

bool
witness_state_store_fork(struct witness_state *state, const struct fork_evidence *evidence)
{
	const struct checkpoint *checkpoint = evidence->checkpoint;
	struct digest root = encode_root(&checkpoint->root);
	[[gnu::cleanup(buffer_free)]] struct buffer proof = {};

	for (size_t i = 0; i < evidence->proof->count; i++) {
		encoding_append_hash(&proof, &evidence->proof->hashes[i]);
		buffer_append_char(&proof, '\n');
	}
	return database_execute(
	           state->db,
	           "INSERT OR IGNORE INTO forks SELECT ?1, ?2, ?3, ?4, ?5, note, ?6, ?7"
	           " FROM checkpoints WHERE origin = ?1 AND size = ?8"
	           " AND (SELECT count(*) FROM forks WHERE origin = ?1 AND proven = ?2) < ?9",
	           "biibtbbii", checkpoint->origin, (int64_t)evidence->is_proven,
	           (int64_t)checkpoint->size, digest_get_hex(&root), timestamp_get_realtime(),
	           evidence->note, buffer_get_bytes(&proof), (int64_t)evidence->cosigned_size,
	           WITNESS_FORKS_MAX) > 0;
}

bool
witness_state_read_note(struct witness_state *state, struct bytes origin, struct buffer *note,
                        struct error *err)
{
	if (!witness_state_begin(state, err))
		return false;
	json_auto_t *row = database_query_row(
	    state->db, "SELECT note FROM checkpoints WHERE origin = ? ORDER BY size DESC", "b",
	    origin);

	buffer_append(note, row_get_bytes(row, "note"));
	return witness_state_commit(state, err);
}

static json_t *
query_forks(struct database *db, struct error *err)
{
	json_t *row;
	size_t index;

	database_begin(db);
	json_auto_t *rows = database_query_rows(
	    db,
	    "SELECT origin, proven, received, cosigned, rejected, proof FROM forks ORDER BY rowid",
	    "");

	if (!database_commit(db, err))
		return nullptr;
	json_array_foreach (rows, index, row)
		json_object_set_new(row, "proven", json_boolean(row_get_int(row, "proven")));
	return json_incref(rows);
}

json_t *
witness_state_list_forks(const char *directory, struct error *err)
{
	AUTO_FREE char *path = memory_printf(DATABASE_PATH_FORMAT, directory);

	if (access(path, F_OK) != 0) {
		error_set(err, "%s: %s", path, strerror(errno));
		return nullptr;
	}
	struct database *db = database_open(path, migrations, DURABILITY_FULL, err);
	json_t *forks = db ? query_forks(db, err) : nullptr;

	database_close(db);
	return forks;
}
