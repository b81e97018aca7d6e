#include "formats/schema/index.h"

#include "formats/base/utf8.h"
#include "formats/schema/uri.h"

/* About ten times the size of the largest real tool descriptors. */
constexpr size_t SCHEMA_MAX_BYTES = MIB;
constexpr size_t SCHEMA_MAX_VALUES = 100000;
/* Nested relative `$id` values concatenate, so unbounded URIs would use quadratic memory. */
constexpr size_t URI_MAX_BYTES = 512;
/* Limits a JSON Pointer in an error message, so that the cause is not truncated. */
constexpr size_t POINTER_DISPLAY_MAX_BYTES = 300;

void
schema_append_pointer(const struct schema *schema, const struct json_node *target,
                      struct buffer *out)
{
	size_t start = out->len;

	for (size_t i = 0; i < schema->documents.count; i++) {
		if (i > 0)
			buffer_printf(out, "%.*s#", BYTES_ARG(schema->documents.items[i].uri));
		if (json_node_append_pointer(schema->documents.items[i].root, target, out))
			return;
		out->len = start;
	}
}

static void
prefix_pointer(struct error *err, struct buffer *pointer)
{
	struct bytes truncated =
	    utf8_truncate(buffer_get_bytes(pointer), POINTER_DISPLAY_MAX_BYTES);

	if (truncated.len > 0)
		error_add_prefix(err, "%.*s", BYTES_ARG(truncated));
	buffer_free(pointer);
}

bool
schema_index_prefix_error(struct schema_index *index, const struct json_node *location)
{
	struct buffer pointer = {};

	schema_append_pointer(index->schema, location, &pointer);
	prefix_pointer(index->err, &pointer);
	return false;
}

static bool
parse_dialect(struct schema_index *index, struct schema_node *node)
{
	const struct json_node *declaration = json_node_get_member(node->value, BYTES("$schema"));

	if (!declaration)
		return true;
	struct bytes uri = declaration->type == SPAN_STRING ? declaration->text : BYTES(""), scheme;

	uri_split_fragment(&uri);
	bytes_split(&uri, ':', &scheme);
	if (bytes_equal_string(uri, "//json-schema.org/draft/2020-12/schema"))
		node->dialect = DRAFT_2020_12;
	else if (bytes_equal_string(uri, "//json-schema.org/draft-07/schema"))
		node->dialect = DRAFT_07;
	else
		return SCHEMA_FAIL(index, declaration,
		                   "the dialect is neither 2020-12 nor draft-07");
	return true;
}

static bool
resolve_uri(struct schema_index *index, const struct schema_node *referrer,
            const struct json_node *location, struct bytes uri, struct buffer *out)
{
	uri_resolve(out, map_get_key(&index->schema->resources, referrer->resource), uri);
	return out->len <= URI_MAX_BYTES ||
	       SCHEMA_FAIL(index, location, "the URI is longer than %zu bytes", URI_MAX_BYTES);
}

static bool
add_resource(struct schema_index *index, struct schema_node *node, struct bytes uri)
{
	struct schema_resource *resource = map_put(&index->schema->resources, uri, nullptr);

	if (resource->root && resource->root != node)
		return SCHEMA_FAIL(index, node->value, "another subschema has the same $id");
	if (!resource->root)
		*resource = (struct schema_resource){node, MAP_OF(struct schema_anchor)};
	node->resource = resource;
	return true;
}

static bool
add_anchor(struct schema_index *index, struct schema_node *node, struct bytes name, bool is_dynamic)
{
	struct schema_anchor *anchor = map_put(&node->resource->anchors, name, nullptr);

	if (anchor->node && anchor->node != node)
		return SCHEMA_FAIL(index, node->value, "another subschema has the same anchor");
	anchor->node = node;
	anchor->is_dynamic |= is_dynamic;
	return true;
}

static bool
parse_id(struct schema_index *index, struct schema_node *node)
{
	const struct json_node *id = json_node_get_member(node->value, BYTES("$id"));
	[[gnu::cleanup(buffer_free)]] struct buffer absolute_uri = {};

	if (!id || (node->dialect == DRAFT_07 && json_node_get_member(node->value, BYTES("$ref"))))
		return true;
	if (id->type != SPAN_STRING)
		return SCHEMA_FAIL(index, id, "must be a string");
	struct bytes uri = id->text, fragment = uri_split_fragment(&uri);
	bool ok = uri.len == 0 || (resolve_uri(index, node, id, uri, &absolute_uri) &&
	                           add_resource(index, node, buffer_get_bytes(&absolute_uri)));

	/* Schema generators put the subschema's JSON Pointer in `$id`; that is no anchor. */
	return ok && (fragment.len == 0 || fragment.ptr[0] == '/' ||
	              add_anchor(index, node, fragment, false));
}

static bool
parse_anchor(struct schema_index *index, struct schema_node *node, struct bytes keyword,
             bool is_dynamic)
{
	const struct json_node *name = json_node_get_member(node->value, keyword);

	if (!name || node->dialect == DRAFT_07)
		return true;
	if (name->type != SPAN_STRING)
		return SCHEMA_FAIL(index, name, "must be a string");
	return add_anchor(index, node, name->text, is_dynamic);
}

static bool
index_children(struct schema_index *index, const struct schema_node *node)
{
	for (size_t i = 0; i < json_node_get_count(node->value); i++) {
		const struct json_node *member = &node->value->items[i], *first = nullptr;
		enum keyword_id id = keyword_find(member->name, node->dialect);
		size_t count = id == KEYWORD_COUNT ? 0 : keyword_get_subschemas(id, member, &first);

		for (size_t j = 0; j < count; j++)
			if (first[j].type == SPAN_OBJECT &&
			    !schema_index_add_subschema(index, &first[j], node))
				return false;
	}
	return true;
}

