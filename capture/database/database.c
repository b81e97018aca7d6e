#include "capture/database/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "formats/base/map.h"
#include "formats/os/log.h"

/*
 * The `user` and `token` commands take the write lock for a few milliseconds while the gateway
 * runs.
 */
static constexpr int BUSY_TIMEOUT_MS = 10000;
/* Bounds the cache, because unauthenticated clients can cause lookups of arbitrary tokens. */
static constexpr int CACHED_ROWS_MAX = 1024;
/* Every commit rewrites the start of the WAL index: https://www.sqlite.org/walformat.html */
static constexpr int WAL_INDEX_PAGE_BYTES = 32768;
static constexpr int WAL_INDEX_HEADER_BYTES = 48;

struct database {
	sqlite3 *handle;
	char *path;
	struct map statements; /* keyed by the address of the SQL string */
	bool has_failed, is_open, is_in_transaction;
	struct error error;
	struct map row_cache; /* json_t *, keyed by statement and parameters */
	struct buffer cache_key;
	sqlite3_file *wal_file; /* nullptr if the file system does not support WAL mode */
	char wal_header[WAL_INDEX_HEADER_BYTES];
};

static void
record_failure(struct database *db)
{
	if (db->has_failed && (db->is_in_transaction || !db->is_open))
		return;
	db->has_failed = true;
	error_set(&db->error, "%s: %s", db->path, sqlite3_errmsg(db->handle));
	if (db->is_open)
		log_error("%s", db->error.message);
}

static void
run_script(struct database *db, const char *script)
{
	if (sqlite3_exec(db->handle, script, nullptr, nullptr, nullptr) != SQLITE_OK)
		record_failure(db);
}

static void
bind_text(sqlite3_stmt *statement, int index, struct bytes text)
{
	sqlite3_bind_text64(statement, index, text.ptr, text.len, SQLITE_TRANSIENT, SQLITE_UTF8);
}

static sqlite3_stmt *
prepare_statement(struct database *db, const char *sql, const char *types, va_list values)
{
	sqlite3_stmt **cached =
	    map_put(&db->statements, (struct bytes){(const char *)&sql, sizeof(sql)}, nullptr);

	if (!*cached && sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, cached,
	                                   nullptr) != SQLITE_OK)
		record_failure(db);
	for (int index = 1; *cached && *types; index++, types++) {
		if (*types == 'i')
			sqlite3_bind_int64(*cached, index, va_arg(values, int64_t));
		else if (*types == 'b')
			bind_text(*cached, index, va_arg(values, struct bytes));
		else if (*types == 's')
			bind_text(*cached, index, bytes_from_string(va_arg(values, const char *)));
		else
			sqlite3_bind_text(*cached, index,
			                  timestamp_format(va_arg(values, int64_t)).text, -1,
			                  SQLITE_TRANSIENT);
	}
	return *cached;
}

static int
step_statement(struct database *db, sqlite3_stmt *statement)
{
	int code = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (statement && code != SQLITE_ROW && code != SQLITE_DONE)
		record_failure(db);
	return code;
}

static json_t *
read_column(sqlite3_stmt *statement, int column)
{
	if (sqlite3_column_type(statement, column) == SQLITE_INTEGER)
		return json_integer(sqlite3_column_int64(statement, column));
	const char *text = (const char *)sqlite3_column_text(statement, column);

	return jansson_new_string(
	    (struct bytes){text, (size_t)sqlite3_column_bytes(statement, column)});
}

/* Returns nullptr after the last row. Columns that are SQL NULL are omitted. */
static json_t *
read_next_row(struct database *db, sqlite3_stmt *statement)
{
	if (step_statement(db, statement) != SQLITE_ROW)
		return nullptr;
	json_t *row = json_object();

	for (int i = 0; i < sqlite3_column_count(statement); i++)
		if (sqlite3_column_type(statement, i) != SQLITE_NULL)
			json_object_set_new_nocheck(row, sqlite3_column_name(statement, i),
			                            read_column(statement, i));
	return row;
}

