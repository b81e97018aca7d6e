/*
 * Builds JSON text from fragments whose bytes must be preserved, such as a server's result. Start
 * an object with '{' or json_write_open_object(), write its members, and append '}'.
 */
#ifndef FORMATS_JSON_JSON_WRITER_H
#define FORMATS_JSON_JSON_WRITER_H

#include "formats/json/jansson_util.h"
#include "formats/json/span.h"

/* Appends `object` to `out` without its closing brace. Steals the reference to `object`. */
void json_write_open_object(struct buffer *out, json_t *object);
/* Appends a comma, unless `out` is empty or ends with '{' or '['. */
void json_write_separator(struct buffer *out);
/* Appends a separator and the key `name`. The caller appends the value. */
void json_write_key(struct buffer *out, const char *name);
/* Appends the member `name` with the JSON text `json`, unless `json` is absent. */
void json_write_raw(struct buffer *out, const char *name, struct bytes json);
/* Appends the member `name` with the string `text`, unless `text` is absent. */
void json_write_string(struct buffer *out, const char *name, struct bytes text);
/* Appends the member `name` with `value`, unless `value` is nullptr. Steals the reference. */
void json_write_value(struct buffer *out, const char *name, json_t *value);
/* Copies from `object` the first member with each key in the null-terminated array `names`. */
void json_copy_members(struct buffer *out, struct span object, const char *const *names);
/* Copies every member of `object` whose key is not in `names`, ignoring case. */
void json_copy_members_except(struct buffer *out, struct span object, const char *const *names);
/* Returns the span of `json`, or NO_SPAN if `json` is absent or invalid. */
struct span span_from_json(struct bytes json);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

#endif
