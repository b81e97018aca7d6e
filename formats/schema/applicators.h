/* Applies a subschema to a value, and evaluates the keywords that recurse into subschemas. */
#ifndef FORMATS_SCHEMA_APPLICATORS_H
#define FORMATS_SCHEMA_APPLICATORS_H

#include "formats/schema/validator.h"

/* Returns true if `value` satisfies `node`. Flags the evaluated items in `evaluated`, if given. */
bool validator_apply(struct schema_validator *validator, const struct schema_node *node,
                     const struct json_node *value, bool *evaluated);

#endif
