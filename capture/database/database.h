/*
 * SQLite wrapper that caches prepared statements and returns rows as JSON objects keyed by column
 * name.
 *
 * `sql` must be a static string. `types` has one letter for each SQL parameter: s for a string and
 * b for struct bytes (SQL NULL if absent), i for int64_t, and t for a time in microseconds, which
 * is stored in the record timestamp format and therefore sorts as text.
 *
 * Errors are logged to standard error. A failed query returns no rows, so permission checks fail
 * closed.
 */
#ifndef CAPTURE_DATABASE_DATABASE_H
#define CAPTURE_DATABASE_DATABASE_H

#include "formats/base/timestamp.h"
#include "formats/json/jansson_util.h"

struct database;

enum durability {
	DURABILITY_FULL,   /* a commit is synced before it returns */
	DURABILITY_NORMAL, /* a power failure may lose the latest commits */
};

/*
 * Opens `path`, or creates it with mode 0600, and applies the pending items of the
 * nullptr-terminated `migrations`. Returns nullptr on error.
 */
struct database *database_open(const char *path, const char *const *migrations,
                               enum durability durability, struct error *err);
void database_close(struct database *db);

/* Returns a new array of all result rows, which may be empty. */
json_t *database_query_rows(struct database *db, const char *sql, const char *types, ...);
/* Returns the first result row, which the caller owns, or nullptr. */
json_t *database_query_row(struct database *db, const char *sql, const char *types, ...);
/*
 * Returns the first result row, or nullptr, from a cache that a commit by any process invalidates.
 * The row is borrowed until the next call of this function.
 */
const json_t *database_query_cached_row(struct database *db, const char *sql, const char *types,
                                        ...);
/* Returns the first column of the first result row, or 0. */
int64_t database_query_int(struct database *db, const char *sql, const char *types, ...);
/* Returns the number of changed rows, or -1 on error. */
int64_t database_execute(struct database *db, const char *sql, const char *types, ...);

void database_begin(struct database *db);
/*
 * Commits if no statement has failed since database_begin(); otherwise rolls back and sets `err`.
 */
[[nodiscard]] bool database_commit(struct database *db, struct error *err);
void database_rollback(struct database *db);
/* Returns true if any statement on `db` has failed since the last database_begin(). */
bool database_has_failed(const struct database *db);
/*
 * Truncates the write-ahead log, which contains copies of deleted rows. Returns false without
 * blocking while another process has a read transaction.
 */
bool database_truncate_wal(struct database *db);

/* Returns nullptr if `column` is SQL NULL. */
static inline const char *
row_get_text(const json_t *row, const char *column)
{
	return json_string_value(json_object_get(row, column));
}

static inline struct bytes
row_get_bytes(const json_t *row, const char *column)
{
	return jansson_get_bytes(json_object_get(row, column));
}

static inline int64_t
row_get_int(const json_t *row, const char *column)
{
	return json_integer_value(json_object_get(row, column));
}

#endif
