#include "formats/schema/applicators.h"

#include "formats/schema/assertions.h"
#include "formats/schema/discriminator_index.h"

static bool check_applicator(const struct validation_frame *frame,
                             const struct compiled_keyword *keyword);

static bool
check_keywords(const struct validation_frame *frame)
{
	for (size_t i = 0; i < frame->node->keyword_count; i++) {
		const struct compiled_keyword *keyword = &frame->node->keywords[i];
		enum span_type applies_to = keyword_table[keyword->id].applies_to;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): never null. */
		if (applies_to != SPAN_ABSENT && applies_to != frame->value->type)
			continue;
		bool is_valid = keyword->id <= KEYWORD_REQUIRED
		                    ? validator_check_assertion(frame, keyword)
		                    : check_applicator(frame, keyword);

		if (!validator_consume_steps(frame->validator, 1))
			return validator_record_failure(frame, keyword);
		if (!is_valid)
			return false;
	}
	return true;
}

/* Each byte of `evaluated` costs one step, which bounds the memory of all nested frames. */
static bool
check_with_local_annotations(const struct validation_frame *outer)
{
	size_t count = json_node_get_count(outer->value);
	struct validation_frame frame = *outer;

	if (!validator_consume_steps(frame.validator, count))
		return false;
	frame.evaluated = memory_calloc(count + 1);
	bool is_valid = check_keywords(&frame);

	for (size_t i = 0; is_valid && outer->evaluated && i < count; i++)
		outer->evaluated[i] |= frame.evaluated[i];
	free(frame.evaluated);
	return is_valid;
}

static bool
has_unevaluated_keyword(const struct schema_node *node)
{
	return node->keyword_count > 0 &&
	       node->keywords[node->keyword_count - 1].id >= KEYWORD_UNEVALUATED_ITEMS;
}

static bool
validate_frame(const struct validation_frame *frame, bool needs_local_annotations)
{
	struct schema_validator *validator = frame->validator;
	struct dynamic_scope scope = {frame->node->resource, validator->scope};

	if (!validator_consume_steps(validator, 1 + frame->node->keyword_count))
		return false;
	if (frame->node->value->type == SPAN_FALSE)
		return validator_record_failure(frame, nullptr);
	if (validator->depth == SCHEMA_MAX_NESTING)
		return validator_abort(validator, "validation exceeds the subschema nesting limit");
	if (!scope.parent || scope.parent->resource != scope.resource)
		validator->scope = &scope;
	validator->depth++;
	bool is_valid = needs_local_annotations || has_unevaluated_keyword(frame->node)
	                    ? check_with_local_annotations(frame)
	                    : check_keywords(frame);

	validator->depth--;
	validator->scope = scope.parent;
	return is_valid;
}

bool
validator_apply(struct schema_validator *validator, const struct schema_node *node,
                const struct json_node *value, bool *evaluated)
{
	return validate_frame(&(struct validation_frame){validator, node, value, evaluated}, false);
}

/* Returns true if frame->value satisfies `node`, and only then updates frame->evaluated. */
static bool
try_subschema(const struct validation_frame *frame, const struct schema_node *node)
{
	return validate_frame(
	    &(struct validation_frame){frame->validator, node, frame->value, frame->evaluated},
	    frame->evaluated != nullptr);
}

static const struct compiled_keyword *
find_sibling_keyword(const struct validation_frame *frame, enum keyword_id id)
{
	for (size_t i = 0; i < frame->node->keyword_count; i++)
		if (frame->node->keywords[i].id == id)
			return &frame->node->keywords[i];
	return nullptr;
}

static bool
apply_to_item(const struct validation_frame *frame, const struct schema_node *node, size_t index)
{
	if (!validator_apply(frame->validator, node, &frame->value->items[index], nullptr))
		return false;
	if (frame->evaluated)
		frame->evaluated[index] = true;
	return true;
}

static bool
check_items_from(const struct validation_frame *frame, const struct compiled_keyword *keyword,
                 size_t first)
{
	for (size_t i = first; i < frame->value->count; i++)
		if (!apply_to_item(frame, keyword->subschemas[0], i))
			return false;
	return true;
}

static bool
check_tuple(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	for (size_t i = 0; i < keyword->subschema_count && i < frame->value->count; i++)
		if (!apply_to_item(frame, keyword->subschemas[i], i))
			return false;
	return true;
}

static bool
check_items(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	if (keyword->value->type == SPAN_ARRAY)
		return check_tuple(frame, keyword);
	const struct compiled_keyword *prefix_items =
	    find_sibling_keyword(frame, KEYWORD_PREFIX_ITEMS);

	return check_items_from(frame, keyword, prefix_items ? prefix_items->subschema_count : 0);
}

static bool
check_additional_items(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	const struct compiled_keyword *items = find_sibling_keyword(frame, KEYWORD_ITEMS_07);

	return !items || items->value->type != SPAN_ARRAY ||
	       check_items_from(frame, keyword, items->subschema_count);
}

