/* C2SP tlog-policy: the logs, the witnesses and the quorum that an auditor accepts. */
#ifndef FORMATS_LEDGER_WITNESS_POLICY_H
#define FORMATS_LEDGER_WITNESS_POLICY_H

#include "formats/ledger/note.h"

/* A set of witnesses or of groups is a uint64_t, in which bit i is the one with index i. */
constexpr int WITNESS_POLICY_WITNESSES_MAX = 64;
constexpr int WITNESS_POLICY_GROUPS_MAX = 64;
/* Bounds the linear search for a signature's key. */
constexpr int WITNESS_POLICY_LOGS_MAX = 4096;

struct policy_witness {
	char *name; /* the name in the policy, which may differ from key.name */
	struct note_key key;
	char *url; /* may be nullptr */
};

/* Satisfied if at least `threshold` members are. A member group has a lower index. */
struct witness_group {
	int threshold;
	uint64_t witnesses, groups;
};

/* Initialize with {}. The policy owns every pointer. */
struct witness_policy {
	struct {
		struct note_key *items; /* the name of each is an origin; two may share one */
		size_t count, capacity;
	} logs;
	struct policy_witness *witnesses;
	int witness_count, group_count;
	struct witness_group groups[WITNESS_POLICY_GROUPS_MAX];
	/* One member with threshold 1, or threshold 0 with `quorum none` or no quorum line. */
	struct witness_group quorum;
};

/*
 * Parses `text` into *policy, which the caller frees even on failure. It must have a `log` line,
 * but need not have a quorum, which suits a witness. Other users also call
 * witness_policy_check_quorum().
 */
[[nodiscard]] bool witness_policy_parse(struct witness_policy *policy, struct bytes text,
                                        struct error *err);
/*
 * Fails unless `policy` is valid for ledgers: each log's name is an origin, no witness has a log's
 * key, and there is a quorum that two disjoint sets of witnesses cannot both satisfy.
 */
[[nodiscard]] bool witness_policy_check_quorum(const struct witness_policy *policy,
                                               struct error *err);
/* Returns true if a `log` key of `policy` has the name `origin`. */
bool witness_policy_has_origin(const struct witness_policy *policy, struct bytes origin);
/* Returns the borrowed `log` key of `policy` that has `public_key`, or nullptr. */
const struct note_key *witness_policy_find_log(const struct witness_policy *policy,
                                               const struct public_key *public_key);
void witness_policy_free(struct witness_policy *policy);

#endif
