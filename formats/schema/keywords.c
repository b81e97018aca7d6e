#include "formats/schema/keywords.h"

/* `dependencies` is enforced in both dialects, because schemas without `$schema` rely on it. */
const struct keyword_info keyword_table[KEYWORD_COUNT] = {
    [KEYWORD_TYPE] = {"type", VALUE_TYPES, SPAN_ABSENT, 0},
    [KEYWORD_CONST] = {"const", VALUE_ANY, SPAN_ABSENT, 0},
    [KEYWORD_ENUM] = {"enum", VALUE_ARRAY, SPAN_ABSENT, 0},
    [KEYWORD_MULTIPLE_OF] = {"multipleOf", VALUE_DIVISOR, SPAN_NUMBER, 0},
    [KEYWORD_MINIMUM] = {"minimum", VALUE_NUMBER, SPAN_NUMBER, 0},
    [KEYWORD_EXCLUSIVE_MINIMUM] = {"exclusiveMinimum", VALUE_NUMBER, SPAN_NUMBER, 0},
    [KEYWORD_MAXIMUM] = {"maximum", VALUE_NUMBER, SPAN_NUMBER, 0},
    [KEYWORD_EXCLUSIVE_MAXIMUM] = {"exclusiveMaximum", VALUE_NUMBER, SPAN_NUMBER, 0},
    [KEYWORD_MIN_LENGTH] = {"minLength", VALUE_COUNT, SPAN_STRING, 0},
    [KEYWORD_MAX_LENGTH] = {"maxLength", VALUE_COUNT, SPAN_STRING, 0},
    [KEYWORD_PATTERN] = {"pattern", VALUE_STRING, SPAN_STRING, 0},
    [KEYWORD_MIN_ITEMS] = {"minItems", VALUE_COUNT, SPAN_ARRAY, 0},
    [KEYWORD_MAX_ITEMS] = {"maxItems", VALUE_COUNT, SPAN_ARRAY, 0},
    [KEYWORD_UNIQUE_ITEMS] = {"uniqueItems", VALUE_BOOLEAN, SPAN_ARRAY, 0},
    [KEYWORD_MIN_PROPERTIES] = {"minProperties", VALUE_COUNT, SPAN_OBJECT, 0},
    [KEYWORD_MAX_PROPERTIES] = {"maxProperties", VALUE_COUNT, SPAN_OBJECT, 0},
    [KEYWORD_REQUIRED] = {"required", VALUE_STRING_ARRAY, SPAN_OBJECT, 0},
    [KEYWORD_DEPENDENT_REQUIRED] = {"dependentRequired", VALUE_STRING_ARRAY_MAP, SPAN_OBJECT,
                                    DRAFT_2020_12},
    [KEYWORD_PREFIX_ITEMS] = {"prefixItems", VALUE_SCHEMA_ARRAY, SPAN_ARRAY, DRAFT_2020_12},
    [KEYWORD_ITEMS] = {"items", VALUE_SCHEMA, SPAN_ARRAY, DRAFT_2020_12},
    [KEYWORD_ITEMS_07] = {"items", VALUE_SCHEMA_OR_ARRAY, SPAN_ARRAY, DRAFT_07},
    [KEYWORD_ADDITIONAL_ITEMS] = {"additionalItems", VALUE_SCHEMA, SPAN_ARRAY, DRAFT_07},
    [KEYWORD_CONTAINS] = {"contains", VALUE_SCHEMA, SPAN_ARRAY, 0},
    [KEYWORD_MIN_CONTAINS] = {"minContains", VALUE_COUNT, SPAN_ARRAY, DRAFT_2020_12},
    [KEYWORD_MAX_CONTAINS] = {"maxContains", VALUE_COUNT, SPAN_ARRAY, DRAFT_2020_12},
    [KEYWORD_PROPERTY_NAMES] = {"propertyNames", VALUE_SCHEMA, SPAN_OBJECT, 0},
    [KEYWORD_PROPERTIES] = {"properties", VALUE_SCHEMA_MAP, SPAN_OBJECT, 0},
    [KEYWORD_PATTERN_PROPERTIES] = {"patternProperties", VALUE_SCHEMA_MAP, SPAN_OBJECT, 0},
    [KEYWORD_ADDITIONAL_PROPERTIES] = {"additionalProperties", VALUE_SCHEMA, SPAN_OBJECT, 0},
    [KEYWORD_DEPENDENCIES] = {"dependencies", VALUE_DEPENDENCY_MAP, SPAN_OBJECT, 0},
    [KEYWORD_DEPENDENT_SCHEMAS] = {"dependentSchemas", VALUE_SCHEMA_MAP, SPAN_OBJECT,
                                   DRAFT_2020_12},
    [KEYWORD_REF] = {"$ref", VALUE_STRING, SPAN_ABSENT, 0},
    [KEYWORD_DYNAMIC_REF] = {"$dynamicRef", VALUE_STRING, SPAN_ABSENT, DRAFT_2020_12},
    [KEYWORD_ALL_OF] = {"allOf", VALUE_SCHEMA_ARRAY, SPAN_ABSENT, 0},
    [KEYWORD_ANY_OF] = {"anyOf", VALUE_SCHEMA_ARRAY, SPAN_ABSENT, 0},
    [KEYWORD_ONE_OF] = {"oneOf", VALUE_SCHEMA_ARRAY, SPAN_ABSENT, 0},
    [KEYWORD_NOT] = {"not", VALUE_SCHEMA, SPAN_ABSENT, 0},
    [KEYWORD_IF] = {"if", VALUE_SCHEMA, SPAN_ABSENT, 0},
    [KEYWORD_THEN] = {"then", VALUE_SCHEMA, SPAN_ABSENT, 0},
    [KEYWORD_ELSE] = {"else", VALUE_SCHEMA, SPAN_ABSENT, 0},
    [KEYWORD_UNEVALUATED_ITEMS] = {"unevaluatedItems", VALUE_SCHEMA, SPAN_ARRAY, DRAFT_2020_12},
    [KEYWORD_UNEVALUATED_PROPERTIES] = {"unevaluatedProperties", VALUE_SCHEMA, SPAN_OBJECT,
                                        DRAFT_2020_12},
    [KEYWORD_DEFS] = {"$defs", VALUE_SCHEMA_MAP, SPAN_ABSENT, 0},
    [KEYWORD_DEFINITIONS] = {"definitions", VALUE_SCHEMA_MAP, SPAN_ABSENT, 0},
    [KEYWORD_RECURSIVE_REF] = {"$recursiveRef", VALUE_UNSUPPORTED, SPAN_ABSENT, 0},
};

