#include "capture/gateway/model/receipt_index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/gateway/model/receipt_search.h"
#include "formats/base/ascii.h"
#include "formats/evidence/document.h"
#include "formats/os/log.h"

static constexpr size_t LOG_ID_OFFSET = sizeof("20270102T120000Z-") - 1; /* in a log's file name */
/* Batch size for indexing. Batching is faster and delays only one call per batch. */
static constexpr int PENDING_MAX = 64;

/* A call is `outcome_unknown` until its outcome is written, as in the evidence. */
static const char *const migrations[] = {
    "CREATE TABLE logs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, file TEXT NOT NULL,"
    " indexed INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE receipts (place INTEGER PRIMARY KEY, log INTEGER NOT NULL, seq INTEGER NOT NULL,"
    " call_at INTEGER NOT NULL, call_len INTEGER NOT NULL, time TEXT NOT NULL, actor TEXT,"
    " server TEXT, tool TEXT, capability TEXT, effect_class TEXT, outcome_at INTEGER,"
    " outcome_len INTEGER, operation TEXT NOT NULL DEFAULT 'outcome_unknown', reason TEXT,"
    " UNIQUE (log, seq));"
    "CREATE INDEX receipts_by_actor ON receipts (actor);"
    "CREATE INDEX writes_by_actor ON receipts (actor, time) WHERE effect_class = 'write'",
    "CREATE TABLE blocks (start INTEGER PRIMARY KEY, earliest TEXT, latest TEXT, actors TEXT,"
    " servers TEXT, tools TEXT, operations TEXT)",
    nullptr,
};

/* A log with entries in the open transaction. */
struct dirty_log {
	int64_t number, indexed_bytes;
};

struct receipt_index {
	struct state *state;
	struct database *db, *reader;
	char *store;
	struct map dirty_logs; /* by file; non-empty while a transaction is open */
	json_t *log_files;     /* file name by log id, oldest first; includes unsaved claims */
	char claimed_file[LOG_NAME_LEN + 1];
	bool is_stale;
	struct {
		struct record record;
		struct entry_location location;
	} pending[PENDING_MAX];
	size_t pending_count;
	struct arena arena; /* owns the strings in `pending` */
};

static void
add_log_file(struct receipt_index *index, const char *file)
{
	if (strlen(file) == LOG_NAME_LEN)
		json_object_setn_new(index->log_files, file + LOG_ID_OFFSET, ID_HEX_LEN,
		                     json_string(file));
}

bool
receipt_index_claim_log(struct receipt_index *index, const struct entry_location *location)
{
	if (strcmp(index->claimed_file, location->file) == 0)
		return true;
	add_log_file(index, location->file);
	if (database_execute(index->state->db, "INSERT OR IGNORE INTO logs VALUES (?)", "s",
	                     location->file) < 0)
		return false;
	memcpy(index->claimed_file, location->file, sizeof(index->claimed_file));
	return true;
}

/*
 * Returns the log's row number. Entries arrive in log order, so all bytes up to the end of
 * `location` are indexed.
 */
static int64_t
advance_log(struct receipt_index *index, const struct entry_location *location)
{
	bool added;

	if (index->dirty_logs.count == 0)
		database_begin(index->db);
	struct dirty_log *log =
	    map_put(&index->dirty_logs, bytes_from_string(location->file), &added);
	if (added) {
		database_execute(index->db, "INSERT OR IGNORE INTO logs (id, file) VALUES (?, ?)",
		                 "ss", location->log, location->file);
		log->number = database_query_int(index->db, "SELECT number FROM logs WHERE id = ?",
		                                 "s", location->log);
	}
	log->indexed_bytes = (int64_t)(location->offset + location->len);
	return log->number;
}

static void
index_entry(struct receipt_index *index, const struct record *record,
            const struct entry_location *location)
{
	int64_t log = advance_log(index, location), offset = (int64_t)location->offset,
	        len = (int64_t)location->len;

	if (record->kind == KIND_CALL)
		database_execute(
		    index->db,
		    "INSERT OR IGNORE INTO receipts (log, seq, call_at, call_len, time, actor,"
		    " server, tool, capability, effect_class)"
		    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		    "iiiitbbbbb", log, (int64_t)location->seq, offset, len, location->time_us,
		    record->actor, record->server, record->tool, record->capability,
		    record->effect_class);
	else if (record->kind == KIND_OUTCOME)
		database_execute(
		    index->db,
		    "UPDATE receipts SET outcome_at = ?, outcome_len = ?, operation = ?,"
		    " reason = ? WHERE log = ? AND seq = ?",
		    "iisbii", offset, len, operation_to_string(record->operation), record->reason,
		    log, (int64_t)record->call.value);
}