static struct bytes
make_address_key(const struct json_node *const *value)
{
	return (struct bytes){(const char *)value, sizeof(const struct json_node *)};
}

/* Adds the subschema `value` and its descendants. `uri` is absent except for a document root. */
static struct schema_node *
add_node(struct schema_index *index, const struct json_node *value,
         const struct schema_node *parent, struct bytes uri)
{
	if (value->type != SPAN_OBJECT && value->type != SPAN_TRUE && value->type != SPAN_FALSE) {
		SCHEMA_FAIL(index, value, "a schema must be an object, true or false");
		return nullptr;
	}
	struct schema_node *node = arena_alloc(&index->schema->arena, sizeof(*node));

	*node = (struct schema_node){
	    .value = value, .resource = parent->resource, .dialect = parent->dialect};
	*(struct schema_node **)map_put(&index->nodes, make_address_key(&value), nullptr) = node;
	bool ok = (!uri.ptr || add_resource(index, node, uri)) && parse_dialect(index, node) &&
	          parse_id(index, node) && parse_anchor(index, node, BYTES("$anchor"), false) &&
	          parse_anchor(index, node, BYTES("$dynamicAnchor"), true) &&
	          index_children(index, node);

	return ok ? node : nullptr;
}

static struct schema_node *
find_node(const struct schema_index *index, const struct json_node *value)
{
	struct schema_node **existing = map_find(&index->nodes, make_address_key(&value));

	return existing ? *existing : nullptr;
}

struct schema_node *
schema_index_add_subschema(struct schema_index *index, const struct json_node *value,
                           const struct schema_node *parent)
{
	struct schema_node *existing = find_node(index, value);

	return existing ? existing : add_node(index, value, parent, NO_BYTES);
}

struct schema_node *
schema_index_add_document(struct schema_index *index, struct bytes uri, struct bytes text)
{
	struct schema *schema = index->schema;
	struct schema_node default_parent = {
	    .dialect = index->options->defaults_to_draft7 ? DRAFT_07 : DRAFT_2020_12};
	struct buffer error_pointer = {};

	if (text.len > SCHEMA_MAX_BYTES) {
		error_set(index->err, "the schema is larger than %zu KiB", SCHEMA_MAX_BYTES / KIB);
		return nullptr;
	}
	const struct json_node *root =
	    json_node_parse(arena_copy_bytes(&schema->arena, text), SCHEMA_MAX_VALUES,
	                    &schema->arena, &error_pointer, index->err);

	if (!root) {
		prefix_pointer(index->err, &error_pointer);
		return nullptr;
	}
	*LIST_APPEND(&schema->documents) =
	    (struct loaded_document){arena_copy_bytes(&schema->arena, uri), root};
	return add_node(index, root, &default_parent, uri);
}

static struct schema_node *
find_resource(struct schema_index *index, struct bytes uri, const struct json_node *reference)
{
	const struct schema_resource *existing = map_find(&index->schema->resources, uri);

	if (existing)
		return existing->root;
	for (size_t i = 0; i < index->options->document_count; i++)
		if (bytes_equal_string(uri, index->options->documents[i].uri))
			return schema_index_add_document(index, uri,
			                                 index->options->documents[i].text);
	SCHEMA_FAIL(index, reference, "refers to another document, and documents are not fetched");
	return nullptr;
}

/* A target under an unknown keyword inherits the resource and dialect of its nearest subschema. */
static struct schema_node *
follow_pointer(struct schema_index *index, struct schema_node *root, struct bytes pointer,
               const struct json_node *reference)
{
	const struct schema_node *nearest = root;
	const struct json_node *current = root->value;

	while (pointer.len > 0) {
		current = json_node_follow_segment(current, &pointer);
		if (!current) {
			SCHEMA_FAIL(index, reference, "the JSON Pointer's target does not exist");
			return nullptr;
		}
		const struct schema_node *current_node = find_node(index, current);

		nearest = current_node ? current_node : nearest;
	}
	return schema_index_add_subschema(index, current, nearest);
}

static struct schema_node *
follow_fragment(struct schema_index *index, struct schema_node *root, struct bytes fragment,
                const struct json_node *reference, struct bytes *dynamic_anchor)
{
	if (fragment.len == 0 || fragment.ptr[0] == '/')
		return follow_pointer(index, root, fragment, reference);
	const struct schema_anchor *anchor = map_find(&root->resource->anchors, fragment);

	if (!anchor) {
		SCHEMA_FAIL(index, reference, "refers to an undefined anchor");
		return nullptr;
	}
	if (anchor->is_dynamic)
		*dynamic_anchor = map_get_key(&root->resource->anchors, anchor);
	return anchor->node;
}

struct schema_node *
schema_index_resolve_reference(struct schema_index *index, const struct schema_node *referrer,
                               const struct json_node *reference, struct bytes *dynamic_anchor)
{
	struct bytes uri = reference->text, fragment = uri_split_fragment(&uri);
	[[gnu::cleanup(buffer_free)]] struct buffer absolute_uri = {};
	struct schema_node *target = nullptr;

	*dynamic_anchor = NO_BYTES;
	if (memchr(reference->text.ptr, '\0', reference->text.len))
		SCHEMA_FAIL(index, reference, "is not a URI");
	else if (resolve_uri(index, referrer, reference, uri, &absolute_uri))
		target = find_resource(index, buffer_get_bytes(&absolute_uri), reference);
	if (!target)
		return nullptr;
	[[gnu::cleanup(buffer_free)]] struct buffer decoded = {};

	uri_append_decoded(&decoded, fragment);
	return follow_fragment(index, target, buffer_get_bytes(&decoded), reference,
	                       dynamic_anchor);
}
