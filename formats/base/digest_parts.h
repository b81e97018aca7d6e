/* The digest of a message in one call, which a platform can pass to a faster implementation. */
#ifndef FORMATS_BASE_DIGEST_PARTS_H
#define FORMATS_BASE_DIGEST_PARTS_H

#include "formats/base/digest.h"

/* Returns the digest of the concatenation of `count` `parts`. */
struct digest digest_compute_parts(const struct bytes *parts, size_t count);

#endif