/* Must be called before every query of the index. */
static void
flush_pending_entries(struct receipt_index *index)
{
	for (size_t i = 0; i < index->pending_count; i++)
		index_entry(index, &index->pending[i].record, &index->pending[i].location);
	if (index->pending_count > 0)
		receipt_search_summarize_blocks(index->db);
	index->pending_count = 0;
	arena_reset(&index->arena);
}

static struct record *
add_pending_entry(struct receipt_index *index, const struct entry_location *location)
{
	if (index->pending_count == PENDING_MAX)
		flush_pending_entries(index);
	index->pending[index->pending_count].location = *location;
	return &index->pending[index->pending_count++].record;
}

void
receipt_index_add_call(struct receipt_index *index, const struct record *call,
                       const struct entry_location *location)
{
	struct record *pending = add_pending_entry(index, location);

	*pending = (struct record){
	    .kind = KIND_CALL,
	    .actor = arena_copy_bytes(&index->arena, call->actor),
	    .server = arena_copy_bytes(&index->arena, call->server),
	    .tool = arena_copy_bytes(&index->arena, call->tool),
	    .capability = arena_copy_bytes(&index->arena, call->capability),
	    .effect_class = arena_copy_bytes(&index->arena, call->effect_class),
	};
}

void
receipt_index_add_outcome(struct receipt_index *index, const struct call_outcome *outcome)
{
	*add_pending_entry(index, &outcome->location) = (struct record){
	    .kind = KIND_OUTCOME,
	    .call = RECORD_NUMBER(outcome->call_location.seq),
	    .operation = outcome->operation,
	    .reason = bytes_from_string(outcome->reason),
	};
}

static bool
commit_index(struct receipt_index *index, struct error *err)
{
	flush_pending_entries(index);
	if (index->dirty_logs.count == 0)
		return true;
	for (struct dirty_log *log = map_get_first(&index->dirty_logs); log;
	     log = map_get_next(log))
		if (!index->is_stale)
			database_execute(index->db, "UPDATE logs SET indexed = ? WHERE number = ?",
			                 "ii", log->indexed_bytes, log->number);
	map_clear(&index->dirty_logs);
	bool committed = database_commit(index->db, err);
	index->is_stale |= !committed;
	return committed;
}

/* Returns false to stop the iteration. `record` and `location` are valid only during the call. */
typedef bool entry_visitor_fn(void *context, const struct record *record,
                              const struct entry_location *location);

/*
 * Calls `visit` for each entry of `file` from the byte `offset` on. Skips a log that was moved out
 * of the store, a line that is no entry, and an incomplete last line.
 */
static void
visit_entries(const struct receipt_index *index, const char *file, int64_t offset,
              entry_visitor_fn *visit, void *context)
{
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	AUTO_FREE char *path = memory_printf("%s/%s", index->store, file);
	char *line = nullptr;
	FILE *stream = fopen(path, "re");
	struct entry_location location = {.offset = (uint64_t)offset};
	size_t capacity = 0;

	if (!stream)
		return;
	memcpy(location.file, file, LOG_NAME_LEN);
	memcpy(location.log, file + LOG_ID_OFFSET, ID_HEX_LEN);
	for (bool continues = fseeko(stream, offset, SEEK_SET) == 0; continues;
	     location.offset += location.len) {
		ssize_t len = getline(&line, &capacity, stream);
		struct error ignored;
		struct entry entry;

		if (len <= 0 || line[len - 1] != '\n')
			break;
		location.len = (uint64_t)len;
		struct scanner scanner = scanner_create((struct bytes){line, location.len});

		arena_reset(&arena);
		if (!entry_read(&scanner, &arena, &entry, &ignored))
			continue;
		location.seq = entry.record.seq;
		location.time_us = entry.record.time_us;
		continues = visit(context, &entry.record, &location);
	}
	free(line);
	fclose(stream);
}

static int64_t
get_indexed_bytes(struct receipt_index *index, const char *log_id)
{
	return database_query_int(index->db, "SELECT indexed FROM logs WHERE id = ?", "s", log_id);
}

