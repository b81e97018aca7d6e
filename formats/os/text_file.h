/* Reads and parses text files. Every error message includes the path. */
#ifndef FORMATS_OS_TEXT_FILE_H
#define FORMATS_OS_TEXT_FILE_H

#include "formats/evidence/heads.h"
#include "formats/json/jansson_util.h"
#include "formats/ledger/witness_policy.h"

/* Reads at most `max_bytes` from `path` and calls jansson_parse(). */
json_t *jansson_load_file(const char *path, size_t max_bytes, struct error *err);
/* Appends the heads in the file `path` to `heads`. */
[[nodiscard]] bool heads_load(struct heads *heads, const char *path, struct error *err);
/* Calls witness_policy_parse() on the file `path`. The caller frees `policy` even on failure. */
[[nodiscard]] bool witness_policy_load(struct witness_policy *policy, const char *path,
                                       struct error *err);
/* Calls witness_policy_load(), then witness_policy_check_quorum(). */
[[nodiscard]] bool witness_policy_load_with_quorum(struct witness_policy *policy, const char *path,
                                                   struct error *err);

#endif
