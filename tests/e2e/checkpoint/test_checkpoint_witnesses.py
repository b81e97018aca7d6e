"""`checkpoint` with witnesses that lie, stall, lag or know another tree."""

import threading
import time

import pytest

from support.evidence import OTHER_KEY
from support.ledger import ORIGIN, LogSigner, Witness, make_policy

W1, W2, W3 = (f"witness.example/w{number}" for number in (1, 2, 3))


def get_time():
    return int(time.time())


# For each case: the response to a checkpoint text, and the expected diagnostic.
BAD_RESPONSES = {
    "other_text": (lambda w, text: (200, w.cosign("x" + text, get_time()) + "\n"), "does not verify"),
    "zero_time": (lambda w, text: (200, w.cosign(text, 0) + "\n"), "does not verify"),
    "time_past_9999": (lambda w, text: (200, w.cosign(text, 2**63) + "\n"), "does not verify"),
    "valid_then_invalid": (lambda w, text: (200, f"{w.cosign(text, 1)}\n{w.cosign('x', 1)}\n"), "does not verify"),
    "key_of_another_witness": (lambda w, text: (200, Witness("w1").cosign(text, 1) + "\n"), "no cosignature by"),
    "empty": (lambda w, text: (200, ""), "no cosignature by"),
    "ledger_line": (lambda w, text: (200, f"{w.cosign(text, 1)}\nhead \x1b[2J\n"), "not a list of signature"),
    "oversized": (lambda w, text: (200, "\n" * 70_000), "too large"),
    "closed": (lambda w, text: (), ""),
    "unknown_origin": (lambda w, text: (404, ""), "does not know the origin"),
    "forbidden": (lambda w, text: (403, ""), "does not accept this signing key"),
    "redirect": (lambda w, text: (307, ""), "HTTP 307"),
    "conflict_without_size": (lambda w, text: (409, "-1\n"), "without a tree size"),
    "conflict_with_same_size": (lambda w, text: (409, f"{w.old_sizes[-1]}\n"), "not consistent"),
    "endless_conflict": (lambda w, text: (409, f"{1 - w.old_sizes[-1]}\n"), "3 times"),
}


@pytest.mark.parametrize("case", BAD_RESPONSES)
def test_bad_response_is_reported_and_never_reaches_the_ledger(writer, case):
    make_response, expected_message = BAD_RESPONSES[case]
    _, faulty, _ = writer.start_witnesses(3, threshold=2)
    faulty.override = lambda text: make_response(faulty, text)
    writer.create_log()
    stderr = writer.run_checkpoint()
    assert stderr.startswith("ardyn-capture: witness w2: ")
    assert expected_message in stderr
    assert "\x1b" not in stderr
    assert writer.read_last_signers() == [ORIGIN, W1, W3]


def test_unknown_and_repeated_cosignatures_are_dropped(writer):
    (witness,) = writer.start_witnesses()
    signers = Witness("unknown"), witness, witness
    witness.override = lambda text: (200, "".join(signer.cosign(text, get_time()) + "\n" for signer in signers))
    assert writer.run_checkpoint() == ""
    assert writer.read_last_signers() == [ORIGIN, W1]


def test_clock_skew_is_reported(writer):
    (witness,) = writer.start_witnesses()
    witness.override = lambda text: (200, witness.cosign(text, get_time() + 3600) + "\n")
    assert "s ahead of this machine's" in writer.run_checkpoint()


def test_checkpoint_without_a_quorum_is_appended_and_fails(writer):
    for witness in writer.start_witnesses(3, threshold=2)[1:]:
        witness.override = lambda text: (500, "")
    writer.create_log()
    assert "has no quorum" in writer.run_checkpoint(status=1)
    assert writer.read_last_signers() == [ORIGIN, W1]


def test_witnesses_are_asked_concurrently(writer):
    barrier = threading.Barrier(3, timeout=5)

    def wait_for_other_requests(_):
        barrier.wait()

    for witness in writer.start_witnesses(3):
        witness.override = wait_for_other_requests
    writer.run_checkpoint()
    assert writer.read_last_signers() == [ORIGIN, W1, W2, W3]


def test_stalled_witness_times_out(writer):
    (witness,) = writer.start_witnesses()
    is_finished = threading.Event()
    witness.override = lambda text: is_finished.wait(60) and ()
    stderr = writer.run_checkpoint("--timeout", "0.2", status=1)
    is_finished.set()
    assert "witness w1: Timeout" in stderr
    assert writer.read_last_signers() == [ORIGIN]


def test_lagging_witnesses_catch_up_from_different_sizes(writer):
    witnesses = writer.start_witnesses(5, threshold=3)
    for run_index in range(9):
        writer.create_log(0)
        witnesses[3].override = (lambda text: (503, "")) if 3 <= run_index < 8 else None
        witnesses[4].override = (lambda text: (503, "")) if 6 <= run_index < 8 else None
        writer.run_checkpoint()
    assert [witness.old_sizes[8:] for witness in witnesses] == [[8], [8], [8], [8, 3], [8, 6]]
    assert len(writer.read_last_signers()) == 6


def test_witness_with_a_larger_tree_fails_the_run_despite_a_quorum(writer):
    writer.start_witnesses(3, threshold=2)[2].override = lambda text: (409, "5\n")
    writer.create_log()
    assert "witness w3: it has a larger tree (5 heads) than the ledger (1)" in writer.run_checkpoint(status=1)


def test_lost_ledger_fails_before_and_after_it_regrows(witnessed):
    log = witnessed.create_log()
    witnessed.run_checkpoint()
    witnessed.save_log(log.close())
    witnessed.run_checkpoint()
    witnessed.ledger.unlink()
    assert "larger tree" in witnessed.run_checkpoint(status=1)
    witnessed.create_log()
    witnessed.create_log()
    assert "HTTP 422: the ledger is not consistent" in witnessed.run_checkpoint(status=1)


def test_origin_is_the_log_line_with_the_signing_key(writer):
    (witness,) = writer.start_witnesses()
    witness.url += "/"
    writer.policy.write_text(make_policy([LogSigner("example.com/other", OTHER_KEY), LogSigner()], [witness]))
    writer.run_checkpoint()
    assert writer.read_last_signers() == [ORIGIN, W1]


@pytest.mark.parametrize(
    "policy, expected_message",
    [
        (make_policy([LogSigner(key=OTHER_KEY)]), "no `log` line has the signing key"),
        (make_policy(), "too few `witness` lines have a URL"),
        (make_policy(witnesses=[Witness(url="ftp://user:secret@127.0.0.1")]), "witness w1"),
        (make_policy(witnesses=[Witness(url="http://127.0.0.1/?secret")]), "query"),
        (make_policy(witnesses=[Witness("a"), Witness("b")], threshold="any"), "quorum"),
    ],
    ids=["other_key", "no_url", "bad_scheme", "query", "disjoint_quorum"],
)
def test_unusable_policy_writes_nothing(writer, policy, expected_message):
    writer.policy.write_text(policy)
    stderr = writer.run_checkpoint(status=2)
    assert "policy.txt" in stderr
    assert expected_message in stderr
    assert "secret" not in stderr
    assert list(writer.store.iterdir()) == []