enum keyword_id
keyword_find(struct bytes name, enum schema_dialect dialect)
{
	for (enum keyword_id id = 0; id < KEYWORD_COUNT && name.len > 0; id++)
		if (name.ptr[0] == keyword_table[id].name[0] &&
		    bytes_equal_string(name, keyword_table[id].name) &&
		    (!keyword_table[id].required_dialect ||
		     keyword_table[id].required_dialect == dialect))
			return id;
	return KEYWORD_COUNT;
}

static unsigned
parse_type_name(const struct json_node *name)
{
	static const struct {
		const char *name;
		unsigned bits;
	} types[] = {
	    {"null", 1u << SPAN_NULL},     {"boolean", 1u << SPAN_FALSE | 1u << SPAN_TRUE},
	    {"number", 1u << SPAN_NUMBER}, {"integer", TYPE_INTEGER},
	    {"string", 1u << SPAN_STRING}, {"array", 1u << SPAN_ARRAY},
	    {"object", 1u << SPAN_OBJECT},
	};

	for (size_t i = 0; i < COUNT_OF(types) && name->type == SPAN_STRING; i++)
		if (bytes_equal_string(name->text, types[i].name))
			return types[i].bits;
	return 0;
}

unsigned
keyword_parse_types(const struct json_node *value)
{
	unsigned type_mask = 0;

	if (value->type != SPAN_ARRAY)
		return parse_type_name(value);
	for (size_t i = 0; i < value->count; i++) {
		unsigned bits = parse_type_name(&value->items[i]);

		if (bits == 0)
			return 0;
		type_mask |= bits;
	}
	return type_mask;
}

static bool
is_container_of(const struct json_node *value, enum span_type type,
                bool (*predicate)(const struct json_node *))
{
	for (size_t i = 0; i < json_node_get_count(value); i++)
		if (!predicate(&value->items[i]))
			return false;
	return value->type == type;
}

