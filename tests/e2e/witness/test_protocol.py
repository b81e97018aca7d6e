"""The statuses and limits of `ardyn-capture witness`."""

import itertools
import resource
import socket
import time
from contextlib import ExitStack

import pytest
from nacl.signing import SigningKey

from support import run_process
from support.faults import make_fault_environment
from support.ledger import LOG_SIGNER, ORIGIN, LogSigner, encode_base64, make_checkpoint_text
from support.proxy import TIMEOUT_SECONDS
from support.witness import make_log_line
from support.witness_client import (
    LOG_LINE,
    add_checkpoint,
    get_checkpoint,
    get_cosigned_size,
    make_body,
    make_leaves,
    make_note,
    send_request,
    verify_cosignature,
)

OTHER_KEY = SigningKey(bytes(range(100, 132)))


def test_cosigns_growing_tree_and_serves_latest_note(witness):
    assert get_checkpoint(witness).status == 404
    start_time = int(time.time())
    for old_size, size in itertools.pairwise([0, 0, 0, 1, 2, 3, 3, 4, 7, 8, 13, 64, 65]):
        leaves = make_leaves(size)
        response = add_checkpoint(witness, old_size, leaves)
        assert response.status == 200, response
        timestamp = verify_cosignature(witness, response.text, make_checkpoint_text(ORIGIN, leaves))
        assert start_time <= timestamp <= time.time()
        assert get_checkpoint(witness).text == make_note(leaves) + response.text
    assert get_checkpoint(witness, "example.com/other").status == 404


def test_old_size_mismatch_returns_cosigned_size(witness):
    assert add_checkpoint(witness, 2, make_leaves(5)).text == "0\n"
    assert add_checkpoint(witness, 0, make_leaves(5)).status == 200
    for old_size, size in [(0, 0), (0, 3), (0, 5), (4, 9), (6, 9)]:
        response = add_checkpoint(witness, old_size, make_leaves(size))
        assert (response.status, response.text) == (409, "5\n")
        assert response.headers["Content-Type"] == "text/x.tlog.size"


def test_invalid_requests_get_their_status_and_change_nothing(witness):
    leaves, node = make_leaves(9), bytes(32)
    text, valid_body = make_checkpoint_text(ORIGIN, leaves), make_body(5, leaves)
    wrong_empty_text = f"{ORIGIN}\n0\n{encode_base64(node)}\n"
    assert add_checkpoint(witness, 0, leaves, proof=[node]).status == 422
    assert (
        add_checkpoint(witness, 0, [], note=f"{wrong_empty_text}\n{LOG_SIGNER.sign(wrong_empty_text)}\n").status == 422
    )
    assert add_checkpoint(witness, 0, leaves[:5]).status == 200
    cases = {
        "unknown origin": (404, make_body(5, leaves, make_note(leaves, LogSigner("example.com/other")))),
        "unknown key": (403, make_body(5, leaves, make_note(leaves, LogSigner(key=OTHER_KEY)))),
        "signature of other text": (403, make_body(5, leaves, f"{text}\n{LOG_SIGNER.sign('other')}\n")),
        "old size above size": (400, make_body(5, leaves[:4], proof=[])),
        "missing proof": (422, make_body(5, leaves, proof=[])),
        "63 proof lines": (422, make_body(5, leaves, proof=[node] * 63)),
        "64 proof lines": (400, make_body(5, leaves, proof=[node] * 64)),
        "short hash": (400, make_body(5, leaves, proof=[node[:31]])),
        "proof for same size": (422, make_body(5, leaves[:5], proof=[node])),
        "same size, other root": (422, make_body(5, make_leaves(5, forked_index=4))),
        "other prefix": (422, make_body(5, make_leaves(9, forked_index=0))),
        "empty body": (400, b""),
        "no note": (400, b"old 5\n\n"),
        "no signature": (400, make_body(5, leaves, text + "\n")),
        "no final newline": (400, valid_body[:-1]),
        "leading zero": (400, valid_body.replace(b"old 5", b"old 05")),
        "overflowing size": (400, valid_body.replace(b"old 5", b"old %d" % (2**64 + 5))),
        "CRLF": (400, valid_body.replace(b"\n", b"\r\n")),
        "NUL": (400, valid_body.replace(b"/agents\n", b"/agents\0\n")),
    }
    statuses = {name: send_request(witness, body).status for name, (_, body) in cases.items()}
    assert statuses == {name: status for name, (status, _) in cases.items()}
    assert get_cosigned_size(witness) == 5
    assert send_request(witness, valid_body).status == 200


def test_routes_and_body_limit(witness):
    wrong_method = send_request(witness, None, "GET")
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "POST")
    assert send_request(witness, b"", path=f"/{'0' * 64}/checkpoint").status == 405
    for path in ("/", "/checkpoint", "//checkpoint", "/add-checkpoint/"):
        assert send_request(witness, None, "GET", path).status == 404
    assert send_request(witness, None, headers={"Content-Length": str(64 * 1024 + 1)}).status == 413
    proxied = send_request(witness, make_body(0, []), headers={"Host": "witness.example.com"})
    assert proxied.status == 200


