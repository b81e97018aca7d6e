#include "formats/ledger/encoding.h"
#include "formats/ledger/merkle.h"
#include "tests/unit/unit.h"

constexpr size_t LEAF_COUNT = 70;

static struct merkle_hash leaves[LEAF_COUNT];
/* trees[i] has the first i leaves. */
static struct merkle_range trees[LEAF_COUNT + 1];

static int
build_trees(void **)
{
	for (size_t i = 0; i < LEAF_COUNT; i++) {
		leaves[i] = merkle_hash_leaf((struct bytes){(char[]){(char)i}, 1});
		trees[i + 1] = trees[i];
		merkle_range_append(&trees[i + 1], &leaves[i]);
	}
	return 0;
}

static struct merkle_proof
build_proof(size_t old_size, size_t new_size)
{
	struct merkle_prover prover;
	struct merkle_proof proof = {};

	merkle_prover_init(&prover, &trees[old_size]);
	for (size_t i = old_size; i < new_size; i++)
		merkle_prover_append(&prover, &leaves[i]);
	merkle_prover_get_proof(&prover, &proof);
	return proof;
}

static void
assert_hash(struct merkle_hash hash, const char *expected_base64)
{
	struct buffer text = {};

	encoding_append_hash(&text, &hash);
	assert_buffer(&text, expected_base64);
}

/* The expected values are from tests/support/ledger.py. */
TEST(roots_and_proof_match_independent_implementation)
{
	struct merkle_proof proof = build_proof(6, 13);

	assert_hash(merkle_range_compute_root(&trees[0]),
	            "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=");
	assert_hash(merkle_range_compute_root(&trees[1]),
	            "lqKW0iTyhcZ77pPDD4owkVfw2qNdxbh+QQt4YwoJz8c=");
	assert_hash(merkle_range_compute_root(&trees[7]),
	            "NWAZGAMChESyMgGKwEf9tWHAnCOnpodsheCLXk1I6fM=");
	assert_hash(merkle_range_compute_root(&trees[70]),
	            "NT7c6THr9XkXOaWIwVpySEZ3apg2aqsei6pCj5E1wmo=");
	assert_int_equal(proof.count, 4);
	assert_hash(proof.hashes[0], "S4wSntFMziwIz8Z2bbf4zbEztfaYuN49WJDqf/fwqNE=");
	assert_hash(proof.hashes[1], "u7D+sy9kjHP+FwUYvOwfZ1rxt4DcI9b78wt0XByl+hE=");
	assert_hash(proof.hashes[2], "m81RJAr0AFFo8DMSG6hb5abtTw5qX6wmIGZym4+/3ss=");
	assert_hash(proof.hashes[3], "zHN22R/ntnIJswWRWyGrSg8AcLQFgsdOxALoB0kSpR0=");
}

static void
check_proof(size_t old_size, size_t new_size)
{
	struct merkle_hash old_root = merkle_range_compute_root(&trees[old_size]);
	struct merkle_hash new_root = merkle_range_compute_root(&trees[new_size]);
	struct merkle_proof proof = build_proof(old_size, new_size);

	assert_true(merkle_verify_consistency(old_size, &old_root, new_size, &new_root, &proof));
	for (size_t i = 0; i < proof.count; i++) {
		struct merkle_proof altered = proof, truncated = proof;

		altered.hashes[i].bytes[0] ^= 1;
		truncated.count = i;
		assert_false(
		    merkle_verify_consistency(old_size, &old_root, new_size, &new_root, &altered));
		assert_false(merkle_verify_consistency(old_size, &old_root, new_size, &new_root,
		                                       &truncated));
	}
	if (old_size > 0) {
		struct merkle_hash other = merkle_hash_leaf(BYTES("other"));

		assert_false(
		    merkle_verify_consistency(old_size, &other, new_size, &new_root, &proof));
		assert_false(
		    merkle_verify_consistency(old_size, &old_root, new_size, &other, &proof));
	}
	proof.count++;
	assert_false(merkle_verify_consistency(old_size, &old_root, new_size, &new_root, &proof));
}

TEST(only_the_exact_proof_verifies_for_each_pair_of_sizes)
{
	for (size_t new_size = 0; new_size <= LEAF_COUNT; new_size++)
		for (size_t old_size = 0; old_size <= new_size; old_size++)
			check_proof(old_size, new_size);
}

TEST(smaller_tree_and_wrong_empty_root_are_rejected)
{
	struct merkle_proof proof = {};

	assert_false(merkle_verify_consistency(2, &leaves[0], 1, &leaves[0], &proof));
	assert_false(merkle_verify_consistency(0, &leaves[0], 0, &leaves[0], &proof));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
	    cmocka_unit_test(roots_and_proof_match_independent_implementation),
	    cmocka_unit_test(only_the_exact_proof_verifies_for_each_pair_of_sizes),
	    cmocka_unit_test(smaller_tree_and_wrong_empty_root_are_rejected),
	};

	return cmocka_run_group_tests(tests, build_trees, nullptr);
}
