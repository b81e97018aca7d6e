#include "formats/policy/call_check.h"

#include "formats/base/composite_key.h"

/* The tool cache is cleared above this size to bound memory. */
constexpr size_t TOOL_CACHE_MAX_COUNT = 10000;

struct call_check {
	struct policy_checker *checker;
	struct policy_listener listener;
	bool has_violation;
};

struct policy_checker
policy_checker_init(const struct policy *policy)
{
	return (struct policy_checker){.policy = policy, .tool_cache = MAP_OF(struct tool_rules)};
}

static bool
rule_applies(const struct glob_list *tools, const struct record *record)
{
	return tools->count == 0 || tool_globs_match(tools, record, MATCH_FOR_DENY);
}

const struct tool_rules *
policy_get_tool_rules(struct policy_checker *checker, const struct record *record)
{
	const struct policy *policy = checker->policy;
	bool is_new;

	if (checker->tool_cache.count > TOOL_CACHE_MAX_COUNT) {
		map_clear(&checker->tool_cache);
		arena_reset(&checker->tool_cache_arena);
	}
	struct tool_rules *tool_rules =
	    map_put(&checker->tool_cache,
	            COMPOSITE_KEY(&checker->key, record->server, record->tool), &is_new);

	if (!is_new)
		return tool_rules;
	bool *next_flag =
	    arena_alloc(&checker->tool_cache_arena, policy->arguments.count + policy->limits.count +
	                                                policy->required.count + 1);

	*tool_rules = (struct tool_rules){
	    !policy->has_allowlist || tool_globs_match(&policy->allowed, record, MATCH_FOR_ALLOW),
	    tool_globs_match(&policy->denied, record, MATCH_FOR_DENY),
	    tool_globs_match(&policy->read_only, record, MATCH_FOR_ALLOW), next_flag};
	for (size_t i = 0; i < policy->arguments.count; i++)
		*next_flag++ = rule_applies(&policy->arguments.items[i].tools, record);
	for (size_t i = 0; i < policy->limits.count; i++)
		*next_flag++ = rule_applies(&policy->limits.items[i].tools, record);
	for (size_t i = 0; i < policy->required.count; i++)
		*next_flag++ =
		    tool_glob_matches(policy->required.items[i], record, MATCH_FOR_ALLOW);
	return tool_rules;
}

PRINTF_LIKE(3, 4)
static void
report_violation(struct call_check *check, enum policy_rule rule, const char *format, ...)
{
	struct buffer *message = &check->checker->message;
	va_list args;

	check->has_violation = true;
	if (!check->listener.on_violation)
		return;
	message->len = 0;
	va_start(args, format);
	buffer_vprintf(message, format, args);
	va_end(args);
	check->listener.on_violation(check->listener.context, rule, buffer_get_string(message));
}

/* The message omits the argument's value, which would otherwise appear in a CI log. */
static void
report_argument(struct call_check *check, const struct argument_rule *rule,
                enum argument_result result)
{
	static const char *const messages[] = {
	    [ARGUMENT_MASKED] = "is masked, so it cannot be checked against",
	    [ARGUMENT_MATCH_LIMIT_EXCEEDED] = "is too long to be checked against",
	    [ARGUMENT_ABSENT] = "is absent or empty, and must match",
	    [ARGUMENT_LACKS_REQUIRED] = "does not match",
	    [ARGUMENT_HAS_FORBIDDEN] = "matches the forbidden pattern",
	};
	bool reports_forbidden_pattern =
	    result == ARGUMENT_HAS_FORBIDDEN || !rule->required_pattern;

	report_violation(check,
	                 result <= ARGUMENT_MATCH_LIMIT_EXCEEDED ? POLICY_ARGUMENT_UNREADABLE
	                                                         : POLICY_ARGUMENT_REJECTED,
	                 "%s%s %s %s", rule->path ? "argument " : "an argument",
	                 rule->path ? rule->path : "", messages[result],
	                 reports_forbidden_pattern ? rule->forbidden_source
	                                           : rule->required_source);
}

static void
check_arguments(struct call_check *check, struct bytes request, bool is_masked,
                const bool *applicable)
{
	const struct policy *policy = check->checker->policy;
	struct span params = NO_SPAN;

	for (size_t i = 0; i < policy->arguments.count; i++) {
		const struct argument_rule *rule = &policy->arguments.items[i];
		enum argument_result result = ARGUMENT_MASKED;
		bool has_value = false;

		if (!applicable[i])
			continue;
		if (request.ptr && params.type == SPAN_ABSENT)
			params = span_get_member(
			    (struct span){bytes_trim(request), SPAN_OBJECT, false}, "params");
		if (request.ptr)
			result = argument_rule_apply(rule, params, is_masked,
			                             &check->checker->scratch, &has_value);
		if (check->listener.on_rule_applied && (has_value || result != ARGUMENT_OK))
			check->listener.on_rule_applied(check->listener.context, rule);
		if (!request.ptr) {
			report_violation(
			    check, POLICY_ARGUMENT_UNREADABLE,
			    "the request is withheld, so its arguments cannot be checked");
			return;
		}
		if (result != ARGUMENT_OK)
			report_argument(check, rule, result);
	}
}

bool
policy_check_call(struct policy_checker *checker, const struct record *call, struct bytes request,
                  struct policy_listener listener)
{
	const struct tool_rules *tool_rules = policy_get_tool_rules(checker, call);
	struct call_check check = {.checker = checker, .listener = listener};

	if (tool_rules->is_denied)
		report_violation(&check, POLICY_TOOL_DENIED, "the tool matches tools.deny");
	if (!tool_rules->is_allowed)
		report_violation(&check, POLICY_TOOL_NOT_ALLOWED,
		                 "the tool does not match tools.allow");
	if (checker->policy->has_actors &&
	    !glob_list_matches(&checker->policy->actors, call->actor))
		report_violation(&check, POLICY_ACTOR_NOT_ALLOWED, "%s%.*s",
		                 call->actor.ptr ? "called by " : "no actor is recorded",
		                 BYTES_ARG(call->actor));
	check_arguments(&check, request, call->body_masked > 0, tool_rules->applicable);
	return !check.has_violation;
}

void
policy_checker_free(struct policy_checker *checker)
{
	map_clear(&checker->tool_cache);
	arena_free(&checker->tool_cache_arena);
	arena_free(&checker->scratch);
	buffer_free(&checker->key);
	buffer_free(&checker->message);
}
