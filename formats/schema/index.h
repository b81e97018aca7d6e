/* Finds a schema's subschemas, identifiers and anchors, and follows references among them. */
#ifndef FORMATS_SCHEMA_INDEX_H
#define FORMATS_SCHEMA_INDEX_H

#include "formats/schema/compiled.h"

struct schema_index {
	struct schema *schema;
	const struct schema_options *options;
	struct map nodes; /* of struct schema_node *, by the address of the value */
	struct error *err;
};

/* Parses and indexes the document `text`. Returns its root, or nullptr with index->err set. */
struct schema_node *schema_index_add_document(struct schema_index *index, struct bytes uri,
                                              struct bytes text);
/* Returns the node of the subschema `value` under `parent`, or nullptr with index->err set. */
struct schema_node *schema_index_add_subschema(struct schema_index *index,
                                               const struct json_node *value,
                                               const struct schema_node *parent);
/*
 * Returns the target of `reference` in `referrer`, or nullptr with index->err set. Sets
 * *dynamic_anchor to the anchor's name if the target is a `$dynamicAnchor`.
 */
struct schema_node *schema_index_resolve_reference(struct schema_index *index,
                                                   const struct schema_node *referrer,
                                                   const struct json_node *reference,
                                                   struct bytes *dynamic_anchor);

/*
 * Appends to `out` the JSON Pointer of `target` in `schema`, preceded by a URI and `#` if `target`
 * is not in the root document.
 */
void schema_append_pointer(const struct schema *schema, const struct json_node *target,
                           struct buffer *out);
/* Prefixes index->err with the JSON Pointer of `location`. Always returns false. */
bool schema_index_prefix_error(struct schema_index *index, const struct json_node *location);
#define SCHEMA_FAIL(index, location, ...)                                                          \
	(error_set((index)->err, __VA_ARGS__), schema_index_prefix_error(index, location))

#endif
