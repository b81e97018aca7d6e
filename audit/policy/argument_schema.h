/* Compares an argument rule's path with the `inputSchema` of a tool's descriptor. */
#ifndef AUDIT_POLICY_ARGUMENT_SCHEMA_H
#define AUDIT_POLICY_ARGUMENT_SCHEMA_H

#include "formats/policy/arguments.h"

/*
 * Returns true if the `inputSchema` in the JSON text `descriptor` declares its arguments and
 * rule->path is not among them. Returns false if `descriptor` is absent or has no schema, or if the
 * schema can declare the path through `$ref`, `patternProperties` or `additionalProperties`.
 */
bool argument_schema_excludes_path(struct bytes descriptor, const struct argument_rule *rule);

#endif
