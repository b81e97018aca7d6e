#include "formats/schema/assertions.h"

static bool
has_type(const struct json_node *value, unsigned types)
{
	return (types & 1u << value->type) ||
	       ((types & TYPE_INTEGER) && value->type == SPAN_NUMBER &&
	        decimal_is_integer(&value->number));
}

static bool
enum_contains(struct schema_validator *validator, const struct json_node *value,
              const struct compiled_keyword *keyword)
{
	for (size_t low = 0, high = keyword->value->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		int order =
		    json_node_compare(value, keyword->enum_values[middle], &validator->budget);

		if (order == 0)
			return true;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

static bool
has_unique_items(struct schema_validator *validator, const struct json_node *array)
{
	AUTO_FREE const struct json_node **sorted = json_node_sort(array, &validator->budget);

	for (size_t i = 1; i < array->count; i++)
		if (json_node_compare(sorted[i - 1], sorted[i], &validator->budget) == 0)
			return false;
	return true;
}

/*
 * Returns the item count of a container or the character count of a string. The byte count
 * substitutes for the latter if both compare equally with `bound`.
 */
static size_t
get_bounded_size(struct schema_validator *validator, const struct json_node *value, size_t bound)
{
	size_t character_count = 0;

	if (value->type != SPAN_STRING)
		return value->count;
	/* A UTF-8 character has one to four bytes. */
	if (value->text.len < bound || value->text.len / 4 > bound)
		return value->text.len;
	validator_consume_steps(validator, value->text.len / BYTES_PER_STEP);
	for (size_t i = 0; i < value->text.len; i++)
		character_count += (value->text.ptr[i] & 0xC0) != 0x80;
	return character_count;
}

bool
validator_check_required(const struct validation_frame *frame,
                         const struct compiled_keyword *keyword, const struct json_node *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (!validator_find_member(frame->validator, frame->value, names->items[i].text)) {
			validator_record_failure(frame, keyword);
			frame->validator->failed_schema = names;
			frame->validator->missing_name = &names->items[i];
			return false;
		}
	return true;
}

static bool
evaluate_assertion(struct schema_validator *validator, const struct json_node *value,
                   const struct compiled_keyword *keyword)
{
	switch (keyword->id) {
	case KEYWORD_TYPE:
		return has_type(value, keyword->type_mask);
	case KEYWORD_CONST:
		return json_node_compare(value, keyword->value, &validator->budget) == 0;
	case KEYWORD_ENUM:
		return enum_contains(validator, value, keyword);
	case KEYWORD_MULTIPLE_OF:
		return validator_consume_steps(validator, DECIMAL_DIVISOR_MAX_DIGITS +
		                                              value->number.digits.len) &&
		       decimal_is_multiple(&value->number, &keyword->value->number);
	case KEYWORD_MINIMUM:
		return json_node_compare(value, keyword->value, &validator->budget) >= 0;
	case KEYWORD_EXCLUSIVE_MINIMUM:
		return json_node_compare(value, keyword->value, &validator->budget) > 0;
	case KEYWORD_MAXIMUM:
		return json_node_compare(value, keyword->value, &validator->budget) <= 0;
	case KEYWORD_EXCLUSIVE_MAXIMUM:
		return json_node_compare(value, keyword->value, &validator->budget) < 0;
	case KEYWORD_MIN_LENGTH:
	case KEYWORD_MIN_ITEMS:
	case KEYWORD_MIN_PROPERTIES:
		return get_bounded_size(validator, value, keyword->count) >= keyword->count;
	case KEYWORD_MAX_LENGTH:
	case KEYWORD_MAX_ITEMS:
	case KEYWORD_MAX_PROPERTIES:
		return get_bounded_size(validator, value, keyword->count) <= keyword->count;
	case KEYWORD_PATTERN:
		return validator_match_pattern(validator, keyword->patterns[0], value->text);
	case KEYWORD_UNIQUE_ITEMS:
		return keyword->value->type == SPAN_FALSE || has_unique_items(validator, value);
	default:
		return false;
	}
}

bool
validator_check_assertion(const struct validation_frame *frame,
                          const struct compiled_keyword *keyword)
{
	if (keyword->id == KEYWORD_REQUIRED)
		return validator_check_required(frame, keyword, keyword->value);
	return evaluate_assertion(frame->validator, frame->value, keyword) ||
	       validator_record_failure(frame, keyword);
}
