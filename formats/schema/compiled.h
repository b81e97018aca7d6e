/* The compiled form of a schema. Private to this directory. */
#ifndef FORMATS_SCHEMA_COMPILED_H
#define FORMATS_SCHEMA_COMPILED_H

#include "formats/base/map.h"
#include "formats/schema/keywords.h"
#include "formats/schema/pattern.h"
#include "formats/schema/schema.h"

/* Limit on nested subschema applications: four for each level of the deepest JSON value. */
constexpr unsigned SCHEMA_MAX_NESTING = 4 * JSON_MAX_DEPTH;

/* A document, or a subschema with an `$id`. Its URI is its key in the schema's map. */
struct schema_resource {
	struct schema_node *root;
	struct map anchors; /* of struct schema_anchor */
};

struct schema_anchor {
	struct schema_node *node;
	bool is_dynamic;
};

/* One keyword of one subschema. */
struct compiled_keyword {
	enum keyword_id id;
	const struct json_node *value;
	struct schema_node **subschemas; /* or the `$ref` target; nullptr for a string array */
	size_t subschema_count;
	union {
		unsigned type_mask;
		size_t count;
		const struct json_node **enum_values; /* sorted */
		struct schema_pattern **patterns;
		const struct discriminator_index *discriminator_index; /* may be nullptr */
		struct bytes dynamic_anchor; /* absent for a static reference */
	};
};

struct schema_node {
	const struct json_node *value;
	struct schema_resource *resource;
	enum schema_dialect dialect;
	struct compiled_keyword *keywords; /* in the order of enum keyword_id */
	size_t keyword_count;
	bool is_reachable; /* only reachable nodes are compiled */
	enum {
		CYCLE_CHECK_PENDING,
		CYCLE_CHECK_IN_PROGRESS,
		CYCLE_CHECK_PASSED
	} cycle_check;
};

struct loaded_document {
	struct bytes uri;
	const struct json_node *root;
};

struct schema {
	struct arena arena;
	struct schema_node *root;
	struct map resources; /* of struct schema_resource */
	struct map patterns;  /* of struct schema_pattern *, by source */
	struct {
		struct loaded_document *items;
		size_t count, capacity;
	} documents;
};

#endif
