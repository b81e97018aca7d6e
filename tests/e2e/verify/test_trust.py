"""Trust files in each key encoding, with each line ending, a BOM or indentation."""

import base64
import json

import pytest

from support import VERIFY, run_process
from support.evidence import KEY, OTHER_KEY, get_public_key_hex, make_closed_log, make_jwk, to_compact_json

RAW_PUBLIC_KEY = KEY.verify_key.encode()


def encode_pem(label, der):
    return f"-----BEGIN {label}-----\n{base64.b64encode(der).decode()}\n-----END {label}-----\n"


PEM = encode_pem("PUBLIC KEY", bytes.fromhex("302a300506032b6570032100") + RAW_PUBLIC_KEY)
PRIVATE_PEM = encode_pem("PRIVATE KEY", bytes.fromhex("302e020100300506032b657004220420") + bytes(KEY))
OPENSSH = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + RAW_PUBLIC_KEY).decode()
KEY_ENCODINGS = {
    "jwk": json.dumps(make_jwk(kid="1"), indent=2),
    "set": json.dumps({"keys": [{"kty": "RSA", "n": "AQAB"}, make_jwk(OTHER_KEY), make_jwk()]}, indent=2),
    "pem": PEM,
    "pem-from-email": PEM.replace("\n", "\u00a0\n").replace("MCow", "MC ow\n"),
    "openssh": OPENSSH + "\tci recorder\n",
    "hex": f"# recorders\n{get_public_key_hex(OTHER_KEY)}\n\n{get_public_key_hex().upper()}",
    "mixed": get_public_key_hex(OTHER_KEY) + "\n" + PEM + OPENSSH,
}
TEXT_VARIANTS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old-mac": lambda text: text.replace("\n", "\r"),
    "indented": lambda text: "\n" + "".join(f"    {line} \n" for line in text.splitlines()),
}


def verify_with_trust_file(workspace, trust):
    workspace.write_file("trust.json", trust)
    return workspace.verify_bytes(make_closed_log(2))


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
@pytest.mark.parametrize("encoding", KEY_ENCODINGS)
def test_trust_file_is_read_in_every_encoding(workspace, encoding, variant):
    assert verify_with_trust_file(workspace, TEXT_VARIANTS[variant](KEY_ENCODINGS[encoding])).status == 0


def test_pem_fixture_matches_openssl_output(workspace):
    assert run_process("openssl", "pkey", "-pubout", input=PRIVATE_PEM.encode()).stdout.decode() == PEM


@pytest.mark.parametrize(
    "text, expected_message",
    [
        (PRIVATE_PEM, "private key"),
        (PEM + encode_pem("OPENSSH PRIVATE KEY", b"x"), "private key"),
        (to_compact_json({"keys": [make_jwk(d="c2VjcmV0")]}), "private key"),
        (encode_pem("PUBLIC KEY", bytes.fromhex("302a300506032b656e032100") + RAW_PUBLIC_KEY), "not an Ed25519"),
        (PEM[:60], "malformed"),
        (PEM.replace("END PUBLIC", "END RSA PUBLIC"), "malformed"),
        (PEM.replace("MCow", "MC\0ow"), "malformed"),
        (PEM.replace("=", ""), "malformed"),
        (PEM.replace("PUBLIC KEY", "CERTIFICATE"), "not an Ed25519"),
        (OPENSSH[:-4], "malformed"),
        (get_public_key_hex()[1:], "line 1"),
        ("", "no Ed25519 public key"),
        ('{"keys":[]}', "no Ed25519 public key"),
        ('{"keys":{}}', "array"),
        (to_compact_json(make_jwk(x="AAAA")), '"x"'),
        (to_compact_json(make_jwk(crv="X25519")), "Ed25519"),
        (to_compact_json(make_jwk(revoked="true")), "true or false"),
        (to_compact_json(make_jwk(Revoked=True)), 'spelled "revoked"'),
        (to_compact_json(make_jwk(notAfter="2020-01-01T00:00:00Z")), 'spelled "not_after"'),
        (to_compact_json(make_jwk(not_after="2026-12-01")), "with a time zone"),
        (to_compact_json(make_jwk(revoked=True))[:-1] + ',"revoked":false}', "duplicate"),
        (to_compact_json(make_jwk()).encode("utf-16"), "UTF-16"),
    ],
)
def test_invalid_trust_file_error_names_file_and_cause(workspace, text, expected_message):
    report = verify_with_trust_file(workspace, text)
    assert (report.status, report.verdicts) == (2, [])
    assert "trust.json: " in report.stderr and expected_message in report.stderr


@pytest.mark.parametrize(
    "key_entries, verdicts",
    [
        ([{"not_before": "2026-12-01T10:00:00.025+01:00", "not_after": "2026-12-01T09:00:00.15Z"}], "SS"),
        ([{"not_after": "2026-12-01T09:00:00.124999Z"}], "SU"),
        ([{"not_before": "2026-12-01T09:00:00.050001Z"}], "US"),
        ([{"not_after": "2020-01-01T00:00:00Z"}, {"not_before": "2026-01-01T00:00:00Z"}], "SS"),
        ([{}, {"revoked": True, "not_before": "2030-01-01T00:00:00Z"}, {}], "UU"),
    ],
)
def test_validity_period_and_revocation_determine_verdict(workspace, key_entries, verdicts):
    report = verify_with_trust_file(
        workspace, to_compact_json({"keys": [make_jwk(**key_entry) for key_entry in key_entries]})
    )
    assert "".join(verdict[0] for verdict in report.verdicts) == verdicts
    assert [finding["code"] for finding in report["findings"]] == ["KEY_UNTRUSTED"] * ("U" in verdicts)


def test_revocation_applies_across_trust_files(workspace):
    revoked = workspace.write_file("revoked.json", to_compact_json(make_jwk(revoked=True)))
    assert workspace.verify_bytes(make_closed_log(1), "--trust", revoked).verdicts == ["UNTRUSTED"]


def test_trust_file_in_input_directory_is_ignored(workspace, isolated_home):
    workspace.write_file("log.jsonl", make_closed_log(1))
    untrusted_run = run_process(VERIFY, ".", cwd=workspace.directory)
    assert untrusted_run.returncode == 1

    # The command that the report suggests must work.
    advice = next(line for line in untrusted_run.stdout.decode().splitlines() if "echo" in line)
    run_process("sh", "-c", advice, cwd=workspace.directory)
    assert run_process(VERIFY, "--trust", "trusted-keys.txt", ".", cwd=workspace.directory).returncode == 0

    workspace.write_file(isolated_home / ".config/ardyn/trust.json", to_compact_json(make_jwk()))
    assert run_process(VERIFY, ".", cwd=workspace.directory).returncode == 0
    other = workspace.write_file("other.txt", get_public_key_hex(OTHER_KEY))
    assert run_process(VERIFY, "--trust", other, ".", cwd=workspace.directory).returncode == 1
