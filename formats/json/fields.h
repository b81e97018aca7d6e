/* Strict, typed access to the members of a jansson object, such as a configuration file. */
#ifndef FORMATS_JSON_FIELDS_H
#define FORMATS_JSON_FIELDS_H

#include "formats/json/jansson_util.h"

/* Fails unless `object` is an object whose keys are all in the comma-separated `allowed_keys`. */
[[nodiscard]] bool fields_check_keys(json_t *object, const char *allowed_keys, struct error *err);

/*
 * The fields_get_*() functions read the member `name` of `object` into *out, and leave *out
 * unchanged if the member is absent. Strings are borrowed from `object`.
 */
[[nodiscard]] bool fields_get_string(const json_t *object, const char *name, const char **out,
                                     struct error *err);
[[nodiscard]] bool fields_get_uint(const json_t *object, const char *name, uint64_t *out,
                                   struct error *err);
[[nodiscard]] bool fields_get_bool(const json_t *object, const char *name, bool *out,
                                   struct error *err);
/* Reads an integer from `min` to `max`, or a string of its digits, as an HTML form sends it. */
[[nodiscard]] bool fields_get_bounded_uint(const json_t *object, const char *name, uint64_t min,
                                           uint64_t max, uint64_t *out, struct error *err);

/*
 * Fails unless the member `name` of `object` is absent, null, or of `type`: JSON_STRING, or
 * JSON_TRUE for either boolean.
 */
[[nodiscard]] bool fields_check_type(const json_t *object, const char *name, json_type type,
                                     struct error *err);
/* Returns true if the member `name` of `object` is an array that contains the string `item`. */
bool fields_array_contains(const json_t *object, const char *name, const char *item);

typedef bool parse_item_fn(json_t *item, void *context, struct error *err);
/* Calls `parse_item` for each item of the array `name`, and adds the item's number to an error. */
[[nodiscard]] bool fields_for_each_item(const json_t *object, const char *name,
                                        parse_item_fn *parse_item, void *context,
                                        struct error *err);

#endif
