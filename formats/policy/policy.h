/* The parser for policy files, whose format docs/policy.md defines. */
#ifndef FORMATS_POLICY_POLICY_H
#define FORMATS_POLICY_POLICY_H

#include "formats/policy/arguments.h"
#include "formats/policy/contract_lockfile.h"

// clang-format off
#define POLICY_RULES(X) \
	X(TOOL_NOT_ALLOWED) X(TOOL_DENIED) X(TOOL_REQUIRED) \
	X(CONTRACT_NOT_LOCKED) X(ARGUMENT_REJECTED) X(ARGUMENT_UNREADABLE) \
	X(TOO_MANY_CALLS) X(TOO_MANY_FAILURES) X(TOO_MANY_REFUSALS) \
	X(SIGNER_NOT_ALLOWED) X(ACTOR_NOT_ALLOWED) X(LABEL_MISSING) \
	X(TOO_OLD) X(WRITE_OUTCOME_UNKNOWN) X(RULE_CANNOT_MATCH) \
	X(LOCKED_TOOL_MISSING) X(NO_CALLS)
// clang-format on
#define POLICY_RULE_ENUMERATOR(name) POLICY_##name,

enum policy_rule {
	POLICY_RULES(POLICY_RULE_ENUMERATOR) POLICY_RULE_COUNT
};

/* Far larger than any policy that can be reviewed. */
constexpr size_t POLICY_FILE_MAX_BYTES = MIB;
constexpr uint64_t POLICY_NO_LIMIT = UINT64_MAX;

struct policy_limit {
	struct glob_list tools; /* empty matches every tool */
	uint64_t max_calls, max_failures;
	double max_failure_rate;
};

struct waiver {
	enum policy_rule rule;
	struct glob_list tools, receipts; /* an empty list matches everything */
	const char *reason, *expires;
	int64_t expires_us; /* exclusive */
};

/* The strings are borrowed from `root` and `label_arena`. */
struct policy {
	json_t *root;
	bool has_allowlist, has_signers, has_actors; /* an empty list allows nothing */
	struct glob_list allowed, denied, required, signers, actors, read_only;
	struct glob_list labels; /* KEY=GLOB */
	struct arena label_arena;
	const char *lockfile_path; /* as in the policy; nullptr without a lock */
	struct contract_lockfile lockfile;
	uint64_t max_refusals;
	const char *max_age;
	int64_t max_age_us;
	bool forbids_unknown_writes;
	bool requires_call; /* set by the command, unless --min-receipts is given */
	struct {
		struct argument_rule *items;
		size_t count, capacity;
	} arguments;
	struct {
		struct policy_limit *items;
		size_t count, capacity;
	} limits;
	struct {
		struct waiver *items;
		size_t count, capacity;
	} waivers;
};

/*
 * Parses `text` into `policy`, which the caller frees even on failure. If policy->lockfile_path is
 * set, the caller parses that file into policy->lockfile, which otherwise accepts no descriptor.
 */
[[nodiscard]] bool policy_parse(struct policy *policy, struct bytes text, struct error *err);
void policy_free(struct policy *policy);

#endif