json_t *
database_query_rows(struct database *db, const char *sql, const char *types, ...)
{
	json_t *rows = json_array();
	va_list values;

	va_start(values, types);
	sqlite3_stmt *statement = prepare_statement(db, sql, types, values);
	va_end(values);
	for (json_t *row; (row = read_next_row(db, statement));)
		json_array_append_new(rows, row);
	sqlite3_reset(statement);
	return rows;
}

json_t *
database_query_row(struct database *db, const char *sql, const char *types, ...)
{
	va_list values;

	va_start(values, types);
	sqlite3_stmt *statement = prepare_statement(db, sql, types, values);
	va_end(values);
	json_t *row = read_next_row(db, statement);
	sqlite3_reset(statement);
	return row;
}

static void
clear_row_cache(struct database *db)
{
	for (json_t **row = map_get_first(&db->row_cache); row; row = map_get_next(row))
		json_decref(*row);
	map_clear(&db->row_cache);
}

/*
 * Returns true if any process may have committed since the previous call. Takes no lock, unlike
 * PRAGMA data_version, which costs about 3 us for each of the 5 or more checks in a tool call.
 */
static bool
poll_wal_change(struct database *db)
{
	sqlite3_file *file = db->wal_file;
	char header[WAL_INDEX_HEADER_BYTES];
	volatile void *wal_index = nullptr;

	if (!file ||
	    file->pMethods->xShmMap(file, 0, WAL_INDEX_PAGE_BYTES, 0, &wal_index) != SQLITE_OK ||
	    !wal_index)
		return true;
	for (size_t i = 0; i < sizeof(header); i++)
		header[i] = ((const volatile char *)wal_index)[i];
	bool changed = memcmp(header, db->wal_header, sizeof(header)) != 0;
	memcpy(db->wal_header, header, sizeof(header));
	return changed;
}

static struct bytes
build_cache_key(struct database *db, const char *sql, const char *types, va_list values)
{
	struct buffer *key = &db->cache_key;

	key->len = 0;
	buffer_append(key, (struct bytes){(const char *)&sql, sizeof(sql)});
	for (; *types; types++) {
		if (*types == 'i' || *types == 't') {
			buffer_append_uint(key, (uint64_t)va_arg(values, int64_t));
		} else {
			struct bytes text = *types == 'b'
			                        ? va_arg(values, struct bytes)
			                        : bytes_from_string(va_arg(values, const char *));

			if (text.ptr) {
				buffer_append_uint(key, text.len);
				buffer_append_char(key, ':');
				buffer_append(key, text);
			}
		}
		buffer_append_char(key, ',');
	}
	return buffer_get_bytes(key);
}

const json_t *
database_query_cached_row(struct database *db, const char *sql, const char *types, ...)
{
	va_list values;
	bool is_new;

	if (poll_wal_change(db) || db->is_in_transaction || db->row_cache.count >= CACHED_ROWS_MAX)
		clear_row_cache(db);
	va_start(values, types);
	json_t **row = map_put(&db->row_cache, build_cache_key(db, sql, types, values), &is_new);
	va_end(values);
	if (!is_new)
		return *row;
	va_start(values, types);
	sqlite3_stmt *statement = prepare_statement(db, sql, types, values);
	va_end(values);
	*row = read_next_row(db, statement);
	/* Invalidate the cache after a failed query, or one whose transaction may roll back. */
	if (!statement || sqlite3_reset(statement) != SQLITE_OK || db->is_in_transaction)
		memset(db->wal_header, 0, sizeof(db->wal_header));
	return *row;
}

