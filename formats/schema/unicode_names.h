/* The Unicode property names that are accepted in \p{...}. */
#ifndef FORMATS_SCHEMA_UNICODE_NAMES_H
#define FORMATS_SCHEMA_UNICODE_NAMES_H

#include "formats/base/buffer.h"

/* Appends to `out` PCRE2's name for the ECMA-262 `property`. Returns false if it is unsupported. */
[[nodiscard]] bool unicode_names_translate(struct bytes property, struct buffer *out);

#endif
