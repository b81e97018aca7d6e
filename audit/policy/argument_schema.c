#include "audit/policy/argument_schema.h"

#include "formats/json/duplicate_keys.h"

/* Each level rescans its subschema. Below this depth a schema is assumed to declare the path. */
constexpr size_t SCHEMA_MAX_DEPTH = 16;

/* Ordered so that the maximum over several subschemas is the result for all of them. */
enum path_status {
	PATH_UNCONSTRAINED,
	PATH_EXCLUDED,
	PATH_DECLARED,
};

struct schema_cursor {
	const struct argument_rule *rule;
	size_t segment_index, depth;
};

static enum path_status find_path(struct span schema, struct schema_cursor cursor);

static enum path_status
merge_statuses(enum path_status left, enum path_status right)
{
	return left > right ? left : right;
}

/* Searches the schema of a member or an element. An unconstrained one declares every path. */
static enum path_status
find_path_in_subschema(struct span schema, struct schema_cursor cursor)
{
	return find_path(schema, cursor) == PATH_EXCLUDED ? PATH_EXCLUDED : PATH_DECLARED;
}

static enum path_status
find_path_in_properties(struct span properties, struct schema_cursor cursor)
{
	const char *segment = cursor.rule->segments.items[cursor.segment_index++];
	enum path_status status = PATH_UNCONSTRAINED;
	struct span name, subschema;

	if (properties.type != SPAN_OBJECT)
		return status;
	/* SDKs write `"properties":{}` for a tool with no argument, and for a free-form object. */
	if (cursor.segment_index == 1)
		status = PATH_EXCLUDED;
	for (struct scanner members = span_iterate(properties);
	     span_next_member(&members, &name, &subschema);) {
		bool is_match =
		    !segment || key_equals_ignore_case(name, bytes_from_string(segment));

		status = merge_statuses(status, is_match ? find_path_in_subschema(subschema, cursor)
		                                         : PATH_EXCLUDED);
	}
	return status;
}

/* A segment that is a name applies to each object of an array, as in argument_rule_apply(). */
static enum path_status
find_path_in_items(struct span items, struct schema_cursor cursor)
{
	const char *segment = cursor.rule->segments.items[cursor.segment_index];

	if (!segment || segment[strspn(segment, "0123456789")] == '\0')
		cursor.segment_index++;
	return find_path_in_subschema(items, cursor);
}

static enum path_status
find_path_in_alternatives(struct span alternatives, struct schema_cursor cursor)
{
	enum path_status status = PATH_UNCONSTRAINED;
	struct span alternative;

	if (alternatives.type != SPAN_ARRAY)
		return status;
	for (struct scanner items = span_iterate(alternatives);
	     span_next_element(&items, &alternative);)
		status = merge_statuses(status, find_path(alternative, cursor));
	return status;
}

static enum path_status
find_path_in_type(struct span type)
{
	/* The path continues into a string that contains JSON. */
	if (span_equals_string(type, "string"))
		return PATH_DECLARED;
	if (span_equals_string(type, "number") || span_equals_string(type, "integer") ||
	    span_equals_string(type, "boolean"))
		return PATH_EXCLUDED;
	return PATH_UNCONSTRAINED;
}

static enum path_status
find_path_in_keyword(struct span keyword, struct span value, struct schema_cursor cursor)
{
	static const char *const unevaluated_keywords[] = {
	    "$ref", "$dynamicRef", "patternProperties", "prefixItems",
	    "then", "else",        "dependentSchemas",  "dependencies"};

	if (span_equals_string(keyword, "properties"))
		return find_path_in_properties(value, cursor);
	if (span_equals_string(keyword, "items"))
		return find_path_in_items(value, cursor);
	if (span_equals_string(keyword, "type"))
		return find_path_in_type(value);
	if (span_equals_string(keyword, "anyOf") || span_equals_string(keyword, "oneOf") ||
	    span_equals_string(keyword, "allOf"))
		return find_path_in_alternatives(value, cursor);
	if (span_equals_string(keyword, "additionalProperties") ||
	    span_equals_string(keyword, "unevaluatedProperties"))
		return bytes_equal_string(value.raw, "false") ? PATH_EXCLUDED : PATH_DECLARED;
	for (size_t i = 0; i < COUNT_OF(unevaluated_keywords); i++)
		if (span_equals_string(keyword, unevaluated_keywords[i]))
			return PATH_DECLARED;
	return PATH_UNCONSTRAINED;
}

static enum path_status
find_path(struct span schema, struct schema_cursor cursor)
{
	enum path_status status = PATH_UNCONSTRAINED;
	struct span keyword, value;

	if (cursor.segment_index == cursor.rule->segments.count || cursor.depth == SCHEMA_MAX_DEPTH)
		return PATH_DECLARED;
	if (schema.type != SPAN_OBJECT)
		return status;
	cursor.depth++;
	for (struct scanner members = span_iterate(schema);
	     span_next_member(&members, &keyword, &value);)
		status = merge_statuses(status, find_path_in_keyword(keyword, value, cursor));
	return status;
}

bool
argument_schema_excludes_path(struct bytes descriptor, const struct argument_rule *rule)
{
	struct span root;

	if (!descriptor.ptr || !span_parse(descriptor, &root, nullptr))
		return false;
	if (root.type != SPAN_OBJECT)
		return false;
	return find_path(span_get_member(root, "inputSchema"),
	                 (struct schema_cursor){.rule = rule}) == PATH_EXCLUDED;
}
