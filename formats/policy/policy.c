#include "formats/policy/policy.h"

#include "formats/base/ascii.h"
#include "formats/base/date_parse.h"

#define POLICY_FORMAT "ardyn-policy/1"
#define RULE_KEYS                                                                                  \
	"tools, lock, arguments, limits, max_refusals, signers, actors, labels, max_age, "         \
	"no_unknown_writes"
#define RULE_CODE(name) "POLICY_" #name,

static const char *const rule_codes[] = {POLICY_RULES(RULE_CODE)};

static bool
parse_tools(struct policy *policy, json_t *tools, struct error *err)
{
	policy->has_allowlist = json_object_get(tools, "allow") != nullptr;
	if (!tools || (fields_check_keys(tools, "allow, deny, require, read_only", err) &&
	               tool_globs_parse(tools, "allow", &policy->allowed, err) &&
	               tool_globs_parse(tools, "deny", &policy->denied, err) &&
	               tool_globs_parse(tools, "require", &policy->required, err) &&
	               tool_globs_parse(tools, "read_only", &policy->read_only, err)))
		return true;
	error_add_prefix(err, "\"tools\"");
	return false;
}

static bool
parse_argument_rule(json_t *item, void *context, struct error *err)
{
	struct argument_rule *rule = LIST_APPEND(&((struct policy *)context)->arguments);

	*rule = (struct argument_rule){};
	return argument_rule_parse(rule, item, err);
}

static bool
parse_limit(json_t *item, void *context, struct error *err)
{
	struct policy_limit *limit = LIST_APPEND(&((struct policy *)context)->limits);
	const json_t *rate = json_object_get(item, "max_failure_rate");

	*limit = (struct policy_limit){.max_calls = POLICY_NO_LIMIT,
	                               .max_failures = POLICY_NO_LIMIT,
	                               .max_failure_rate = rate ? json_number_value(rate) : 1};
	if (!fields_check_keys(item, "tool, max_calls, max_failures, max_failure_rate, description",
	                       err) ||
	    !tool_globs_parse(item, "tool", &limit->tools, err) ||
	    !fields_get_uint(item, "max_calls", &limit->max_calls, err) ||
	    !fields_get_uint(item, "max_failures", &limit->max_failures, err))
		return false;
	/* A rate of 1 would be no limit, and is more likely a typo for 1%. */
	if (rate &&
	    (!json_is_number(rate) || limit->max_failure_rate < 0 || limit->max_failure_rate >= 1))
		return FAIL(
		    err, "\"max_failure_rate\" must be a fraction below 1, such as 0.05 for 5%%");
	return rate || limit->max_calls != POLICY_NO_LIMIT ||
	       limit->max_failures != POLICY_NO_LIMIT ||
	       FAIL(err, "requires \"max_calls\", \"max_failures\" or \"max_failure_rate\"");
}

static bool
parse_waiver(json_t *item, void *context, struct error *err)
{
	struct waiver *waiver = LIST_APPEND(&((struct policy *)context)->waivers);
	const char *code = nullptr;

	*waiver = (struct waiver){};
	if (!fields_check_keys(item, "rule, tool, receipt, reason, expires", err) ||
	    !fields_get_string(item, "rule", &code, err) ||
	    !tool_globs_parse(item, "tool", &waiver->tools, err) ||
	    !glob_list_parse(item, "receipt", &waiver->receipts, err) ||
	    !fields_get_string(item, "reason", &waiver->reason, err) ||
	    !fields_get_string(item, "expires", &waiver->expires, err))
		return false;
	if ((json_object_get(item, "tool") && waiver->tools.count == 0) ||
	    (json_object_get(item, "receipt") && waiver->receipts.count == 0))
		return FAIL(err, "\"tool\" or \"receipt\" is an empty list; add an item, "
		                 "or remove the waiver");
	if (!code || !waiver->reason || !waiver->expires)
		return FAIL(err, "requires \"rule\", \"reason\" and \"expires\"");
	while (waiver->rule < POLICY_RULE_COUNT &&
	       !ascii_strings_equal_nocase(code, rule_codes[waiver->rule]))
		waiver->rule++;
	if (waiver->rule == POLICY_RULE_COUNT)
		return FAIL(err,
		            "\"rule\": \"%s\" is not a policy code, such as POLICY_TOOL_DENIED; "
		            "a verification failure cannot be waived",
		            code);
	return date_parse(waiver->expires, &waiver->expires_us, nullptr, err);
}

