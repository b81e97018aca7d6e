/*
 * Formats entries for the output of `wrap`, which may be copied to a ticket or a CI log. A
 * credential can have any form, so only allowlisted values are printed.
 */
#ifndef CAPTURE_CLIENT_CONFIG_PREVIEW_H
#define CAPTURE_CLIENT_CONFIG_PREVIEW_H

#include "capture/client_config/wrap.h"

/*
 * Appends `entry` to `out` on one line, escaped for a terminal, with "..." for each value that is
 * not allowlisted.
 */
void preview_append_entry(struct buffer *out, struct bytes entry, struct span server_name,
                          const struct wrap_options *wrap_options);
/* Returns true if the URL path `path` has only generic segments, as /v1/mcp does. */
bool preview_is_generic_path(const char *path);

#endif
