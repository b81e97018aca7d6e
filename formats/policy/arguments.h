/* A policy rule that matches the arguments of tool calls against regular expressions. */
#ifndef FORMATS_POLICY_ARGUMENTS_H
#define FORMATS_POLICY_ARGUMENTS_H

#include "formats/json/span.h"
#include "formats/policy/search_pattern.h"
#include "formats/policy/tool_patterns.h"

/* The strings, except `segments`, are borrowed from the policy's JSON. */
struct argument_rule {
	struct glob_list tools; /* empty matches every tool */
	const char *path;       /* as in the policy; nullptr selects every argument */
	struct {
		char **items; /* owned and unescaped; nullptr represents `*` */
		size_t count, capacity;
	} segments;
	const char *required_source, *forbidden_source;
	struct search_pattern *required_pattern, *forbidden_pattern;
	bool is_optional;
};

/* In order of increasing severity. */
enum argument_result {
	ARGUMENT_OK,
	ARGUMENT_MASKED,
	ARGUMENT_MATCH_LIMIT_EXCEEDED,
	ARGUMENT_ABSENT,
	ARGUMENT_LACKS_REQUIRED,
	ARGUMENT_HAS_FORBIDDEN,
};

/* Parses `item` into the zero-initialized `rule`, which the caller frees even on failure. */
[[nodiscard]] bool argument_rule_parse(struct argument_rule *rule, json_t *item, struct error *err);
/*
 * Applies `rule` to a request's `params` and returns the most severe result. `is_masked` is true if
 * the recorder masked part of the request. Sets *has_value to true if `params` has a value at
 * rule->path. Resets `scratch`.
 */
enum argument_result argument_rule_apply(const struct argument_rule *rule, struct span params,
                                         bool is_masked, struct arena *scratch, bool *has_value);
void argument_rule_free(struct argument_rule *rule);

#endif
