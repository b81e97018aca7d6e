/* Assertion keywords, which check a value without a subschema. */
#ifndef FORMATS_SCHEMA_ASSERTIONS_H
#define FORMATS_SCHEMA_ASSERTIONS_H

#include "formats/schema/validator.h"

/* Returns true if frame->value satisfies the assertion `keyword`. */
bool validator_check_assertion(const struct validation_frame *frame,
                               const struct compiled_keyword *keyword);
/* Returns true if the object frame->value has a member for each string in `names`. */
bool validator_check_required(const struct validation_frame *frame,
                              const struct compiled_keyword *keyword,
                              const struct json_node *names);

#endif
