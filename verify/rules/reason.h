/* The `reason` codes of an outcome that did not succeed. */
#ifndef VERIFY_RULES_REASON_H
#define VERIFY_RULES_REASON_H

#include "formats/evidence/record.h"

/*
 * Returns false only if `reason` is defined, but not for `operation`. An undefined reason is
 * accepted, because later releases may add reasons.
 */
bool reason_matches_operation(struct bytes reason, enum operation_status operation);
/* Returns the description of `reason`, or nullptr if it is not defined for `operation`. */
const char *reason_get_description(struct bytes reason, enum operation_status operation);

#endif