static bool
index_visited_entry(void *context, const struct record *record,
                    const struct entry_location *location)
{
	struct receipt_index *index = context;

	index_entry(index, record, location);
	return !database_has_failed(index->db);
}

static bool
reindex_logs(struct receipt_index *index, struct error *err)
{
	const char *log_id;
	const json_t *file;

	index->is_stale = false;
	json_object_foreach (index->log_files, log_id, file)
		visit_entries(index, json_string_value(file), get_indexed_bytes(index, log_id),
		              index_visited_entry, index);
	receipt_search_summarize_blocks(index->db);
	return commit_index(index, err);
}

void
receipt_index_commit(struct receipt_index *index)
{
	struct error logged_err;

	commit_index(index, &logged_err);
	if (index->is_stale)
		reindex_logs(index, &logged_err);
}

static bool
open_index(struct receipt_index *index, const char *path, struct error *err)
{
	database_close(index->db);
	index->db = database_open(path, migrations, DURABILITY_NORMAL, err);
	if (!index->db)
		return false;
	/* Only the newest pages are reused, so the default 2 MB page cache is unnecessary. */
	database_execute(index->db, "PRAGMA cache_size = -512", "");
	return reindex_logs(index, err);
}

struct receipt_index *
receipt_index_open(struct state *state, const char *store, struct error *err)
{
	struct receipt_index *index = memory_calloc(sizeof(*index));
	AUTO_FREE char *path = memory_printf("%s/receipts.index", state->directory);

	index->state = state;
	index->store = memory_copy_string(bytes_from_string(store));
	index->dirty_logs = MAP_OF(struct dirty_log);
	index->log_files = json_object();
	json_auto_t *logs =
	    database_query_rows(state->db, "SELECT file FROM logs ORDER BY rowid", "");

	for (size_t i = 0; i < json_array_size(logs); i++)
		add_log_file(index, row_get_text(json_array_get(logs, i), "file"));
	bool opened = open_index(index, path, err);
	if (!opened && unlink(path) == 0) {
		log_warning("%s; rebuilding the index from the logs", err->message);
		opened = open_index(index, path, err);
	}
	if (opened)
		index->reader = database_open(path, migrations, DURABILITY_NORMAL, err);
	if (index->reader)
		return index;
	receipt_index_close(index);
	return nullptr;
}

void
receipt_index_close(struct receipt_index *index)
{
	struct error logged_err;

	if (!index)
		return;
	commit_index(index, &logged_err);
	database_close(index->reader);
	database_close(index->db);
	arena_free(&index->arena);
	json_decref(index->log_files);
	free(index->store);
	free(index);
}

struct database *
receipt_index_get_reader(struct receipt_index *index)
{
	receipt_index_commit(index);
	return index->is_stale ? nullptr : index->reader;
}

static bool
read_entry(int fd, int64_t offset, int64_t len, struct arena *arena, struct entry *out)
{
	char *line = arena_alloc(arena, (size_t)len);
	struct scanner scanner = scanner_create((struct bytes){line, (size_t)len});
	struct error ignored;

	return pread(fd, line, (size_t)len, offset) == len &&
	       entry_read(&scanner, arena, out, &ignored);
}

/*
 * Returns false unless the indexed offsets contain this receipt: the log may have been redacted or
 * replaced.
 */
static bool
write_document(int fd, const json_t *row, struct buffer *out)
{
	bool has_outcome = row_get_int(row, "outcome_len") > 0;
	uint64_t seq = (uint64_t)row_get_int(row, "seq");
	struct entry call, outcome;
	[[gnu::cleanup(arena_free)]] struct arena arena = {};
	bool found =
	    read_entry(fd, row_get_int(row, "call_at"), row_get_int(row, "call_len"), &arena,
	               &call) &&
	    call.record.seq == seq && bytes_equal(call.record.log, row_get_bytes(row, "id")) &&
	    (!has_outcome || (read_entry(fd, row_get_int(row, "outcome_at"),
	                                 row_get_int(row, "outcome_len"), &arena, &outcome) &&
	                      outcome.record.call.value == seq));

	if (found)
		document_write(out, &call, has_outcome ? &outcome : nullptr);
	return found;
}

static void
set_int_column(json_t *row, const char *column, uint64_t value)
{
	json_object_set_new(row, column, json_integer((json_int_t)value));
}

