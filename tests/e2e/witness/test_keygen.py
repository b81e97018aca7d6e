"""The policy lines that `ardyn-capture keygen` prints."""

import base64

import pytest
from nacl.signing import SigningKey

from support import CAPTURE, run_process
from support.ledger import ORIGIN, LogSigner, Witness
from support.witness import run_keygen


def test_policy_lines_match_independent_encoding(tmp_path):
    path = tmp_path / "key.pem"
    log_line = run_keygen(path, "--log", ORIGIN)
    key = SigningKey(base64.b64decode(path.read_text().splitlines()[1])[-32:])
    assert log_line == run_keygen(path, "--log", ORIGIN) == f"log {LogSigner(ORIGIN, key).verifier_key}\n"
    witness_line = f"witness w.example/1 {Witness(key=key, name='w.example/1').verifier_key}"
    assert run_keygen(path, "--witness", "w.example/1") == f"{witness_line}\n"
    url = "https://w.example/prefix"
    assert run_keygen(path, "--witness", "w.example/1", "--url", url) == f"{witness_line} {url}\n"


@pytest.mark.parametrize(
    "options",
    [
        ["--log", "two words"],
        ["--log", "a" * 256],
        ["--witness", "a+b"],
        ["--witness", "none"],
        ["--witness", "w", "--log", ORIGIN],
        ["--url", "https://w.example"],
        ["--witness", "w", "--url", "ftp://w.example"],
        ["--witness", "w", "--url", "https://user:secret@w.example"],
        ["--witness", "w", "--url", "https://w.example/\nquorum none"],
    ],
)
def test_invalid_options_create_no_key(tmp_path, options):
    result = run_process(CAPTURE, "keygen", "--key", tmp_path / "key.pem", *options)
    assert (result.returncode, result.stdout) == (2, b"")
    assert options[-2].encode() in result.stderr and b"secret" not in result.stderr
    assert not (tmp_path / "key.pem").exists()


def test_witness_line_never_uses_the_recorder_key(isolated_home):
    result = run_process(CAPTURE, "keygen", "--witness", "w")
    assert result.returncode == 2 and b"--witness requires --key" in result.stderr
    assert list(isolated_home.iterdir()) == []
