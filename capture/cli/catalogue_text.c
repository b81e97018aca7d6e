/* Entry fields need no escaping here: they are sanitized when stored. */
#include "capture/cli/catalogue_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "capture/database/database.h"
#include "formats/os/log.h"

void
catalogue_print_page(const json_t *page)
{
	const json_t *entries = json_object_get(page, "entries");
	size_t entry_count = json_array_size(entries);

	for (size_t i = 0; i < entry_count; i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *description = row_get_text(entry, "description");

		printf("%s  [%s]%s%s\n    %s%s%s\n    %s, at %s\n", row_get_text(entry, "name"),
		       row_get_text(entry, "badge"),
		       bytes_equal_string(row_get_bytes(entry, "status"), "deprecated")
		           ? "  DEPRECATED"
		           : "",
		       row_get_text(entry, "unusable") ? "  (cannot be installed as it is)" : "",
		       row_get_text(entry, "title"), *description ? ": " : "", description,
		       row_get_text(entry, "category"), row_get_text(entry, "host"));
	}
	if ((int64_t)entry_count < row_get_int(page, "total"))
		printf("%zu of %" PRId64 "; --limit shows more.\n", entry_count,
		       row_get_int(page, "total"));
}

void
catalogue_print_entry(const json_t *entry)
{
	static const char *const rows[][2] = {
	    {"Name", "name"},
	    {"Title", "title"},
	    {"Description", "description"},
	    {"Version", "version"},
	    {"Status", "status"},
	    {"Category", "category"},
	    {"URL", "url"},
	    {"Badge", "badge"},
	    {"", "badge_text"},
	    {"Credential", "credential"},
	    {"Header", "header"},
	    {"Template", "header_template"},
	    {"Website", "website"},
	    {"Unusable", "unusable"},
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (row_get_bytes(entry, rows[i][1]).len > 0)
			printf("%-12s %s\n", rows[i][0], row_get_text(entry, rows[i][1]));
	const json_t *value;
	const char *name;

	json_object_foreach (json_object_get(entry, "public_headers"), name, value)
		printf("%-12s %s: %s\n", "Also sends", name, json_string_value(value));
	if (json_is_true(json_object_get(entry, "edited")))
		puts("This entry was edited manually, so sync does not update it.");
}

void
catalogue_print_sync_summary(const struct sync_counts *counts, const json_t *summary)
{
	if (counts->has_repeated_cursor)
		log_warning("the registry repeated a cursor, so its list may have ended early; "
		            "entries absent from it were not removed");
	printf("%zu added or changed, %zu removed, %zu malformed and skipped.\n"
	       "Remote servers in the catalogue: %" PRId64
	       ". Package-only servers skipped: %" PRId64 ".\n",
	       counts->stored_count, counts->removed_count, counts->malformed_count,
	       row_get_int(summary, "entries"), row_get_int(summary, "skipped"));
}
