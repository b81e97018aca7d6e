/* Compiles every subschema that is reachable from the root. Unused definitions are skipped. */
#include "formats/schema/schema.h"

#include "formats/schema/discriminator_index.h"
#include "formats/schema/index.h"

/* A counted group is copied for each count, so a short pattern can compile to 64 KiB. */
constexpr size_t PATTERNS_MAX_BYTES = 4 * MIB;
/* Alternatives can share `$ref` targets, so a schema's size does not bound the indexing work. */
constexpr int64_t DISCRIMINATOR_MAX_STEPS = 1000000;

struct schema_compiler {
	struct schema_index index;
	struct {
		struct schema_node **items;
		size_t count, capacity;
	} queue;
	size_t pattern_bytes;
	bool has_dynamic_ref;
};

static bool
enqueue_node(struct schema_compiler *compiler, struct schema_node *node)
{
	if (node && !node->is_reachable) {
		node->is_reachable = true;
		*LIST_APPEND(&compiler->queue) = node;
	}
	return node != nullptr;
}

static void *
allocate_pointers(struct schema_compiler *compiler, size_t count)
{
	return arena_alloc(&compiler->index.schema->arena, (count + 1) * sizeof(void *));
}

static bool
add_pattern(struct schema_compiler *compiler, struct bytes source, const struct json_node *location,
            struct schema_pattern **out)
{
	struct schema_pattern **cached =
	    map_put(&compiler->index.schema->patterns, source, nullptr);

	if (!*cached) {
		*cached = pattern_compile(source, compiler->index.err);
		if (!*cached)
			return schema_index_prefix_error(&compiler->index, location);
		compiler->pattern_bytes += pattern_get_size(*cached);
		if (compiler->pattern_bytes > PATTERNS_MAX_BYTES)
			return SCHEMA_FAIL(&compiler->index, location,
			                   "the compiled patterns are too large in total");
	}
	*out = *cached;
	return true;
}

static bool
compile_patterns(struct schema_compiler *compiler, struct compiled_keyword *keyword)
{
	const struct json_node *value = keyword->value;

	keyword->patterns = allocate_pointers(compiler, json_node_get_count(value));
	if (keyword->id == KEYWORD_PATTERN)
		return add_pattern(compiler, value->text, value, keyword->patterns);
	for (size_t i = 0; i < value->count; i++)
		if (!add_pattern(compiler, value->items[i].name, &value->items[i],
		                 &keyword->patterns[i]))
			return false;
	return true;
}

static void
compile_enum(struct schema_compiler *compiler, struct compiled_keyword *keyword)
{
	struct step_budget unlimited = {INT64_MAX}; /* the schema's size bounds the sort */
	AUTO_FREE const struct json_node **sorted = json_node_sort(keyword->value, &unlimited);

	keyword->enum_values = allocate_pointers(compiler, keyword->value->count);
	memcpy(keyword->enum_values, sorted, keyword->value->count * sizeof(void *));
}

static bool
compile_reference(struct schema_compiler *compiler, const struct schema_node *node,
                  struct compiled_keyword *keyword)
{
	keyword->subschema_count = 1;
	keyword->subschemas = allocate_pointers(compiler, 1);
	keyword->subschemas[0] = schema_index_resolve_reference(
	    &compiler->index, node, keyword->value, &keyword->dynamic_anchor);
	if (keyword->id == KEYWORD_REF)
		keyword->dynamic_anchor = NO_BYTES;
	compiler->has_dynamic_ref |= keyword->dynamic_anchor.ptr != nullptr;
	return enqueue_node(compiler, keyword->subschemas[0]);
}

static bool
compile_subschemas(struct schema_compiler *compiler, const struct schema_node *node,
                   struct compiled_keyword *keyword)
{
	const struct json_node *first;

