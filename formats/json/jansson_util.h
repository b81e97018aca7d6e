/* jansson wrappers for configuration and reports. Recorded messages use scanner.h instead. */
#ifndef FORMATS_JSON_JANSSON_UTIL_H
#define FORMATS_JSON_JANSSON_UTIL_H

#include <jansson.h>

#include "formats/base/buffer.h"
#include "formats/base/error.h"

/*
 * Parses `text`, accepting a BOM and rejecting duplicate keys. Returns a new reference, or nullptr
 * on error.
 */
json_t *jansson_parse(struct bytes text, struct error *err);
/* Returns the borrowed content of `value`, or NO_BYTES if `value` is not a string. */
struct bytes jansson_get_bytes(const json_t *value);
/* Reads `value` into *out. Returns false unless it is an integer (3 or 3.0) from 0 to 2^53-1. */
[[nodiscard]] bool jansson_get_uint(const json_t *value, uint64_t *out);
/*
 * Returns a new string from `text`, with U+FFFD for each invalid byte. Returns nullptr if `text` is
 * absent, so that json_pack("o*") omits the member.
 */
json_t *jansson_new_string(struct bytes text);
/* Serializes `value` to `out` with the json_dumps() `flags`. Steals the reference to `value`. */
void jansson_append(struct buffer *out, json_t *value, size_t flags);

#endif
