#include "formats/ledger/merkle.h"

#include "formats/base/digest.h"

static struct merkle_hash
hash_with_prefix(struct bytes prefix, struct bytes data)
{
	struct hasher hasher;
	struct merkle_hash hash;

	hasher_init(&hasher);
	hasher_update(&hasher, prefix);
	hasher_update(&hasher, data);
	hasher_finish_binary(&hasher, hash.bytes);
	return hash;
}

struct merkle_hash
merkle_hash_leaf(struct bytes data)
{
	return hash_with_prefix(BYTES("\x00"), data);
}

static struct merkle_hash
hash_node(const struct merkle_hash *left, const struct merkle_hash *right)
{
	struct merkle_hash children[] = {*left, *right};

	return hash_with_prefix(BYTES("\x01"),
	                        (struct bytes){(const char *)children, sizeof(children)});
}

static struct merkle_hash
hash_empty_tree(void)
{
	return hash_with_prefix(BYTES(""), BYTES(""));
}

void
merkle_range_append(struct merkle_range *range, const struct merkle_hash *leaf)
{
	int count = merkle_range_count_roots(range);
	struct merkle_hash root = *leaf;

	for (uint64_t carry = range->size; carry & 1; carry >>= 1) {
		count--;
		root = hash_node(&range->roots[count], &root);
	}
	range->roots[count] = root;
	range->size++;
}

struct merkle_hash
merkle_range_compute_root(const struct merkle_range *range)
{
	int count = merkle_range_count_roots(range);

	if (count == 0)
		return hash_empty_tree();
	struct merkle_hash root = range->roots[count - 1];

	for (int i = count - 2; i >= 0; i--)
		root = hash_node(&range->roots[i], &root);
	return root;
}

/*
 * A consistency proof is the path from the last old leaf to the root. At each level, the path has a
 * left sibling, which is a root of the old range, if that bit of the leaf's index is set. Otherwise
 * it has a right sibling, which consists of the next 2^level new leaves.
 */
static bool
has_left_sibling(uint64_t old_size, int level)
{
	return (old_size - 1) >> level & 1;
}

void
merkle_prover_init(struct merkle_prover *prover, const struct merkle_range *old_tree)
{
	*prover = (struct merkle_prover){.old_tree = *old_tree};
}

void
merkle_prover_append(struct merkle_prover *prover, const struct merkle_hash *leaf)
{
	struct merkle_proof *siblings = &prover->right_siblings;

	if (prover->old_tree.size == 0)
		return;
	while (has_left_sibling(prover->old_tree.size, prover->level))
		prover->level++;
	merkle_range_append(&prover->open_sibling, leaf);
	if (prover->open_sibling.size == UINT64_C(1) << prover->level) {
		siblings->hashes[siblings->count++] = prover->open_sibling.roots[0];
		prover->open_sibling.size = 0;
		prover->level++;
	}
}

void
merkle_prover_get_proof(const struct merkle_prover *prover, struct merkle_proof *proof)
{
	const struct merkle_range *old_tree = &prover->old_tree;
	struct merkle_proof right = prover->right_siblings;
	size_t right_index = 0;

	proof->count = 0;
	if (prover->open_sibling.size > 0)
		right.hashes[right.count++] = merkle_range_compute_root(&prover->open_sibling);
	if (right.count == 0 || old_tree->size == 0)
		return;
	int left_count = merkle_range_count_roots(old_tree) - 1;

	/* If the old tree is perfect, the path starts at its root, which the verifier has. */
	if (left_count > 0)
		proof->hashes[proof->count++] = old_tree->roots[left_count];
	for (int level = __builtin_ctzll(old_tree->size);
	     left_count > 0 || right_index < right.count; level++) {
		if (left_count > 0 && has_left_sibling(old_tree->size, level))
			proof->hashes[proof->count++] = old_tree->roots[--left_count];
		else if (right_index < right.count)
			proof->hashes[proof->count++] = right.hashes[right_index++];
	}
}

/* Requires 0 < old_size < new_size. */
static bool
verify_path(uint64_t old_size, const struct merkle_hash *old_root, uint64_t new_size,
            const struct merkle_hash *new_root, const struct merkle_proof *proof)
{
	bool is_old_tree_perfect = (old_size & (old_size - 1)) == 0;
	size_t index = is_old_tree_perfect ? 0 : 1;

	if (proof->count == 0)
		return false;
	struct merkle_hash old_hash = is_old_tree_perfect ? *old_root : proof->hashes[0];
	struct merkle_hash new_hash = old_hash;
	uint64_t node = (old_size - 1) >> __builtin_ctzll(old_size);
	uint64_t last_node = (new_size - 1) >> __builtin_ctzll(old_size);

	for (; last_node > 0; node >>= 1, last_node >>= 1) {
		bool is_right_child = node & 1;

		if (!is_right_child && node == last_node)
			continue;
		if (index == proof->count)
			return false;
		const struct merkle_hash *sibling = &proof->hashes[index++];

		if (is_right_child) {
			old_hash = hash_node(sibling, &old_hash);
			new_hash = hash_node(sibling, &new_hash);
		} else {
			new_hash = hash_node(&new_hash, sibling);
		}
	}
	return index == proof->count && merkle_hash_equal(&old_hash, old_root) &&
	       merkle_hash_equal(&new_hash, new_root);
}

bool
merkle_verify_consistency(uint64_t old_size, const struct merkle_hash *old_root, uint64_t new_size,
                          const struct merkle_hash *new_root, const struct merkle_proof *proof)
{
	struct merkle_hash empty_root = hash_empty_tree();

	if (old_size > new_size)
		return false;
	if (new_size == 0 && !merkle_hash_equal(new_root, &empty_root))
		return false;
	if (old_size == 0)
		return proof->count == 0;
	if (old_size == new_size)
		return proof->count == 0 && merkle_hash_equal(old_root, new_root);
	return verify_path(old_size, old_root, new_size, new_root, proof);
}
