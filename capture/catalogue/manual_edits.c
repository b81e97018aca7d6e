#include "capture/catalogue/manual_edits.h"

#include "capture/catalogue/database.h"
#include "capture/catalogue/search_terms.h"
#include "capture/transport/http_headers.h"

static bool
set_url(json_t *entry, struct bytes url, struct error *err)
{
	bool is_https;

	if (bytes_contains(url, BYTES("{")) || !entry_set_url(entry, url, &is_https))
		return FAIL(
		    err, "the url must be an http or https URL in ASCII, with no user, password or "
		         "placeholder");
	json_object_set_new(entry, "is_local", json_integer(1));
	json_object_del(entry, "unusable");
	return true;
}

static bool
set_field(json_t *entry, const char *field, struct bytes text, struct error *err)
{
	const char *category;

	if (!text.ptr)
		return FAIL(err, "%s must be a string", field);
	if (strcmp(field, "url") == 0)
		return set_url(entry, text, err);
	if (strcmp(field, "category") == 0) {
		if (!search_terms_parse_category(text.ptr, &category, err))
			return false;
		text = bytes_from_string(category);
	} else if (strcmp(field, "credential") == 0) {
		if (!bytes_equal_string(text, "bearer") && !bytes_equal_string(text, "header") &&
		    !bytes_equal_string(text, "oauth2") && !bytes_equal_string(text, "unknown"))
			return FAIL(err,
			            "the credential must be bearer, header, oauth2 or unknown");
	} else if (strcmp(field, "header") == 0) {
		if (!http_is_token(text))
			return FAIL(err,
			            "the header must be a valid header name, such as X-Api-Key");
	} else if (strcmp(field, "title") != 0 && strcmp(field, "description") != 0) {
		return FAIL(err, "the field '%s' is unknown or read-only", field);
	}
	entry_set_text(entry, field, text);
	return true;
}

static bool
set_fields(json_t *entry, const json_t *input_fields, struct error *err)
{
	json_auto_t *fields = json_deep_copy(input_fields);
	const char *field;
	json_t *value;

	if (row_get_text(fields, "header") && !row_get_text(fields, "credential"))
		json_object_set_new(fields, "credential", json_string("header"));
	if (row_get_text(fields, "credential"))
		json_object_del(entry, "header_template");
	json_object_foreach (fields, field, value)
		if (!set_field(entry, field, jansson_get_bytes(value), err))
			return false;
	if (!bytes_equal_string(row_get_bytes(entry, "credential"), "header"))
		json_object_del(entry, "header");
	else if (!row_get_text(entry, "header"))
		return FAIL(err, "a header credential requires a header name");
	entry_fill_defaults(entry);
	return row_get_text(entry, "url") || FAIL(err, "a new entry requires a url");
}

static bool
end_transaction(struct catalogue *catalogue, bool should_commit, struct error *err)
{
	if (should_commit)
		return database_commit(catalogue->db, err);
	database_rollback(catalogue->db);
	return false;
}

static bool
save_manual_entry(struct catalogue *catalogue, json_t *entry, const json_t *fields,
                  struct error *err)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (!set_fields(entry, fields, err))
		return false;
	database_execute(catalogue->db, "DELETE FROM removed WHERE name = ?", "s",
	                 row_get_text(entry, "name"));
	jansson_append(&text, json_pack("[O]", entry), JSON_COMPACT);
	catalogue_store_entries(catalogue, buffer_get_bytes(&text), true);
	return true;
}

bool
catalogue_add(struct catalogue *catalogue, const char *name, const json_t *fields,
              struct error *err)
{
	if (!entry_name_is_valid(bytes_from_string(name)))
		return FAIL(
		    err,
		    "the name may contain only letters, digits, '.', '_', '-' and at most one '/'");
	database_begin(catalogue->db);
	json_auto_t *existing = catalogue_read_row(catalogue, name);
	json_auto_t *entry =
	    json_pack("{ss ss ss}", "name", name, "status", "active", "credential", "unknown");

	return end_transaction(catalogue,
	                       existing ? FAIL(err, "%s is already in the catalogue", name)
	                                : save_manual_entry(catalogue, entry, fields, err),
	                       err);
}

bool
catalogue_edit(struct catalogue *catalogue, const char *name, const json_t *fields,
               struct error *err)
{
	if (json_object_size(fields) == 0)
		return FAIL(err, "no field to change was specified");
	database_begin(catalogue->db);
	json_auto_t *entry = catalogue_read_row(catalogue, name);

	return end_transaction(catalogue,
	                       entry ? save_manual_entry(catalogue, entry, fields, err)
	                             : FAIL(err, "%s is not in the catalogue", name),
	                       err);
}

bool
catalogue_remove(struct catalogue *catalogue, const char *name, struct error *err)
{
	database_begin(catalogue->db);
	bool was_deleted =
	    database_execute(catalogue->db, "DELETE FROM entries WHERE name = ?", "s", name) != 0;

	database_execute(catalogue->db, "INSERT OR IGNORE INTO removed VALUES (?)", "s", name);
	return end_transaction(catalogue,
	                       was_deleted || FAIL(err, "%s is not in the catalogue", name), err);
}
