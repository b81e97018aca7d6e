/* The state of one validation. Private to this directory. */
#ifndef FORMATS_SCHEMA_VALIDATOR_H
#define FORMATS_SCHEMA_VALIDATOR_H

#include "formats/schema/compiled.h"

/* A linked list of the schema resources entered so far, innermost first. */
struct dynamic_scope {
	const struct schema_resource *resource;
	const struct dynamic_scope *parent;
};

struct schema_validator {
	struct step_budget budget;
	struct pattern_matcher *matcher;
	const struct dynamic_scope *scope;
	unsigned depth;
	/* The last failure. It is formatted only at the end, since most are discarded. */
	const struct compiled_keyword *failed_keyword;
	const struct json_node *failed_schema, *failed_instance, *missing_name;
	/* Set once if validation aborts, so that `not` cannot invert the result. */
	const char *abort_reason;
	bool is_failure_final;
};

/* One subschema applied to one value. */
struct validation_frame {
	struct schema_validator *validator;
	const struct schema_node *node;
	const struct json_node *value;
	bool *evaluated; /* one flag for each item; nullptr if no keyword needs them */
};

/* Records that `keyword` (nullptr for a `false` schema) failed in `frame`. Always returns false. */
bool validator_record_failure(const struct validation_frame *frame,
                              const struct compiled_keyword *keyword);
/* Aborts the validation with `reason`, unless it has already aborted. Always returns false. */
bool validator_abort(struct schema_validator *validator, const char *reason);
/* Consumes `steps` of the budget. Returns false if validation has aborted. */
bool validator_consume_steps(struct schema_validator *validator, size_t steps);
bool validator_match_pattern(struct schema_validator *validator,
                             const struct schema_pattern *pattern, struct bytes text);
const struct json_node *validator_find_member(struct schema_validator *validator,
                                              const struct json_node *object, struct bytes name);

#endif
