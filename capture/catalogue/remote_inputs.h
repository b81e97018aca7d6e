/* The URL and header templates of a remote in server.json. Private to this directory. */
#ifndef CAPTURE_CATALOGUE_REMOTE_INPUTS_H
#define CAPTURE_CATALOGUE_REMOTE_INPUTS_H

#include "capture/catalogue/entry.h"

/*
 * Returns the URL of `remote`, in `arena`. Each variable with a fixed or default value is replaced
 * by it, and any other placeholder stays.
 */
struct bytes remote_inputs_expand_url(struct span remote, struct arena *arena);
/*
 * Sets the members credential, header, header_template and public_headers of `entry` from the
 * headers of `remote`, or `unusable` if one secret from the user cannot complete them.
 */
void remote_inputs_read_headers(json_t *entry, struct span remote, struct arena *arena);

#endif