	keyword->subschema_count = keyword_get_subschemas(keyword->id, keyword->value, &first);
	keyword->subschemas = keyword->subschema_count > 0
	                          ? allocate_pointers(compiler, keyword->subschema_count)
	                          : nullptr;
	for (size_t i = 0; i < keyword->subschema_count; i++) {
		keyword->subschemas[i] = nullptr;
		if (first[i].type == SPAN_ARRAY)
			continue;
		keyword->subschemas[i] =
		    schema_index_add_subschema(&compiler->index, &first[i], node);
		if (!enqueue_node(compiler, keyword->subschemas[i]))
			return false;
	}
	return true;
}

static bool
compile_keyword(struct schema_compiler *compiler, const struct schema_node *node,
                struct compiled_keyword *keyword)
{
	const char *expected = keyword_check_value(keyword->id, keyword->value);

	if (expected)
		return SCHEMA_FAIL(&compiler->index, keyword->value, "must be %s", expected);
	if (keyword->id == KEYWORD_REF || keyword->id == KEYWORD_DYNAMIC_REF)
		return compile_reference(compiler, node, keyword);
	if (keyword->id == KEYWORD_PATTERN || keyword->id == KEYWORD_PATTERN_PROPERTIES)
		return compile_patterns(compiler, keyword) &&
		       compile_subschemas(compiler, node, keyword);
	if (keyword->id == KEYWORD_TYPE)
		keyword->type_mask = keyword_parse_types(keyword->value);
	if (keyword->id == KEYWORD_ENUM)
		compile_enum(compiler, keyword);
	if (keyword_table[keyword->id].value_type == VALUE_COUNT)
		keyword->count = decimal_to_count(&keyword->value->number);
	return compile_subschemas(compiler, node, keyword);
}

static bool
compile_node(struct schema_compiler *compiler, struct schema_node *node)
{
	const struct json_node *values_by_id[KEYWORD_COUNT + 1] = {};
	size_t count = 0;

	for (size_t i = 0; i < json_node_get_count(node->value); i++)
		values_by_id[keyword_find(node->value->items[i].name, node->dialect)] =
		    &node->value->items[i];
	values_by_id[KEYWORD_DEFS] = values_by_id[KEYWORD_DEFINITIONS] = nullptr;
	for (enum keyword_id id = 0; id < KEYWORD_COUNT; id++) {
		/* In draft-07, the siblings of `$ref` are ignored. */
		if (node->dialect == DRAFT_07 && values_by_id[KEYWORD_REF] && id != KEYWORD_REF)
			values_by_id[id] = nullptr;
		count += values_by_id[id] != nullptr;
	}
	node->keywords =
	    arena_alloc(&compiler->index.schema->arena, count * sizeof(struct compiled_keyword));
	for (enum keyword_id id = 0; id < KEYWORD_COUNT; id++) {
		if (!values_by_id[id])
			continue;
		struct compiled_keyword *keyword = &node->keywords[node->keyword_count++];

		*keyword = (struct compiled_keyword){.id = id, .value = values_by_id[id]};
		if (!compile_keyword(compiler, node, keyword))
			return false;
	}
	return true;
}

/* The anchor that a `$dynamicRef` resolves to is known only during validation. */
static void
enqueue_dynamic_anchors(struct schema_compiler *compiler)
{
	for (struct schema_resource *resource = map_get_first(&compiler->index.schema->resources);
	     resource; resource = map_get_next(resource))
		for (struct schema_anchor *anchor = map_get_first(&resource->anchors); anchor;
		     anchor = map_get_next(anchor))
			if (anchor->is_dynamic)
				enqueue_node(compiler, anchor->node);
}

static bool
compile_queued_nodes(struct schema_compiler *compiler)
{
	for (size_t compiled_count = 0, round_count = 0; compiled_count < compiler->queue.count;
	     round_count++) {
		if (round_count == JSON_MAX_DEPTH)
			return FAIL(compiler->index.err,
			            "the chain of dynamic anchors is too long");
		for (; compiled_count < compiler->queue.count; compiled_count++)
			if (!compile_node(compiler, compiler->queue.items[compiled_count]))
				return false;
		if (compiler->has_dynamic_ref)
			enqueue_dynamic_anchors(compiler);
	}
	return true;
}