def test_cosigns_extension_lines_and_stores_no_unknown_signature(witness):
    leaves = make_leaves(3)
    note = make_note(leaves, extension="extension line\n")
    response = add_checkpoint(witness, 0, leaves, note=f"{note}— unknown.example {encode_base64(bytes(2424))}\n")
    verify_cosignature(witness, response.text, note.partition("\n\n")[0] + "\n")
    assert get_checkpoint(witness).text == note + response.text


def test_keys_of_one_origin_share_a_tree_and_sign_no_other_origin(stopped_witness):
    new_signer, other_log = LogSigner(key=OTHER_KEY), LogSigner("example.com/other", SigningKey(bytes([7] * 32)))
    leaves = make_leaves(6)
    text = make_checkpoint_text(ORIGIN, leaves)
    with stopped_witness.run(f"{LOG_LINE}log {new_signer.verifier_key}\nlog {other_log.verifier_key}\n") as witness:
        assert add_checkpoint(witness, 0, leaves[:3]).status == 200
        assert add_checkpoint(witness, 3, leaves, note=f"{text}\n{other_log.sign(text)}\n").status == 403
        assert add_checkpoint(witness, 3, leaves, note=f"{make_note(leaves)}{new_signer.sign('x')}\n").status == 403
        assert add_checkpoint(witness, 0, leaves, note=make_note(leaves, new_signer)).text == "3\n"
        assert add_checkpoint(witness, 3, leaves, note=make_note(leaves, new_signer)).status == 200
        assert add_checkpoint(witness, 0, leaves[:1], note=make_note(leaves[:1], other_log)).status == 200
        assert get_cosigned_size(witness) == 6


def test_rate_limit_is_per_log_and_excludes_replays(stopped_witness):
    other_log = LogSigner("example.com/other", OTHER_KEY)
    with stopped_witness.run(f"{LOG_LINE}log {other_log.verifier_key}\n", "--checkpoints-per-minute", 2) as witness:
        assert add_checkpoint(witness, 0, make_leaves(1)).status == 200
        for _ in range(5):
            assert add_checkpoint(witness, 1, make_leaves(1)).status == 200
            assert add_checkpoint(witness, 0, make_leaves(1)).status == 409
            assert add_checkpoint(witness, 1, make_leaves(2), proof=[]).status == 422
        assert add_checkpoint(witness, 1, make_leaves(2)).status == 200
        response = add_checkpoint(witness, 2, make_leaves(3))
        assert (response.status, response.headers["Retry-After"]) == (429, "60")
        assert get_cosigned_size(witness) == 2
        assert add_checkpoint(witness, 0, [], note=make_note([], other_log)).status == 200


def test_rate_limit_refills(stopped_witness, tmp_path):
    skipped_seconds_path = tmp_path / "skipped-seconds"
    environment = make_fault_environment("offset_clock:0", skipped_seconds_path)
    with stopped_witness.run(LOG_LINE, "--checkpoints-per-minute", 60, env=environment) as witness:
        size = next(size for size in range(500) if add_checkpoint(witness, size, make_leaves(size + 1)).status == 429)
        assert size >= 60
        skipped_seconds_path.write_bytes(bytes(2))
        assert add_checkpoint(witness, size, make_leaves(size + 1)).status == 200


def test_failed_requests_are_rate_limited_without_blocking_the_log(witness):
    body = make_body(0, [], make_note([], LogSigner(key=OTHER_KEY)))
    count = next(count for count in range(5000) if send_request(witness, body).status != 403)
    assert count >= 600
    for size in range(3):
        assert 429 in {send_request(witness, body).status for _ in range(20)}
        assert add_checkpoint(witness, size + 1, make_leaves(size + 1)).status == 409
        assert add_checkpoint(witness, size, make_leaves(size + 1)).status == 200


def test_idle_connections_do_not_block_the_log(witness):
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    with ExitStack() as stack:
        address = ("127.0.0.1", witness.port)
        connections = [stack.enter_context(socket.create_connection(address, TIMEOUT_SECONDS)) for _ in range(1100)]
        for connection in connections[-1000::2]:
            connection.sendall(b"POST /add-checkpoint HTTP/1.1\r\nContent-Length: 100\r\n\r\nold")
        assert add_checkpoint(witness, 0, make_leaves(1)).status == 200
        assert connections[0].recv(1000) == b""


@pytest.mark.parametrize(
    "policy, options, message",
    [
        ("# empty\n", [], b"logs.policy"),
        (LOG_LINE, ["--name", "two words"], b"--name"),
        (LOG_LINE, ["--listen", "no-port"], b"HOST:PORT"),
        (LOG_LINE, ["--checkpoints-per-minute", "0"], b"--checkpoints-per-minute"),
        (LOG_LINE, ["--watermark", "/dev/null/watermark"], b"--watermark"),
        (None, [], b"a witness needs its own key"),
    ],
)
def test_invalid_configuration_creates_no_state(stopped_witness, policy, options, message):
    stopped_witness.logs_path.write_text(policy or make_log_line(stopped_witness.key_path, ORIGIN))
    result = run_process(*stopped_witness.get_command(*options))
    assert result.returncode == 2 and message in result.stderr, result.stderr
    assert not stopped_witness.state_directory.exists()
