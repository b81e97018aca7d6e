"""The evidence of forks that a witness keeps, and `witness --forks`."""

import base64
import json
import random

from nacl.signing import SigningKey

from support import CAPTURE, run_process
from support.ledger import LogSigner, compute_consistency_proof
from support.witness_client import LOG_LINE, add_checkpoint, get_checkpoint, make_leaves, make_note


def read_forks(witness):
    result = run_process(CAPTURE, "witness", "--state", witness.state_directory, "--forks")
    forks = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == any(fork["proven"] for fork in forks), result.stderr
    return forks


def test_second_root_for_a_cosigned_size_is_proven_whatever_the_status(witness):
    cosigned_notes = {}
    for old_size, size in [(0, 3), (3, 4), (4, 6)]:
        assert add_checkpoint(witness, old_size, make_leaves(size)).status == 200
        cosigned_notes[size] = get_checkpoint(witness).text
    assert read_forks(witness) == []
    for old_size, size, status in [(6, 6, 422), (6, 6, 422), (0, 3, 409), (6, 4, 400)]:
        assert add_checkpoint(witness, old_size, make_leaves(size, forked_index=1), proof=[]).status == status
    assert [(fork["proven"], fork["cosigned"], fork["rejected"], fork["proof"]) for fork in read_forks(witness)] == [
        (True, cosigned_notes[size], make_note(make_leaves(size, forked_index=1)), "") for size in (6, 3, 4)
    ]
    assert witness.stderr_path.read_text().count("fork: example.com/agents signed") == 3
    assert add_checkpoint(witness, 6, make_leaves(7)).status == 200


def test_proof_from_another_prefix_is_proven_unless_the_size_is_a_power_of_two(stopped_witness):
    generator, expected = random.Random(1), []
    signers = [LogSigner(f"example.com/{size}", SigningKey(bytes([size] * 32))) for size in range(1, 34)]
    with stopped_witness.run("".join(f"log {signer.verifier_key}\n" for signer in signers)) as witness:
        for old_size, signer in enumerate(signers, 1):
            leaves = make_leaves(old_size)
            assert add_checkpoint(witness, 0, leaves, note=make_note(leaves, signer)).status == 200
            for size in (old_size + 1, old_size + generator.randrange(2, 40)):
                leaves = make_leaves(size, forked_index=generator.randrange(old_size))
                assert add_checkpoint(witness, old_size, leaves, note=make_note(leaves, signer)).status == 422
                expected.append((signer.name, old_size.bit_count() > 1, compute_consistency_proof(leaves, old_size)))
    assert expected == [
        (fork["origin"], fork["proven"], [base64.b64decode(line) for line in fork["proof"].split()])
        for fork in read_forks(witness)
    ]


def test_corrupt_proof_for_an_honest_tree_proves_nothing(witness):
    leaves = make_leaves(21)
    proof = compute_consistency_proof(leaves, 11)
    assert add_checkpoint(witness, 0, leaves[:11]).status == 200
    for index in range(len(proof)):
        assert add_checkpoint(witness, 11, leaves, proof=[*proof[:index], bytes(32), *proof[index + 1 :]]).status == 422
    assert [fork["proven"] for fork in read_forks(witness)] == [False]
    assert add_checkpoint(witness, 11, leaves).status == 200
    assert read_forks(witness) == []


def test_first_forks_are_kept_and_unproven_ones_displace_none(stopped_witness):
    with stopped_witness.run(LOG_LINE) as witness:
        assert add_checkpoint(witness, 0, make_leaves(30)).status == 200
        for size in range(31, 51):
            assert add_checkpoint(witness, 30, make_leaves(size), proof=[]).status == 422
        for index in range(20):
            assert add_checkpoint(witness, 30, make_leaves(30, forked_index=index)).status == 422
    forks = read_forks(witness)
    assert [fork["proven"] for fork in forks] == [False] * 16 + [True] * 16
    assert [fork["rejected"] for fork in forks[16:]] == [make_note(make_leaves(30, index)) for index in range(16)]


def test_missing_state_is_an_error(tmp_path):
    result = run_process(CAPTURE, "witness", "--state", tmp_path, "--forks")
    assert result.returncode == 2 and b"witness.db" in result.stderr
    assert list(tmp_path.iterdir()) == []
