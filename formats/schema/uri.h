/* Resolution of the URIs that identify schemas. No URI is ever fetched. */
#ifndef FORMATS_SCHEMA_URI_H
#define FORMATS_SCHEMA_URI_H

#include "formats/base/buffer.h"

/* Removes the fragment from `uri`, and returns it without its `#`. */
struct bytes uri_split_fragment(struct bytes *uri);
/*
 * Appends to `out` the resolution of `reference` against `base` (RFC 3986, section 5.2). Neither
 * may have a fragment. Unlike libcurl, this accepts URNs.
 */
void uri_resolve(struct buffer *out, struct bytes base, struct bytes reference);
/* Appends `text` to `out`, percent-decoded. A `%` without two hex digits is kept. */
void uri_append_decoded(struct buffer *out, struct bytes text);

#endif
