/* The catalogue's SQLite schema, and reading and writing its entries. */
#include "capture/catalogue/database.h"
#include "capture/catalogue/search_terms.h"
#include "formats/os/file.h"
#include "formats/os/xdg.h"

/* Every name published from GitHub contains io.github, which must not match the query "GitHub". */
#define INDEX_NEW_ROW_SQL                                                                          \
	"INSERT INTO words (rowid, name, title, description) VALUES"                               \
	" (new.id, replace(new.name, 'io.github.', ''), new.title, new.description);"

/*
 * Released migrations must not change. The table `listed` has the version of every server in the
 * registry, including package-only ones. `removed` has the names that a sync must not restore.
 */
static const char *const migrations[] = {
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, title TEXT NOT NULL,"
    " description TEXT, version TEXT, url TEXT NOT NULL, host TEXT NOT NULL, website TEXT,"
    " category TEXT NOT NULL, status TEXT NOT NULL, credential TEXT NOT NULL, header TEXT,"
    " unusable TEXT, is_local INTEGER NOT NULL, edited INTEGER NOT NULL);"
    "CREATE INDEX entries_by_category ON entries (category, name);"
    "CREATE VIRTUAL TABLE words USING fts5 (name, title, description,"
    " tokenize = 'porter unicode61 remove_diacritics 2');"
    "CREATE TRIGGER on_insert AFTER INSERT ON entries BEGIN " INDEX_NEW_ROW_SQL " END;"
    "CREATE TRIGGER on_update AFTER UPDATE ON entries BEGIN"
    " DELETE FROM words WHERE rowid = old.id; " INDEX_NEW_ROW_SQL " END;"
    "CREATE TRIGGER on_delete AFTER DELETE ON entries BEGIN"
    " DELETE FROM words WHERE rowid = old.id; END;"
    "CREATE TABLE listed (name TEXT PRIMARY KEY, version TEXT, is_package INTEGER NOT NULL)"
    " WITHOUT ROWID;"
    "CREATE TABLE removed (name TEXT PRIMARY KEY) WITHOUT ROWID;"
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",

    /* Without `since`, the next sync is a full one, and fills in the new columns. */
    "ALTER TABLE entries ADD COLUMN header_template TEXT;"
    "ALTER TABLE entries ADD COLUMN public_headers TEXT;"
    "DELETE FROM facts WHERE name = 'since';"
    /* Version 1 treated the first required header as the credential, even a fixed one. */
    "UPDATE entries SET unusable = 'its headers may be wrong until the next sync'"
    " WHERE unusable IS NULL AND NOT edited AND header NOT LIKE '%key%'"
    " AND header NOT LIKE '%token%' AND header NOT LIKE '%secret%' AND header NOT LIKE '%auth%'",
    nullptr,
};

struct catalogue *
catalogue_open(const char *state_directory, struct error *err)
{
	AUTO_FREE char *directory = state_directory
	                                ? memory_copy_string(bytes_from_string(state_directory))
	                                : xdg_get_default_path(DEFAULT_PATH_GATEWAY_STATE, err);

	if (!directory || !file_create_directory(directory, err))
		return nullptr;
	AUTO_FREE char *path = memory_printf("%s/catalogue.db", directory);
	struct database *db = database_open(path, migrations, DURABILITY_FULL, err);

	if (!db)
		return nullptr;
	struct catalogue *catalogue = memory_calloc(sizeof(*catalogue));

	catalogue->db = db;
	return catalogue;
}

void
catalogue_close(struct catalogue *catalogue)
{
	if (catalogue)
		database_close(catalogue->db);
	free(catalogue);
}

#define NEW_VALUES                                                                                 \
	"(name, excluded.title, excluded.description, excluded.version, excluded.url,"             \
	" excluded.host, excluded.website, excluded.category, excluded.status,"                    \
	" excluded.credential, excluded.header, excluded.header_template, "                        \
	"excluded.public_headers,"                                                                 \
	" excluded.unusable, excluded.is_local, ?2)"

/* Uses one statement for all entries, because FTS5 writes an index segment for each statement. */
size_t
catalogue_store_entries(struct catalogue *catalogue, struct bytes entries, bool is_manual)
{
	static const char sql[] =
	    "INSERT INTO entries (" ENTRY_COLUMNS ") SELECT value ->> 'name', value ->> 'title',"
	    " value ->> 'description', value ->> 'version', value ->> 'url', value ->> 'host',"
	    " value ->> 'website', value ->> 'category', value ->> 'status',"
	    " value ->> 'credential', value ->> 'header', value ->> 'header_template',"
	    " value ->> 'public_headers', value ->> 'unusable',"
	    " value ->> 'is_local' IS 1, ?2 FROM json_each(?1) WHERE value ->> 'name' NOT IN "
	    "removed"
	    " ON CONFLICT (name) DO UPDATE SET (" ENTRY_COLUMNS ") = " NEW_VALUES
	    " WHERE (?2 OR NOT edited) AND (" ENTRY_COLUMNS ") IS NOT " NEW_VALUES;
	int64_t changed_count =
	    database_execute(catalogue->db, sql, "bi", entries, (int64_t)is_manual);

	return changed_count > 0 ? (size_t)changed_count : 0;
}

json_t *
catalogue_read_row(struct catalogue *catalogue, const char *name)
{
	return database_query_row(
	    catalogue->db, "SELECT " ENTRY_COLUMNS " FROM entries WHERE name = ?", "s", name);
}

json_t *
catalogue_get_entry(struct catalogue *catalogue, const char *name)
{
	json_t *entry = catalogue_read_row(catalogue, name);

	if (entry)
		entry_add_derived_members(entry);
	return entry;
}

json_t *
catalogue_get_summary(struct catalogue *catalogue)
{
	struct database *db = catalogue->db;
	json_auto_t *synced =
	    database_query_row(db, "SELECT value FROM facts WHERE name = 'synced'", "");
	json_t *categories = json_array();
	json_int_t entry_count = 0;

	for (const char *const *name = catalogue_categories; *name; name++) {
		json_int_t count = database_query_int(
		    db, "SELECT count(*) FROM entries WHERE category = ?", "s", *name);

		json_array_append_new(categories,
		                      json_pack("{ss sI}", "name", *name, "entries", count));
		entry_count += count;
	}
	return json_pack(
	    "{sI sI ss? so}", "entries", entry_count, "skipped",
	    (json_int_t)database_query_int(db, "SELECT count(*) FROM listed WHERE is_package", ""),
	    "synced", row_get_text(synced, "value"), "categories", categories);
}
