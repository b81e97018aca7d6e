/* Validates an instance against a compiled schema within a work limit, and describes the failure.
 */
#ifndef FORMATS_SCHEMA_VALIDATE_H
#define FORMATS_SCHEMA_VALIDATE_H

#include "formats/schema/schema.h"

/* The paths are JSON Pointers in valid UTF-8 and may contain NULs. The root's path is empty. */
struct schema_failure {
	struct buffer schema_path;   /* the keyword, such as /properties/path/type */
	struct buffer instance_path; /* the value, such as /path */
	struct error reason;         /* may quote a member's name, but never a value */
};

/*
 * Returns true if `instance` is one JSON value without duplicate member names that satisfies
 * `schema`. Otherwise fills the zero-initialized `failure`, which the caller frees with
 * schema_failure_free(). Threads may share `schema`, which is immutable.
 */
[[nodiscard]] bool schema_validate(const struct schema *schema, struct bytes instance,
                                   struct schema_failure *failure);

enum schema_result {
	SCHEMA_INVALID,
	SCHEMA_UNDECIDED,
	SCHEMA_VALID,
};

/*
 * Validates `instance` against `schema` with a budget of about 1 ms. Returns SCHEMA_UNDECIDED if
 * that is insufficient, and otherwise the result of schema_validate().
 */
[[nodiscard]] enum schema_result schema_validate_with_small_budget(const struct schema *schema,
                                                                   struct bytes instance,
                                                                   struct schema_failure *failure);
void schema_failure_free(struct schema_failure *failure);

#endif