static bool
parse_labels(struct policy *policy, json_t *labels, struct error *err)
{
	if (labels && !json_is_object(labels))
		return FAIL(err, "\"labels\" must be an object, such as {\"commit\": \"*\"}");
	for (void *iterator = json_object_iter(labels); iterator;
	     iterator = json_object_iter_next(labels, iterator)) {
		const char *key = json_object_iter_key(iterator), *glob = nullptr;

		if (!fields_get_string(labels, key, &glob, err)) {
			error_add_prefix(err, "\"labels\"");
			return false;
		}
		AUTO_FREE char *pair = memory_printf("%s=%s", key, glob);

		*LIST_APPEND(&policy->labels) =
		    arena_copy_bytes(&policy->label_arena, bytes_from_string(pair)).ptr;
	}
	return true;
}

static bool
has_any_rule(const struct policy *policy)
{
	return policy->has_allowlist || policy->has_signers || policy->has_actors ||
	       policy->lockfile_path || policy->max_age || policy->forbids_unknown_writes ||
	       policy->max_refusals != POLICY_NO_LIMIT ||
	       policy->denied.count + policy->required.count + policy->labels.count +
	               policy->arguments.count + policy->limits.count >
	           0;
}

static bool
parse_root(struct policy *policy, struct error *err)
{
	const char *format = POLICY_FORMAT;
	json_t *root = policy->root;

	policy->has_signers = json_object_get(root, "signers") != nullptr;
	policy->has_actors = json_object_get(root, "actors") != nullptr;
	return fields_get_string(root, "format", &format, err) &&
	       (strcmp(format, POLICY_FORMAT) == 0 ||
	        FAIL(err, "\"format\" is \"%s\", but this release reads " POLICY_FORMAT, format)) &&
	       fields_check_keys(root, "format, description, " RULE_KEYS ", waivers", err) &&
	       parse_tools(policy, json_object_get(root, "tools"), err) &&
	       fields_for_each_item(root, "arguments", parse_argument_rule, policy, err) &&
	       fields_for_each_item(root, "limits", parse_limit, policy, err) &&
	       fields_get_uint(root, "max_refusals", &policy->max_refusals, err) &&
	       glob_list_parse(root, "signers", &policy->signers, err) &&
	       glob_list_parse(root, "actors", &policy->actors, err) &&
	       parse_labels(policy, json_object_get(root, "labels"), err) &&
	       fields_get_string(root, "max_age", &policy->max_age, err) &&
	       (!policy->max_age ||
	        date_parse_duration(policy->max_age, &policy->max_age_us, err)) &&
	       fields_get_bool(root, "no_unknown_writes", &policy->forbids_unknown_writes, err) &&
	       fields_for_each_item(root, "waivers", parse_waiver, policy, err) &&
	       fields_get_string(root, "lock", &policy->lockfile_path, err) &&
	       (has_any_rule(policy) ||
	        FAIL(err, "has no rule, so any evidence would pass; the rules are: " RULE_KEYS));
}

bool
policy_parse(struct policy *policy, struct bytes text, struct error *err)
{
	*policy = (struct policy){.lockfile = lockfile_init(), .max_refusals = POLICY_NO_LIMIT};
	policy->root = jansson_parse(text, err);
	return policy->root && parse_root(policy, err);
}

void
policy_free(struct policy *policy)
{
	struct glob_list *lists[] = {&policy->allowed, &policy->denied, &policy->required,
	                             &policy->signers, &policy->actors, &policy->read_only,
	                             &policy->labels};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		free(lists[i]->items);
	for (size_t i = 0; i < policy->arguments.count; i++)
		argument_rule_free(&policy->arguments.items[i]);
	for (size_t i = 0; i < policy->limits.count; i++)
		free(policy->limits.items[i].tools.items);
	for (size_t i = 0; i < policy->waivers.count; i++) {
		free(policy->waivers.items[i].tools.items);
		free(policy->waivers.items[i].receipts.items);
	}
	free(policy->arguments.items);
	free(policy->limits.items);
	free(policy->waivers.items);
	lockfile_free(&policy->lockfile);
	arena_free(&policy->label_arena);
	json_decref(policy->root);
}
