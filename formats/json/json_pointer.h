/* Decodes the segments of a JSON Pointer (RFC 6901). */
#ifndef FORMATS_JSON_JSON_POINTER_H
#define FORMATS_JSON_JSON_POINTER_H

#include "formats/base/buffer.h"

/* Appends `segment` to `out`, with `~0` decoded to `~` and `~1` to `/`. Any other `~` is kept. */
void json_pointer_unescape(struct buffer *out, struct bytes segment);

#endif
