/* The Merkle tree of RFC 6962, section 2.1. Every type is plain data, and may be copied. */
#ifndef FORMATS_LEDGER_MERKLE_H
#define FORMATS_LEDGER_MERKLE_H

#include "formats/base/bytes.h"

constexpr int MERKLE_HASH_BYTES = 32;
/* A tree size has at most this many bits, which bounds the hashes in a range or a proof. */
constexpr int MERKLE_HEIGHT_MAX = 64;

struct merkle_hash {
	uint8_t bytes[MERKLE_HASH_BYTES];
};

/* A compact range, which replaces the first `size` leaves of a tree. Initialize with {}. */
struct merkle_range {
	uint64_t size;
	/* The roots of its perfect subtrees, one for each set bit of `size`, largest first. */
	struct merkle_hash roots[MERKLE_HEIGHT_MAX];
};

struct merkle_proof {
	size_t count;
	struct merkle_hash hashes[MERKLE_HEIGHT_MAX];
};

/* Builds a consistency proof in constant memory. Only merkle.c interprets the fields. */
struct merkle_prover {
	struct merkle_range old_tree, open_sibling;
	struct merkle_proof right_siblings;
	int level;
};

static inline bool
merkle_hash_equal(const struct merkle_hash *a, const struct merkle_hash *b)
{
	return memcmp(a->bytes, b->bytes, MERKLE_HASH_BYTES) == 0;
}

struct merkle_hash merkle_hash_leaf(struct bytes data);

/* Returns the number of hashes in range->roots. */
static inline int
merkle_range_count_roots(const struct merkle_range *range)
{
	return __builtin_popcountll(range->size);
}

void merkle_range_append(struct merkle_range *range, const struct merkle_hash *leaf);
/* Returns the tree hash of the leaves of `range`, which may be empty. */
struct merkle_hash merkle_range_compute_root(const struct merkle_range *range);

/* Starts a proof that `old_tree` is a prefix of a tree, whose later leaves the caller appends. */
void merkle_prover_init(struct merkle_prover *prover, const struct merkle_range *old_tree);
void merkle_prover_append(struct merkle_prover *prover, const struct merkle_hash *leaf);
/* Sets *proof for the leaves appended so far. It is empty if there are none, or no old leaves. */
void merkle_prover_get_proof(const struct merkle_prover *prover, struct merkle_proof *proof);

/*
 * Returns true if `proof` shows that the tree of `old_size` leaves with `old_root` is a prefix of
 * the tree of `new_size` leaves with `new_root`. If `old_size` is 0, `old_root` is ignored. If it
 * is 0 or `new_size`, `proof` must be empty. If `new_size` is 0, `new_root` must be the empty
 * tree's.
 */
[[nodiscard]] bool merkle_verify_consistency(uint64_t old_size, const struct merkle_hash *old_root,
                                             uint64_t new_size, const struct merkle_hash *new_root,
                                             const struct merkle_proof *proof);

#endif
