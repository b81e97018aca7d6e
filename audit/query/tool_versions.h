/* The versions of each tool in the evidence, and the changes between them. */
#ifndef AUDIT_QUERY_TOOL_VERSIONS_H
#define AUDIT_QUERY_TOOL_VERSIONS_H

#include "audit/query/filter.h"
#include "formats/base/map.h"

/* One version of a tool. Evidence that fails verification gets separate versions. */
struct tool_version {
	struct bytes server, tool;
	struct bytes contract;   /* absent for calls without a contract */
	struct bytes descriptor; /* absent if withheld, failing or only referenced by calls */
	bool is_masked;
	enum verdict verdict; /* SUPPORTED, INVALID or UNTRUSTED */
	int64_t first_us, last_us;
	uint64_t call_count; /* selected calls only */
	bool is_selected;    /* true if any of its entries or calls is selected */
	bool has_contract_entry;
};

/* A valid `contract` entry. */
struct contract_observation {
	struct tool_version *version;
	const struct tool_version
	    *previous; /* the replaced version, or nullptr; set by tool_versions_finish() */
	int64_t time_us;
	char log[ID_HEX_LEN];
	uint64_t seq;
	bool is_selected;
	bool is_first; /* the first observation of its tool */
};

struct tool_versions {
	struct map versions;
	struct arena descriptors;
	struct buffer key;
	struct {
		struct contract_observation *items;
		size_t count, capacity;
	} observations;
	/* Set by tool_versions_finish(): ordered by server, tool and first_us. */
	struct tool_version **sorted;
};

struct tool_versions tool_versions_init(void);
/* Adds `checked` if it is a `contract` entry, and otherwise ignores it. */
void tool_versions_add_entry(struct tool_versions *tool_versions,
                             const struct checked_entry *checked, bool is_selected);
void tool_versions_add_receipt(struct tool_versions *tool_versions, const struct receipt *receipt,
                               bool is_selected);
void tool_versions_finish(struct tool_versions *tool_versions);
/* Returns the valid version that `call` references, or nullptr. */
const struct tool_version *tool_versions_find(struct tool_versions *tool_versions,
                                              const struct record *call);
void tool_versions_free(struct tool_versions *tool_versions);

bool tool_version_has_same_tool(const struct tool_version *a, const struct tool_version *b);

#endif
