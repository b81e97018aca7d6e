/* Builds catalogue entries from registry rows and user input. */
#ifndef CAPTURE_CATALOGUE_ENTRY_H
#define CAPTURE_CATALOGUE_ENTRY_H

#include "capture/catalogue/catalogue.h"
#include "formats/json/span.h"

/* The registry's limit on a server name. */
constexpr size_t ENTRY_NAME_MAX_BYTES = 200;
constexpr size_t ENTRY_TEXT_MAX_BYTES = 500;
constexpr size_t ENTRY_URL_MAX_BYTES = 2000;

bool entry_name_is_valid(struct bytes name);
/*
 * Sets `member` of `entry` to the untrusted `text`, truncated, escaped and on one line. Removes the
 * member if `text` is empty or absent.
 */
void entry_set_text(json_t *entry, const char *member, struct bytes text);
/* Sets the members url and host. Returns false unless `url` is http(s) without user information. */
[[nodiscard]] bool entry_set_url(json_t *entry, struct bytes url, bool *is_https);
/* Sets the title and the category of `entry` if they are absent. */
void entry_fill_defaults(json_t *entry);
/* Adds to the stored row `entry` the remaining members that catalogue.h describes. */
void entry_add_derived_members(json_t *entry);

/*
 * Returns a new POST /v1/connections body for `entry`, or nullptr if it cannot be installed. `name`
 * defaults to the entry's title if nullptr. `secret` is the token or header value, and is mandatory
 * if the entry has a credential, unless `use_oauth2` selects OAuth sign-in instead.
 */
json_t *catalogue_build_connection_request(const json_t *entry, const char *name,
                                           const char *secret, bool use_oauth2, struct error *err);

#endif
