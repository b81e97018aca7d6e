/*
 * A searchable local copy of the MCP registry's remote servers. It is a SQLite file in the state
 * directory, which commands and a running gateway may share.
 *
 * An entry is a JSON object with these members. Its strings are untrusted, and have no control
 * characters.
 *
 * - name, title, description, version: strings; the title is never empty
 * - url, host: `url` is https, or http if it was entered manually
 * - website: an http(s) URL, or null
 * - category: one of catalogue_categories, inferred from the text
 * - status: "active" or "deprecated"
 * - badge: "own-domain", "domain", "github" or "local"
 * - badge_text: a sentence that explains what the badge proves
 * - credential: "bearer", "header", "oauth2" or "unknown"
 * - header: the header's name if `credential` is "header", or null
 * - header_template: that header's value with {value} for the secret, or null
 * - public_headers: an object of the fixed headers; may be empty
 * - unusable: the reason why the entry cannot be installed unmodified, or null
 * - edited: true if the entry was edited manually
 */
#ifndef CAPTURE_CATALOGUE_CATALOGUE_H
#define CAPTURE_CATALOGUE_CATALOGUE_H

#include "formats/json/jansson_util.h"

struct catalogue;

/* Opens or creates the catalogue in `state_directory`, or in the default one if that is nullptr. */
struct catalogue *catalogue_open(const char *state_directory, struct error *err);
void catalogue_close(struct catalogue *catalogue);

/* Returns a new object for the entry `name`, or nullptr if there is no such entry. */
json_t *catalogue_get_entry(struct catalogue *catalogue, const char *name);
/*
 * Returns a new object: {"entries":N,"skipped":N,"synced":TIME or
 * null,"categories":[{"name":...,"entries":N}...]}
 */
json_t *catalogue_get_summary(struct catalogue *catalogue);

/*
 * Stores the JSON array `entries` and returns the number of changed rows. Skips names that were
 * removed manually. The caller must have begun a transaction.
 */
size_t catalogue_store_entries(struct catalogue *catalogue, struct bytes entries, bool is_manual);
/* Returns a new object with the stored columns of the entry `name`, or nullptr. */
json_t *catalogue_read_row(struct catalogue *catalogue, const char *name);

#endif