/* A cycle through `$dynamicRef` depends on the dynamic scope; SCHEMA_MAX_NESTING ends it. */
static bool
check_no_cycle(struct schema_compiler *compiler, struct schema_node *node, unsigned depth)
{
	if (node->cycle_check == CYCLE_CHECK_PASSED)
		return true;
	if (node->cycle_check == CYCLE_CHECK_IN_PROGRESS)
		return SCHEMA_FAIL(&compiler->index, node->value,
		                   "reference cycle: the schema refers to itself");
	if (depth == SCHEMA_MAX_NESTING)
		return SCHEMA_FAIL(&compiler->index, node->value,
		                   "references are chained too deeply");
	node->cycle_check = CYCLE_CHECK_IN_PROGRESS;
	for (const struct compiled_keyword *keyword = node->keywords;
	     keyword < node->keywords + node->keyword_count; keyword++) {
		if (!keyword_is_in_place(keyword->id) ||
		    (keyword->id == KEYWORD_DYNAMIC_REF && keyword->dynamic_anchor.ptr))
			continue;
		for (size_t i = 0; i < keyword->subschema_count; i++)
			if (keyword->subschemas[i] &&
			    !check_no_cycle(compiler, keyword->subschemas[i], depth + 1))
				return false;
	}
	node->cycle_check = CYCLE_CHECK_PASSED;
	return true;
}

static void
build_discriminator_indexes(struct schema_compiler *compiler)
{
	struct step_budget budget = {DISCRIMINATOR_MAX_STEPS};

	for (size_t i = 0; i < compiler->queue.count; i++) {
		const struct schema_node *node = compiler->queue.items[i];

		for (struct compiled_keyword *keyword = node->keywords;
		     keyword < node->keywords + node->keyword_count; keyword++)
			if (keyword->id == KEYWORD_ANY_OF || keyword->id == KEYWORD_ONE_OF)
				keyword->discriminator_index = discriminator_index_new(
				    keyword, &compiler->index.schema->arena, &budget);
	}
}

struct schema *
schema_compile(struct bytes text, const struct schema_options *options, struct error *err)
{
	static const struct schema_options defaults;
	struct schema *schema = memory_calloc(sizeof(*schema));
	struct schema_compiler compiler = {
	    .index = {schema, options ? options : &defaults, MAP_OF(struct schema_node *), err}};

	schema->resources = MAP_OF(struct schema_resource);
	schema->patterns = MAP_OF(struct schema_pattern *);
	schema->root = schema_index_add_document(&compiler.index, BYTES("schema:/"), text);
	bool ok = enqueue_node(&compiler, schema->root) && compile_queued_nodes(&compiler);

	for (size_t i = 0; ok && i < compiler.queue.count; i++)
		ok = check_no_cycle(&compiler, compiler.queue.items[i], 0);
	if (ok)
		build_discriminator_indexes(&compiler);
	map_clear(&compiler.index.nodes);
	free(compiler.queue.items);
	if (ok)
		return schema;
	schema_free(schema);
	return nullptr;
}

void
schema_free(struct schema *schema)
{
	if (!schema)
		return;
	for (struct schema_resource *resource = map_get_first(&schema->resources); resource;
	     resource = map_get_next(resource))
		map_clear(&resource->anchors);
	for (struct schema_pattern **pattern = map_get_first(&schema->patterns); pattern;
	     pattern = map_get_next(pattern))
		pattern_free(*pattern);
	map_clear(&schema->resources);
	map_clear(&schema->patterns);
	free(schema->documents.items);
	arena_free(&schema->arena);
	free(schema);
}