/* Fills in `context`, a row with the index's columns, for the call whose `seq` it has. */
static bool
fill_receipt_row(void *context, const struct record *record, const struct entry_location *location)
{
	json_t *row = context;
	uint64_t seq = (uint64_t)row_get_int(row, "seq");

	if (record->kind == KIND_CALL && record->seq == seq) {
		set_int_column(row, "call_at", location->offset);
		set_int_column(row, "call_len", location->len);
		set_int_column(row, "bytes", location->len);
		json_object_set_new(row, "actor", jansson_new_string(record->actor));
	} else if (record->kind == KIND_OUTCOME && record->call.value == seq) {
		set_int_column(row, "outcome_at", location->offset);
		set_int_column(row, "outcome_len", location->len);
		set_int_column(row, "bytes",
		               (uint64_t)row_get_int(row, "call_len") + location->len);
		return false;
	}
	return record->seq < seq || row_get_int(row, "call_len") > 0;
}

/*
 * Reads from the log the entries that a stale index may lack: the call and its outcome, or only the
 * outcome if `indexed_row` is not nullptr. Returns a new row, or nullptr.
 */
static json_t *
read_unindexed_receipt(struct receipt_index *index, const char *log_id, uint64_t seq,
                       const json_t *indexed_row)
{
	const char *file = row_get_text(index->log_files, log_id);

	if (!file)
		return nullptr;
	json_auto_t *row = indexed_row ? json_deep_copy(indexed_row)
	                               : json_pack("{s:s, s:s, s:I}", "id", log_id, "file", file,
	                                           "seq", (json_int_t)seq);

	if (row_get_int(row, "outcome_len") == 0)
		visit_entries(index, file, get_indexed_bytes(index, log_id), fill_receipt_row, row);
	return row_get_int(row, "call_len") > 0 ? json_incref(row) : nullptr;
}

static json_t *
find_receipt(struct receipt_index *index, struct bytes id)
{
	char log_id[ID_HEX_LEN + 1] = {};
	struct bytes log;
	uint64_t seq;

	if (!id.ptr || !bytes_split(&id, '-', &log))
		return nullptr;
	if (log.len != ID_HEX_LEN || !bytes_parse_uint(id, INT64_MAX, &seq))
		return nullptr;
	for (size_t i = 0; i < ID_HEX_LEN; i++)
		log_id[i] = ascii_to_lower(log.ptr[i]);
	flush_pending_entries(index);
	json_auto_t *row = database_query_row(index->db,
	                                      "SELECT *, call_len + ifnull(outcome_len, 0) AS bytes"
	                                      " FROM logs JOIN receipts ON log = number"
	                                      " WHERE id = ? AND seq = ?",
	                                      "si", log_id, (int64_t)seq);

	if (index->is_stale || database_has_failed(index->db))
		return read_unindexed_receipt(index, log_id, seq, row);
	return json_incref(row);
}

json_t *
receipt_index_locate(struct receipt_index *index, const struct actor *actor, struct bytes id,
                     struct api_error *api_err)
{
	json_auto_t *row = find_receipt(index, id);

	if (row &&
	    (actor->is_admin || bytes_equal_string(row_get_bytes(row, "actor"), actor->label)))
		return json_incref(row);
	API_FAIL(api_err, NOT_FOUND, "receipt not found");
	return nullptr;
}

bool
receipt_index_export(const struct receipt_index *index, const json_t *row, struct buffer *out,
                     struct api_error *api_err)
{
	AUTO_FREE char *path = memory_printf("%s/%s", index->store, row_get_text(row, "file"));
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *cause = fd < 0 ? strerror(errno) : "the file was modified";
	bool exported = fd >= 0 && write_document(fd, row, out);

	if (fd >= 0)
		close(fd);
	return exported ||
	       API_FAIL(api_err, NOT_FOUND, "the receipt cannot be read from its log %s: %s",
	                row_get_text(row, "file"), cause);
}

uint64_t
receipt_index_count_writes(struct receipt_index *index, const struct actor *actor, int64_t since_us)
{
	flush_pending_entries(index);
	return (uint64_t)database_query_int(index->db,
	                                    "SELECT count(*) FROM receipts WHERE actor = ? AND "
	                                    "effect_class = 'write' AND time >= ?",
	                                    "st", actor->label, since_us);
}
