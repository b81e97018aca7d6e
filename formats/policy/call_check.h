/* Decides a policy's rules on tools, actors and arguments for one call, recorded or live. */
#ifndef FORMATS_POLICY_CALL_CHECK_H
#define FORMATS_POLICY_CALL_CHECK_H

#include "formats/policy/policy.h"

/* The cached results of matching one tool against the policy's globs. */
struct tool_rules {
	bool is_allowed, is_denied, is_read_only;
	/* One flag for each argument rule, then each limit, then each required tool. */
	bool *applicable;
};

/* Receives the events of policy_check_call(). Either callback may be nullptr. */
struct policy_listener {
	/* `message` never contains an argument's value. It may contain the actor, unescaped. */
	void (*on_violation)(void *context, enum policy_rule rule, const char *message);
	/* Called if the call has a value at rule->path, or violates `rule`. */
	void (*on_rule_applied)(void *context, const struct argument_rule *rule);
	void *context;
};

/* Only one thread at a time may use the checkers of one policy. */
struct policy_checker {
	const struct policy *policy;
	struct map tool_cache;
	struct arena tool_cache_arena, scratch;
	struct buffer key, message;
};

/* Returns a checker that borrows `policy`. The caller frees it with policy_checker_free(). */
struct policy_checker policy_checker_init(const struct policy *policy);
/* Returns the rules for the server and tool of `record`, valid until `checker` is used again. */
const struct tool_rules *policy_get_tool_rules(struct policy_checker *checker,
                                               const struct record *record);
/*
 * Returns true if a call satisfies tools.allow, tools.deny, actors and arguments, and otherwise
 * reports each violation to `listener`. It applies no waiver. Only the fields server, tool, actor
 * and body_masked of `call` are read. `request` is the JSON-RPC request, or absent if withheld.
 */
bool policy_check_call(struct policy_checker *checker, const struct record *call,
                       struct bytes request, struct policy_listener listener);
void policy_checker_free(struct policy_checker *checker);

#endif
