/* A JSON document as a tree, so that it is parsed only once however many subschemas apply. */
#ifndef FORMATS_SCHEMA_VALUE_H
#define FORMATS_SCHEMA_VALUE_H

#include "formats/json/span.h"
#include "formats/schema/budget.h"
#include "formats/schema/decimal.h"

/* Strings are decoded. A lone surrogate is encoded in three bytes, so it equals only itself. */
struct json_node {
	struct bytes name; /* of an object's member */
	enum span_type type;
	union {
		struct bytes text;
		struct decimal number;
		struct {
			struct json_node
			    *items; /* an object's members are sorted by name, bytewise */
			size_t count;
		};
	};
};

/*
 * Parses `text` into a tree in `arena` that borrows `text`. Returns nullptr, with `err` set, for
 * invalid JSON, more than `max_values` values or a duplicate member name, whose JSON Pointer is
 * appended to `error_pointer`.
 */
const struct json_node *json_node_parse(struct bytes text, size_t max_values, struct arena *arena,
                                        struct buffer *error_pointer, struct error *err);

static inline size_t
json_node_get_count(const struct json_node *value)
{
	return value->type >= SPAN_ARRAY ? value->count : 0;
}

/* Returns the member `name` of `object`, or nullptr if it is absent or `object` is no object. */
const struct json_node *json_node_get_member(const struct json_node *object, struct bytes name);
/* Orders `a` and `b`, with JSON Schema's equality. Undefined once `budget` is exhausted. */
int json_node_compare(const struct json_node *a, const struct json_node *b,
                      struct step_budget *budget);
int json_node_compare_text(struct bytes a, struct bytes b, struct step_budget *budget);
/* Returns pointers to the items of `array` in json_node_compare() order. The caller frees them. */
const struct json_node **json_node_sort(const struct json_node *array, struct step_budget *budget);
/* Appends the JSON Pointer of `target` to `pointer`. Returns false if it is not under `root`. */
bool json_node_append_pointer(const struct json_node *root, const struct json_node *target,
                              struct buffer *pointer);
/* Removes the first segment from `pointer`, and returns that child of `parent` or nullptr. */
const struct json_node *json_node_follow_segment(const struct json_node *parent,
                                                 struct bytes *pointer);

#endif
