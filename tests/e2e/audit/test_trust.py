"""The trust command."""

import json

from support import AUDIT, VERIFY, run_process
from support.evidence import OTHER_KEY, get_public_key_hex, make_closed_log, make_jwk, to_compact_json


def run_trust(*arguments, status=0, **options):
    result = run_process(AUDIT, "trust", *arguments, **options)
    assert result.returncode == status, result.stderr
    return (result.stdout + result.stderr).decode()


def list_keys(*arguments):
    return [
        (key["key"], key["name"], key["status"])
        for key in json.loads(run_trust("list", "--format", "json", *arguments))["keys"]
    ]


def get_verify_status():
    return run_process(VERIFY, "-", input=bytes(make_closed_log())).returncode


def test_key_add_retire_and_revoke_change_verification():
    assert (list_keys(), get_verify_status()) == ([], 1)
    run_trust("add", "--name", "ci", "-", input=to_compact_json(make_jwk()).encode())
    assert (list_keys(), get_verify_status()) == ([(get_public_key_hex(), "ci", "trusted")], 0)
    run_trust("retire", "ci", "--not-after", "2026-12-02")
    assert get_verify_status() == 0
    run_trust("retire", get_public_key_hex()[:8].upper(), "--not-after", "2020-11-30")
    assert (list_keys()[0][2], get_verify_status()) == ("retired", 1)
    run_trust("retire", "ci")
    run_trust("add", get_public_key_hex())
    assert get_verify_status() == 1, "retire and add must not widen the validity period"
    run_trust("add", get_public_key_hex(), "--not-before", "2026-12-01")
    assert get_verify_status() == 0
    run_trust("revoke", "ci")
    assert ({status for *_, status in list_keys()}, get_verify_status()) == ({"revoked"}, 1)
    assert "revoked" in run_trust("add", get_public_key_hex(), status=2)


def test_key_name_can_equal_directory_name(workspace):
    workspace.write_file("ci/run", "")
    run_trust("add", "--name", "ci", get_public_key_hex())
    assert get_public_key_hex() in run_trust("revoke", "ci", cwd=workspace.directory)


def test_key_can_be_revoked_before_it_is_added(workspace):
    path = workspace.directory / "own.json"
    run_trust("revoke", "--trust", path, get_public_key_hex(OTHER_KEY))
    assert list_keys("--trust", path) == [(get_public_key_hex(OTHER_KEY), None, "revoked")]


def test_rejected_edit_leaves_trust_file_unchanged(workspace):
    path = workspace.directory / workspace.write_file(
        "own.json", to_compact_json({"keys": [make_jwk(name="a"), make_jwk(OTHER_KEY, name="a")]})
    )
    before = path.read_bytes()
    secret = to_compact_json(make_jwk(d="c2VjcmV0"))
    for arguments, cause in (
        (["revoke", "a"], "several"),
        (["retire", "nobody"], "no key"),
        (["add", secret], "private"),
        (["revoke", get_public_key_hex(), "--not-after", "2027-01-01"], "all times"),
        (["add", get_public_key_hex(), "--not-after", "2027-01-01"], "cannot narrow"),
        (
            [
                "add",
                workspace.directory / workspace.write_file("many.txt", "".join(f"{n:064x}\n" for n in range(90_000))),
            ],
            "8 MiB",
        ),
        (["remove", "a"], "trust: expected"),
        ([secret], "trust: expected"),
    ):
        output = run_trust(*arguments, "--trust", path, status=2)
        assert cause in output and "c2VjcmV0" not in output
    assert path.read_bytes() == before