static bool
is_string(const struct json_node *value)
{
	return value->type == SPAN_STRING;
}

static bool
is_boolean(const struct json_node *value)
{
	return value->type == SPAN_TRUE || value->type == SPAN_FALSE;
}

static bool
is_schema(const struct json_node *value)
{
	return value->type == SPAN_OBJECT || is_boolean(value);
}

static bool
is_string_array(const struct json_node *value)
{
	return is_container_of(value, SPAN_ARRAY, is_string);
}

static bool
is_dependency(const struct json_node *value)
{
	return is_string_array(value) || is_schema(value);
}

static bool
is_count(const struct json_node *value)
{
	return value->type == SPAN_NUMBER && !value->number.is_negative &&
	       decimal_is_integer(&value->number);
}

static bool
is_divisor(const struct json_node *value)
{
	return value->type == SPAN_NUMBER && !value->number.is_negative &&
	       value->number.digits.len > 0 &&
	       value->number.digits.len <= DECIMAL_DIVISOR_MAX_DIGITS;
}

static const char *
check_expectation(bool is_valid, const char *expected)
{
	return is_valid ? nullptr : expected;
}

const char *
keyword_check_value(enum keyword_id id, const struct json_node *value)
{
	switch (keyword_table[id].value_type) {
	case VALUE_ANY:
		return nullptr;
	case VALUE_TYPES:
		return check_expectation(keyword_parse_types(value) != 0,
		                         "a JSON type name, or an array of them");
	case VALUE_ARRAY:
		return check_expectation(value->type == SPAN_ARRAY, "an array");
	case VALUE_BOOLEAN:
		return check_expectation(is_boolean(value), "true or false");
	case VALUE_NUMBER:
		return check_expectation(value->type == SPAN_NUMBER, "a number");
	case VALUE_DIVISOR:
		return check_expectation(is_divisor(value),
		                         "greater than 0, with at most 18 significant digits");
	case VALUE_COUNT:
		return check_expectation(is_count(value), "a non-negative integer");
	case VALUE_STRING:
		return check_expectation(is_string(value), "a string");
	case VALUE_STRING_ARRAY:
		return check_expectation(is_string_array(value), "an array of strings");
	case VALUE_STRING_ARRAY_MAP:
		return check_expectation(is_container_of(value, SPAN_OBJECT, is_string_array),
		                         "an object of string arrays");
	case VALUE_SCHEMA:
		return check_expectation(is_schema(value),
		                         id == KEYWORD_ITEMS
		                             ? "one schema; an array requires a $schema of draft-07"
		                             : "a schema");
	case VALUE_SCHEMA_OR_ARRAY:
		return check_expectation(is_schema(value) ||
		                             is_container_of(value, SPAN_ARRAY, is_schema),
		                         "a schema, or an array of schemas");
	case VALUE_SCHEMA_ARRAY:
		return check_expectation(is_container_of(value, SPAN_ARRAY, is_schema),
		                         "an array of schemas");
	case VALUE_SCHEMA_MAP:
		return check_expectation(is_container_of(value, SPAN_OBJECT, is_schema),
		                         "an object of schemas");
	case VALUE_DEPENDENCY_MAP:
		return check_expectation(is_container_of(value, SPAN_OBJECT, is_dependency),
		                         "an object of schemas or string arrays");
	case VALUE_UNSUPPORTED:
		break;
	}
	return "omitted, because draft 2019-09 is not supported";
}

size_t
keyword_get_subschemas(enum keyword_id id, const struct json_node *value,
                       const struct json_node **first)
{
	enum keyword_value_type value_type = keyword_table[id].value_type;

	*first = value;
	if (value_type == VALUE_SCHEMA ||
	    (value_type == VALUE_SCHEMA_OR_ARRAY && value->type != SPAN_ARRAY))
		return 1;
	if (value_type < VALUE_SCHEMA || json_node_get_count(value) == 0)
		return 0;
	*first = value->items;
	return value->count;
}

bool
keyword_is_in_place(enum keyword_id id)
{
	return id >= KEYWORD_DEPENDENCIES && id <= KEYWORD_ELSE;
}
