/* The contract lock file: the digests of the tool descriptors that were reviewed. */
#ifndef FORMATS_POLICY_CONTRACT_LOCKFILE_H
#define FORMATS_POLICY_CONTRACT_LOCKFILE_H

#include "formats/base/map.h"
#include "formats/evidence/record.h"
#include "formats/json/jansson_util.h"

#define LOCKFILE_FORMAT_PREFIX "ardyn-lock/"
/* Sufficient for about 100,000 tools. */
constexpr size_t LOCKFILE_MAX_BYTES = 16 * MIB;

struct contract_lockfile {
	struct map tools, contracts;
	struct buffer key;
};

enum lockfile_match {
	LOCKFILE_TOOL_UNKNOWN,
	LOCKFILE_CONTRACT_DIFFERS,
	LOCKFILE_CONTRACT_MATCHES,
};

struct contract_lockfile lockfile_init(void);
[[nodiscard]] bool lockfile_parse(struct contract_lockfile *lockfile, json_t *root,
                                  struct error *err);
/* Looks up the server, tool and contract digest of `record`, a `call` or `contract` record. */
enum lockfile_match lockfile_lookup(struct contract_lockfile *lockfile,
                                    const struct record *record);
void lockfile_free(struct contract_lockfile *lockfile);

/* Appends to the array `contracts` the item for the descriptor `digest` of `tool` on `server`. */
void lockfile_append_contract(json_t *contracts, struct bytes server, struct bytes tool,
                              struct bytes digest);
/* Appends to `out` a lock file with the array `contracts`, whose reference it steals. */
void lockfile_write(struct buffer *out, json_t *contracts);

#endif
