#include "capture/catalogue/changeset.h"

#include "capture/catalogue/registry_row.h"
#include "formats/os/clock.h"

/* The estimated memory use of one change, excluding its strings. */
constexpr size_t NAME_OVERHEAD_BYTES = 256;
/* The size of the JSON array that one SQL statement stores. */
constexpr size_t BATCH_MAX_BYTES = MIB;

struct changeset
changeset_init(struct catalogue *catalogue)
{
	return (struct changeset){.catalogue = catalogue,
	                          .changes_by_name = MAP_OF(struct entry_change)};
}

static void
clear_change(struct entry_change *change)
{
	free(change->entry_json);
	free(change->version);
	*change = (struct entry_change){};
}

void
changeset_free(struct changeset *changeset)
{
	for (struct entry_change *change = map_get_first(&changeset->changes_by_name); change;
	     change = map_get_next(change))
		clear_change(change);
	map_clear(&changeset->changes_by_name);
}

static void
set_version(struct changeset *changeset, struct entry_change *change,
            const struct registry_row *row)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	clear_change(change);
	change->version = memory_printf("%.*s", BYTES_ARG(row_get_bytes(row->entry, "version")));
	change->is_package = !row_get_text(row->entry, "url") && !row->is_malformed;
	if (row_get_text(row->entry, "url")) {
		jansson_append(&text, json_incref(row->entry), JSON_COMPACT);
		change->entry_json = memory_copy_string(buffer_get_bytes(&text));
	}
	changeset->counts.package_only_count += change->is_package;
	changeset->counts.malformed_count += row->is_malformed;
	changeset->size_bytes += text.len + strlen(change->version) + NAME_OVERHEAD_BYTES;
}

static bool
is_current_version(struct changeset *changeset, const json_t *entry)
{
	const struct entry_change *change =
	    map_find(&changeset->changes_by_name, row_get_bytes(entry, "name"));
	struct bytes version = row_get_bytes(entry, "version");

	version = version.ptr ? version : BYTES("");
	if (change)
		return change->version && bytes_equal_string(version, change->version);
	return database_query_int(changeset->catalogue->db,
	                          "SELECT count(*) FROM listed WHERE name = ? AND version = ?",
	                          "sb", row_get_text(entry, "name"), version) > 0;
}

static void
add_row(struct changeset *changeset, struct span text)
{
	struct registry_row row;

	changeset->counts.row_count++;
	if (!registry_row_parse(text, &row)) {
		changeset->counts.malformed_count++;
		return;
	}
	struct bytes name = row_get_bytes(row.entry, "name");

	if (row.is_latest && !row.is_deleted) {
		set_version(changeset, map_put(&changeset->changes_by_name, name, nullptr), &row);
	} else if (is_current_version(changeset, row.entry)) {
		struct entry_change *change = map_put(&changeset->changes_by_name, name, nullptr);

		clear_change(change);
		change->needs_recheck = true;
	}
	json_decref(row.entry);
}

bool
changeset_add_page(struct changeset *changeset, struct span page, struct span *next_cursor,
                   struct error *err)
{
	struct span servers = span_get_member(page, "servers");
	struct scanner rows = span_iterate(servers);

	/* The registry is written in Go, which serializes an empty list as null. */
	if (servers.type != SPAN_ARRAY && servers.type != SPAN_NULL)
		return FAIL(err, "page %zu is not a registry response: it has no \"servers\" array",
		            changeset->counts.page_count + 1);
	for (struct span row;
	     changeset->size_bytes <= CHANGESET_MAX_BYTES && span_next_element(&rows, &row);)
		add_row(changeset, row);
	changeset->counts.page_count++;
	*next_cursor = span_get_member(span_get_member(page, "metadata"), "nextCursor");
	return changeset->size_bytes <= CHANGESET_MAX_BYTES ||
	       FAIL(err, "the entries exceed the limit of %zu MiB", CHANGESET_MAX_BYTES / MIB);
}

