/* The keywords that are enforced or contain subschemas. All others are annotations. */
#ifndef FORMATS_SCHEMA_KEYWORDS_H
#define FORMATS_SCHEMA_KEYWORDS_H

#include "formats/schema/value.h"

/* In evaluation order: cheap and selective keywords first, `unevaluated*` last. */
enum keyword_id {
	KEYWORD_TYPE,
	KEYWORD_CONST,
	KEYWORD_ENUM,
	KEYWORD_MULTIPLE_OF,
	KEYWORD_MINIMUM,
	KEYWORD_EXCLUSIVE_MINIMUM,
	KEYWORD_MAXIMUM,
	KEYWORD_EXCLUSIVE_MAXIMUM,
	KEYWORD_MIN_LENGTH,
	KEYWORD_MAX_LENGTH,
	KEYWORD_PATTERN,
	KEYWORD_MIN_ITEMS,
	KEYWORD_MAX_ITEMS,
	KEYWORD_UNIQUE_ITEMS,
	KEYWORD_MIN_PROPERTIES,
	KEYWORD_MAX_PROPERTIES,
	KEYWORD_REQUIRED,
	KEYWORD_DEPENDENT_REQUIRED,
	KEYWORD_PREFIX_ITEMS,
	KEYWORD_ITEMS,
	KEYWORD_ITEMS_07,
	KEYWORD_ADDITIONAL_ITEMS,
	KEYWORD_CONTAINS,
	KEYWORD_MIN_CONTAINS,
	KEYWORD_MAX_CONTAINS,
	KEYWORD_PROPERTY_NAMES,
	KEYWORD_PROPERTIES,
	KEYWORD_PATTERN_PROPERTIES,
	KEYWORD_ADDITIONAL_PROPERTIES,
	KEYWORD_DEPENDENCIES,
	KEYWORD_DEPENDENT_SCHEMAS,
	KEYWORD_REF,
	KEYWORD_DYNAMIC_REF,
	KEYWORD_ALL_OF,
	KEYWORD_ANY_OF,
	KEYWORD_ONE_OF,
	KEYWORD_NOT,
	KEYWORD_IF,
	KEYWORD_THEN,
	KEYWORD_ELSE,
	KEYWORD_UNEVALUATED_ITEMS,
	KEYWORD_UNEVALUATED_PROPERTIES,
	KEYWORD_DEFS,
	KEYWORD_DEFINITIONS,
	KEYWORD_RECURSIVE_REF,
	KEYWORD_COUNT,
};

/* The required type of a keyword's value. */
enum keyword_value_type {
	VALUE_ANY,
	VALUE_TYPES,
	VALUE_ARRAY,
	VALUE_BOOLEAN,
	VALUE_NUMBER,
	VALUE_DIVISOR,
	VALUE_COUNT,
	VALUE_STRING,
	VALUE_STRING_ARRAY,
	VALUE_STRING_ARRAY_MAP,
	VALUE_UNSUPPORTED,
	VALUE_SCHEMA, /* this and the following types contain subschemas */
	VALUE_SCHEMA_OR_ARRAY,
	VALUE_SCHEMA_ARRAY,
	VALUE_SCHEMA_MAP,
	VALUE_DEPENDENCY_MAP,
};

enum schema_dialect {
	DRAFT_2020_12 = 1,
	DRAFT_07 = 2,
};

struct keyword_info {
	const char *name;
	enum keyword_value_type value_type;
	enum span_type applies_to;            /* SPAN_ABSENT for values of any type */
	enum schema_dialect required_dialect; /* 0 for every dialect */
};

extern const struct keyword_info keyword_table[KEYWORD_COUNT];

/* Returns the id of the keyword `name`, or KEYWORD_COUNT if `dialect` does not enforce it. */
enum keyword_id keyword_find(struct bytes name, enum schema_dialect dialect);
/* Returns nullptr if `value` is valid for the keyword `id`, or else the expected type as text. */
const char *keyword_check_value(enum keyword_id id, const struct json_node *value);
/*
 * Returns the number of possible subschemas in the keyword's `value`, and sets *first to the first:
 * `value` itself or its first item.
 */
size_t keyword_get_subschemas(enum keyword_id id, const struct json_node *value,
                              const struct json_node **first);
/* Returns true if the subschemas of `id` apply to the same instance as their parent schema. */
bool keyword_is_in_place(enum keyword_id id);

/* A type mask has the bit 1 << span_type for each JSON type, and this bit for "integer". */
constexpr unsigned TYPE_INTEGER = 1u << (SPAN_OBJECT + 1);
/* Returns the type mask for `value`, the value of a `type` keyword, or 0 for an unknown name. */
unsigned keyword_parse_types(const struct json_node *value);

#endif
