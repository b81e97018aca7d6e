/* The digest that pins a tool's descriptor. */
#ifndef FORMATS_MCP_CONTRACT_H
#define FORMATS_MCP_CONTRACT_H

#include "formats/base/digest.h"

/* The number of digest digits in a capability id. Comparisons use the full digest. */
constexpr int CONTRACT_SHORT_LEN = 12;

/*
 * Returns the digest of the canonical form of `descriptor` without `_meta` and `icons`, or of its
 * raw bytes if it cannot be canonicalized losslessly.
 */
struct digest contract_compute_digest(struct bytes descriptor);

#endif