bool
changeset_apply_recheck(struct changeset *changeset, struct entry_change *change, struct span text)
{
	struct registry_row row;

	change->needs_recheck = false;
	if (text.type == SPAN_ABSENT)
		return true;
	if (!registry_row_parse(text, &row))
		return false;
	bool is_same_name = bytes_equal(row_get_bytes(row.entry, "name"),
	                                map_get_key(&changeset->changes_by_name, change));

	if (is_same_name && !row.is_deleted)
		set_version(changeset, change, &row);
	json_decref(row.entry);
	return is_same_name;
}

static void
update_listing(struct changeset *changeset, const struct entry_change *change)
{
	struct database *db = changeset->catalogue->db;
	struct bytes name = map_get_key(&changeset->changes_by_name, change);

	if (change->version)
		database_execute(db, "INSERT OR REPLACE INTO listed VALUES (?, ?, ?)", "bsi", name,
		                 change->version, (int64_t)change->is_package);
	else
		database_execute(db, "DELETE FROM listed WHERE name = ?", "b", name);
	if (!change->entry_json)
		changeset->counts.removed_count +=
		    database_execute(db, "DELETE FROM entries WHERE name = ? AND NOT edited", "b",
		                     name) > 0;
}

static void
store_entries(struct changeset *changeset)
{
	[[gnu::cleanup(buffer_free)]] struct buffer batch = {};

	for (struct entry_change *change = map_get_first(&changeset->changes_by_name); change;
	     change = map_get_next(change)) {
		if (change->entry_json) {
			buffer_append_char(&batch, batch.len == 0 ? '[' : ',');
			buffer_append_string(&batch, change->entry_json);
		}
		if (batch.len >= BATCH_MAX_BYTES || (batch.len > 0 && !map_get_next(change))) {
			buffer_append_char(&batch, ']');
			changeset->counts.stored_count += catalogue_store_entries(
			    changeset->catalogue, buffer_get_bytes(&batch), false);
			batch.len = 0;
		}
	}
}

static void
delete_omitted_entries(struct changeset *changeset)
{
	int64_t deleted_count = database_execute(
	    changeset->catalogue->db,
	    "DELETE FROM entries WHERE NOT edited AND name NOT IN (SELECT name FROM listed)", "");

	changeset->counts.removed_count += deleted_count > 0 ? (size_t)deleted_count : 0;
}

bool
changeset_commit(struct changeset *changeset, bool is_full_listing,
                 const struct sync_checkpoint *checkpoint, struct error *err)
{
	struct database *db = changeset->catalogue->db;

	database_begin(db);
	if (is_full_listing)
		database_execute(db, "DELETE FROM listed", "");
	for (struct entry_change *change = map_get_first(&changeset->changes_by_name); change;
	     change = map_get_next(change))
		update_listing(changeset, change);
	store_entries(changeset);
	if (is_full_listing)
		delete_omitted_entries(changeset);
	/* Merge the FTS5 index segments, each of which every search would otherwise read. */
	if (changeset->counts.stored_count + changeset->counts.removed_count > 0)
		database_execute(db, "INSERT INTO words (words) VALUES ('optimize')", "");
	database_execute(db, "DELETE FROM facts WHERE name IN ('registry', 'since')", "");
	database_execute(db, "INSERT OR REPLACE INTO facts VALUES ('synced', ?)", "t",
	                 timestamp_get_realtime());
	if (checkpoint)
		database_execute(db, "INSERT INTO facts VALUES ('registry', ?), ('since', ?)", "st",
		                 checkpoint->registry, checkpoint->since_us);
	return database_commit(db, err);
}

char *
changeset_read_checkpoint(struct catalogue *catalogue, const char *registry)
{
	json_auto_t *since =
	    database_query_row(catalogue->db,
	                       "SELECT value FROM facts WHERE name = 'since' AND"
	                       " ? = (SELECT value FROM facts WHERE name = 'registry')",
	                       "s", registry);

	return since ? memory_copy_string(row_get_bytes(since, "value")) : nullptr;
}