static bool
check_contains(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	const struct compiled_keyword *min_contains =
	                                  find_sibling_keyword(frame, KEYWORD_MIN_CONTAINS),
	                              *max_contains =
	                                  find_sibling_keyword(frame, KEYWORD_MAX_CONTAINS);
	size_t match_count = 0, min_count = min_contains ? min_contains->count : 1;

	for (size_t i = 0; i < frame->value->count && !frame->validator->abort_reason; i++) {
		if (match_count >= min_count && !max_contains && !frame->evaluated)
			break;
		match_count += apply_to_item(frame, keyword->subschemas[0], i);
	}
	if (match_count < min_count)
		return validator_record_failure(frame, min_contains ? min_contains : keyword);
	return !max_contains || match_count <= max_contains->count ||
	       validator_record_failure(frame, max_contains);
}

static bool
check_property_names(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	for (size_t i = 0; i < frame->value->count; i++) {
		struct json_node name = {.type = SPAN_STRING, .text = frame->value->items[i].name};

		if (!validator_apply(frame->validator, keyword->subschemas[0], &name, nullptr)) {
			validator_record_failure(frame, keyword);
			frame->validator->failed_instance = &frame->value->items[i];
			return false;
		}
	}
	return true;
}

static bool
check_members(const struct validation_frame *frame, const struct compiled_keyword *keyword,
              bool is_container_pass)
{
	for (size_t i = 0; i < frame->value->count; i++) {
		const struct json_node *member = &frame->value->items[i];

		if ((member->type >= SPAN_ARRAY) != is_container_pass)
			continue;
		const struct json_node *property =
		    validator_find_member(frame->validator, keyword->value, member->name);

		if (property &&
		    !apply_to_item(frame, keyword->subschemas[property - keyword->value->items], i))
			return false;
	}
	return true;
}

/*
 * Checks scalar members first, because they eliminate most alternatives. Recursing into containers
 * for each wrong alternative would take time exponential in the depth of a tree.
 */
static bool
check_properties(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	return check_members(frame, keyword, false) && check_members(frame, keyword, true);
}

static bool
check_pattern_properties(const struct validation_frame *frame,
                         const struct compiled_keyword *keyword)
{
	for (size_t pattern_index = 0; pattern_index < keyword->subschema_count &&
	                               validator_consume_steps(frame->validator, 1);
	     pattern_index++)
		for (size_t i = 0; i < frame->value->count; i++)
			if (validator_match_pattern(frame->validator,
			                            keyword->patterns[pattern_index],
			                            frame->value->items[i].name) &&
			    !apply_to_item(frame, keyword->subschemas[pattern_index], i))
				return false;
	return true;
}

static bool
check_additional_properties(const struct validation_frame *frame,
                            const struct compiled_keyword *keyword)
{
	const struct compiled_keyword *properties = find_sibling_keyword(frame, KEYWORD_PROPERTIES);
	const struct compiled_keyword *pattern_properties =
	    find_sibling_keyword(frame, KEYWORD_PATTERN_PROPERTIES);

	for (size_t i = 0; i < frame->value->count && !frame->validator->abort_reason; i++) {
		struct bytes name = frame->value->items[i].name;
		bool is_declared =
		    properties && validator_find_member(frame->validator, properties->value, name);

		for (size_t pattern_index = 0;
		     pattern_properties && pattern_index < pattern_properties->subschema_count &&
		     !is_declared;
		     pattern_index++)
			is_declared = validator_match_pattern(
			    frame->validator, pattern_properties->patterns[pattern_index], name);
		if (!is_declared && !apply_to_item(frame, keyword->subschemas[0], i))
			return false;
	}
	return true;
}

static bool
check_unevaluated(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	for (size_t i = 0; i < frame->value->count; i++)
		if (!frame->evaluated[i] && !apply_to_item(frame, keyword->subschemas[0], i))
			return false;
	return true;
}

/*
 * Applies the mandatory subschema `node`. If it fails, the frame fails and its annotations are
 * discarded.
 */
static bool
apply_in_place(const struct validation_frame *frame, const struct schema_node *node)
{
	return validator_apply(frame->validator, node, frame->value, frame->evaluated);
}

static bool
check_dependencies(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	for (size_t i = 0; i < keyword->value->count; i++) {
		const struct json_node *entry = &keyword->value->items[i];

		if (validator_find_member(frame->validator, frame->value, entry->name) &&
		    !(entry->type == SPAN_ARRAY ? validator_check_required(frame, keyword, entry)
		                                : apply_in_place(frame, keyword->subschemas[i])))
			return false;
	}
	return true;
}

