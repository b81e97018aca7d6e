#include "formats/schema/validate.h"

#include "formats/base/utf8.h"
#include "formats/schema/applicators.h"
#include "formats/schema/index.h"

/* A value uses 48 bytes, and twice that while its array is being parsed. */
constexpr size_t INSTANCE_MAX_VALUES = 500000;
/* The budget is a few milliseconds for a small instance, and under a second for the largest. */
constexpr size_t BUDGET_MIN_STEPS = 1000000;
constexpr size_t BUDGET_STEPS_PER_BYTE = 16;
constexpr int64_t BUDGET_MAX_STEPS = 30000000;
/* About 1 ms, far more than a typical instance of SMALL_BUDGET_MAX_BYTES needs. */
constexpr int64_t SMALL_BUDGET_STEPS = 50000;
constexpr size_t SMALL_BUDGET_MAX_BYTES = 64 * KIB;
constexpr size_t NAME_DISPLAY_MAX_BYTES = 200;

static const char *
get_keyword_message(enum keyword_id id)
{
	static const char *const messages[KEYWORD_COUNT] = {
	    [KEYWORD_CONST] = "does not equal the \"const\" value",
	    [KEYWORD_ENUM] = "is not one of the \"enum\" values",
	    [KEYWORD_MULTIPLE_OF] = "is not a multiple of \"multipleOf\"",
	    [KEYWORD_MINIMUM] = "is too small",
	    [KEYWORD_EXCLUSIVE_MINIMUM] = "is too small",
	    [KEYWORD_MAXIMUM] = "is too large",
	    [KEYWORD_EXCLUSIVE_MAXIMUM] = "is too large",
	    [KEYWORD_MIN_LENGTH] = "is too short",
	    [KEYWORD_MAX_LENGTH] = "is too long",
	    [KEYWORD_PATTERN] = "does not match the pattern",
	    [KEYWORD_MIN_ITEMS] = "has too few items",
	    [KEYWORD_MAX_ITEMS] = "has too many items",
	    [KEYWORD_UNIQUE_ITEMS] = "has a duplicate item",
	    [KEYWORD_MIN_PROPERTIES] = "has too few members",
	    [KEYWORD_MAX_PROPERTIES] = "has too many members",
	    [KEYWORD_CONTAINS] = "has no item that matches \"contains\"",
	    [KEYWORD_MIN_CONTAINS] = "has too few items that match \"contains\"",
	    [KEYWORD_MAX_CONTAINS] = "has too many items that match \"contains\"",
	    [KEYWORD_PROPERTY_NAMES] = "has a member name that is not allowed",
	    [KEYWORD_ANY_OF] = "matches none of the alternatives",
	    [KEYWORD_ONE_OF] = "does not match exactly one of the alternatives",
	};

	return messages[id] ? messages[id] : "is not allowed";
}

static void
format_type_error(const struct json_node *types, struct buffer *out)
{
	/* The array may repeat a name, but there are only seven types. */
	size_t count = json_node_get_count(types) < 7 ? json_node_get_count(types) : 7;

	buffer_append_string(out, "the value must be of type ");
	if (types->type == SPAN_STRING)
		buffer_append(out, types->text);
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%.*s", i > 0 ? " or " : "", BYTES_ARG(types->items[i].text));
}

static void
format_failure(const struct schema_validator *validator, struct error *reason)
{
	[[gnu::cleanup(buffer_free)]] struct buffer text = {};

	if (validator->abort_reason) {
		buffer_append_string(&text, validator->abort_reason);
	} else if (validator->missing_name) {
		buffer_append_string(&text, "the member \"");
		utf8_append_lossy(
		    &text, utf8_truncate(validator->missing_name->text, NAME_DISPLAY_MAX_BYTES));
		buffer_append_string(&text, "\" is missing");
	} else if (validator->failed_keyword && validator->failed_keyword->id == KEYWORD_TYPE) {
		format_type_error(validator->failed_keyword->value, &text);
	} else {
		buffer_printf(&text, "the value %s",
		              get_keyword_message(validator->failed_keyword
		                                      ? validator->failed_keyword->id
		                                      : KEYWORD_NOT));
	}
	error_set(reason, "%s", buffer_get_string(&text));
}

static enum schema_result
validate_with_budget(const struct schema *schema, struct bytes instance, int64_t steps,
                     struct schema_failure *failure)
{
	struct arena arena = {};
	struct schema_validator validator = {.budget = {steps}};

	failure->schema_path.len = failure->instance_path.len = 0;
	const struct json_node *root = json_node_parse(instance, INSTANCE_MAX_VALUES, &arena,
	                                               &failure->instance_path, &failure->reason);
	bool is_valid = root && validator_apply(&validator, schema->root, root, nullptr) &&
	                validator_consume_steps(&validator, 0);

	if (root && !is_valid) {
		schema_append_pointer(schema, validator.failed_schema, &failure->schema_path);
		json_node_append_pointer(root, validator.failed_instance, &failure->instance_path);
		format_failure(&validator, &failure->reason);
	}
	pattern_matcher_free(validator.matcher);
	arena_free(&arena);
	return is_valid                               ? SCHEMA_VALID
	       : validator.budget.remaining_steps < 0 ? SCHEMA_UNDECIDED
	                                              : SCHEMA_INVALID;
}

bool
schema_validate(const struct schema *schema, struct bytes instance, struct schema_failure *failure)
{
	uint64_t steps = BUDGET_MIN_STEPS + (uint64_t)instance.len * BUDGET_STEPS_PER_BYTE;

	return validate_with_budget(schema, instance,
	                            steps < BUDGET_MAX_STEPS ? (int64_t)steps : BUDGET_MAX_STEPS,
	                            failure) == SCHEMA_VALID;
}

enum schema_result
schema_validate_with_small_budget(const struct schema *schema, struct bytes instance,
                                  struct schema_failure *failure)
{
	return instance.len > SMALL_BUDGET_MAX_BYTES
	           ? SCHEMA_UNDECIDED
	           : validate_with_budget(schema, instance, SMALL_BUDGET_STEPS, failure);
}

void
schema_failure_free(struct schema_failure *failure)
{
	buffer_free(&failure->schema_path);
	buffer_free(&failure->instance_path);
}