int64_t
database_query_int(struct database *db, const char *sql, const char *types, ...)
{
	va_list values;

	va_start(values, types);
	sqlite3_stmt *statement = prepare_statement(db, sql, types, values);
	va_end(values);
	int64_t number =
	    step_statement(db, statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	sqlite3_reset(statement);
	return number;
}

int64_t
database_execute(struct database *db, const char *sql, const char *types, ...)
{
	va_list values;

	/* SQLite rolls back after some errors; later statements must not run in autocommit mode. */
	if (db->has_failed && db->is_in_transaction)
		return -1;
	va_start(values, types);
	sqlite3_stmt *statement = prepare_statement(db, sql, types, values);
	va_end(values);
	int64_t change_count =
	    step_statement(db, statement) == SQLITE_DONE ? sqlite3_changes(db->handle) : -1;
	sqlite3_reset(statement);
	return change_count;
}

void
database_begin(struct database *db)
{
	db->has_failed = false;
	db->is_in_transaction = true;
	database_execute(db, "BEGIN IMMEDIATE", "");
}

void
database_rollback(struct database *db)
{
	db->is_in_transaction = false;
	if (!sqlite3_get_autocommit(db->handle))
		database_execute(db, "ROLLBACK", "");
}

bool
database_has_failed(const struct database *db)
{
	return db->has_failed;
}

bool
database_commit(struct database *db, struct error *err)
{
	bool committed = database_execute(db, "COMMIT", "") >= 0;

	if (!committed)
		*err = db->error;
	database_rollback(db);
	return committed;
}

bool
database_truncate_wal(struct database *db)
{
	sqlite3_busy_timeout(db->handle, 0);
	int code = sqlite3_wal_checkpoint_v2(db->handle, nullptr, SQLITE_CHECKPOINT_TRUNCATE,
	                                     nullptr, nullptr);
	sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
	return code == SQLITE_OK;
}

static bool
run_migrations(struct database *db, const char *const *migrations, struct error *err)
{
	int64_t latest_version = 0;

	while (migrations[latest_version])
		latest_version++;
	database_begin(db);
	int64_t version = database_query_int(db, "PRAGMA user_version", "");
	if (version < 0 || version > latest_version) {
		database_rollback(db);
		return FAIL(err,
		            "%s: unsupported schema version %lld (the latest supported is %lld)",
		            db->path, (long long)version, (long long)latest_version);
	}
	for (; version < latest_version && !db->has_failed; version++) {
		AUTO_FREE char *script = memory_printf("%s; PRAGMA user_version = %lld",
		                                       migrations[version], (long long)version + 1);

		run_script(db, script);
	}
	return database_commit(db, err);
}

struct database *
database_open(const char *path, const char *const *migrations, enum durability durability,
              struct error *err)
{
	/*
	 * Create the file here because SQLite would make it world-readable; the WAL and index files
	 * inherit its mode. O_EXCL avoids opening an existing file, because close() would release
	 * the POSIX locks of this process's other connections.
	 */
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 && errno != EEXIST) {
		error_set(err, "%s: %s", path, strerror(errno));
		return nullptr;
	}
	if (fd >= 0)
		close(fd);
	struct database *db = memory_calloc(sizeof(*db));
	db->path = memory_copy_string(bytes_from_string(path));
	db->statements = MAP_OF(sqlite3_stmt *);
	db->row_cache = MAP_OF(json_t *);
	if (sqlite3_open_v2(path, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
	                    nullptr) != SQLITE_OK)
		record_failure(db);
	sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
	json_auto_t *mode = database_query_row(db, "PRAGMA journal_mode = WAL", "");
	if (bytes_equal_string(row_get_bytes(mode, "journal_mode"), "wal"))
		sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_FILE_POINTER, &db->wal_file);
	run_script(db, durability == DURABILITY_FULL
	                   ? "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
	                   : "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF");
	*err = db->error;
	if (db->has_failed || !run_migrations(db, migrations, err)) {
		database_close(db);
		return nullptr;
	}
	db->is_open = true;
	return db;
}

void
database_close(struct database *db)
{
	if (!db)
		return;
	for (sqlite3_stmt **cached = map_get_first(&db->statements); cached;
	     cached = map_get_next(cached))
		sqlite3_finalize(*cached);
	map_clear(&db->statements);
	clear_row_cache(db);
	buffer_free(&db->cache_key);
	sqlite3_close(db->handle);
	free(db->path);
	free(db);
}