/* A dynamic reference resolves to the outermost resource in scope that has its anchor. */
static bool
check_reference(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	const struct schema_node *target = keyword->subschemas[0];
	struct bytes name = keyword->dynamic_anchor;

	for (const struct dynamic_scope *scope = frame->validator->scope; scope && name.ptr;
	     scope = scope->parent) {
		const struct schema_anchor *anchor = map_find(&scope->resource->anchors, name);

		if (!validator_consume_steps(frame->validator, 2 + name.len / BYTES_PER_STEP))
			return false;
		if (anchor && anchor->is_dynamic)
			target = anchor->node;
	}
	return apply_in_place(frame, target);
}

static bool
check_all_of(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	for (size_t i = 0; i < keyword->subschema_count; i++)
		if (!apply_in_place(frame, keyword->subschemas[i]))
			return false;
	return true;
}

/* Returns the value to look up in `index`, or nullptr if every alternative must be tried. */
static const struct json_node *
get_discriminator_value(const struct validation_frame *frame,
                        const struct discriminator_index *index)
{
	if (!index)
		return nullptr;
	return index->discriminators->member
	           ? validator_find_member(frame->validator, frame->value,
	                                   index->discriminators->member->name)
	           : frame->value;
}

static size_t
count_matching_alternatives(const struct validation_frame *frame,
                            const struct compiled_keyword *keyword, size_t max_count)
{
	const struct discriminator_index *index = keyword->discriminator_index;
	const struct json_node *discriminator_value = get_discriminator_value(frame, index);
	const struct discriminator *discriminators = nullptr;
	size_t indexed_count =
	    discriminator_value
	        ? discriminator_index_find(index, discriminator_value, &frame->validator->budget,
	                                   &discriminators)
	        : 0;
	size_t count = discriminator_value ? indexed_count + index->unindexed_count
	                                   : keyword->subschema_count,
	       match_count = 0;

	for (size_t i = 0; i < count && match_count < max_count && !frame->validator->abort_reason;
	     i++) {
		size_t alternative = i;

		if (discriminator_value)
			alternative = i < indexed_count ? discriminators[i].alternative
			                                : index->unindexed[i - indexed_count];
		match_count += try_subschema(frame, keyword->subschemas[alternative]);
	}
	return match_count;
}

static bool
check_if(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	const struct compiled_keyword *branch = find_sibling_keyword(
	    frame, try_subschema(frame, keyword->subschemas[0]) ? KEYWORD_THEN : KEYWORD_ELSE);

	return !branch || apply_in_place(frame, branch->subschemas[0]);
}

static bool
check_applicator(const struct validation_frame *frame, const struct compiled_keyword *keyword)
{
	switch (keyword->id) {
	case KEYWORD_PREFIX_ITEMS:
	case KEYWORD_ITEMS:
	case KEYWORD_ITEMS_07:
		return check_items(frame, keyword);
	case KEYWORD_ADDITIONAL_ITEMS:
		return check_additional_items(frame, keyword);
	case KEYWORD_CONTAINS:
		return check_contains(frame, keyword);
	case KEYWORD_PROPERTY_NAMES:
		return check_property_names(frame, keyword);
	case KEYWORD_PROPERTIES:
		return check_properties(frame, keyword);
	case KEYWORD_PATTERN_PROPERTIES:
		return check_pattern_properties(frame, keyword);
	case KEYWORD_ADDITIONAL_PROPERTIES:
		return check_additional_properties(frame, keyword);
	case KEYWORD_DEPENDENT_REQUIRED:
	case KEYWORD_DEPENDENCIES:
	case KEYWORD_DEPENDENT_SCHEMAS:
		return check_dependencies(frame, keyword);
	case KEYWORD_REF:
	case KEYWORD_DYNAMIC_REF:
		return check_reference(frame, keyword);
	case KEYWORD_ALL_OF:
		return check_all_of(frame, keyword);
	case KEYWORD_ANY_OF:
		return count_matching_alternatives(frame, keyword,
		                                   frame->evaluated ? SIZE_MAX : 1) > 0 ||
		       validator_record_failure(frame, keyword);
	case KEYWORD_ONE_OF:
		return count_matching_alternatives(frame, keyword, 2) == 1 ||
		       validator_record_failure(frame, keyword);
	case KEYWORD_NOT:
		return !validator_apply(frame->validator, keyword->subschemas[0], frame->value,
		                        nullptr) ||
		       validator_record_failure(frame, keyword);
	case KEYWORD_IF:
		return check_if(frame, keyword);
	case KEYWORD_UNEVALUATED_ITEMS:
	case KEYWORD_UNEVALUATED_PROPERTIES:
		return check_unevaluated(frame, keyword);
	case KEYWORD_MIN_CONTAINS:
	case KEYWORD_MAX_CONTAINS:
	case KEYWORD_THEN:
	case KEYWORD_ELSE:
		return true; /* evaluated by `contains` and `if` */
	default:
		return validator_record_failure(frame, keyword);
	}
}
