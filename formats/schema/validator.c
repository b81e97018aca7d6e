#include "formats/schema/validator.h"

/* The cost of a binary search among an object's members. */
constexpr size_t LOOKUP_STEPS = 4;

bool
validator_record_failure(const struct validation_frame *frame,
                         const struct compiled_keyword *keyword)
{
	/* After an abort, keep the first failure location that was recorded. */
	if (frame->validator->is_failure_final)
		return false;
	frame->validator->is_failure_final = frame->validator->abort_reason != nullptr;
	frame->validator->failed_keyword = keyword;
	frame->validator->failed_schema = keyword ? keyword->value : frame->node->value;
	frame->validator->failed_instance = frame->value;
	frame->validator->missing_name = nullptr;
	return false;
}

bool
validator_abort(struct schema_validator *validator, const char *reason)
{
	if (!validator->abort_reason)
		validator->abort_reason = reason;
	return false;
}

bool
validator_consume_steps(struct schema_validator *validator, size_t steps)
{
	if (!budget_consume(&validator->budget, steps))
		validator_abort(validator, "validation exceeds the work limit");
	return !validator->abort_reason;
}

bool
validator_match_pattern(struct schema_validator *validator, const struct schema_pattern *pattern,
                        struct bytes text)
{
	if (validator->abort_reason)
		return false;
	enum pattern_result result =
	    pattern_search(pattern, text, &validator->matcher, &validator->budget);

	if (result == PATTERN_LIMIT_EXCEEDED)
		return validator_abort(validator, "pattern matching exceeds the work limit");
	if (result == PATTERN_INVALID_UTF8)
		return validator_abort(
		    validator, "text with a lone surrogate cannot be matched against a pattern");
	return result == PATTERN_MATCH;
}

const struct json_node *
validator_find_member(struct schema_validator *validator, const struct json_node *object,
                      struct bytes name)
{
	return validator_consume_steps(validator, LOOKUP_STEPS * (1 + name.len / BYTES_PER_STEP))
	           ? json_node_get_member(object, name)
	           : nullptr;
}
