"""Injected allocation and read failures never cause a false pass."""

import signal
import subprocess

import pytest

from support.evidence import make_closed_log, make_jwk, to_compact_json
from support.faults import iterate_fault_environments


@pytest.mark.parametrize("call_type", ["alloc", "read"])
@pytest.mark.parametrize("archive_command", ["", "tar -czf", "tar --zstd -cf", "zip -qr"])
def test_tampered_evidence_fails_under_injected_faults(workspace, call_type, archive_command):
    workspace.write_file("in/a.jsonl", make_closed_log())
    workspace.write_file("in/b.jsonl", bytes(make_closed_log(seed=1)).replace(b"done", b"gone", 1))
    subprocess.run(
        f"{archive_command or 'cp -r in out #'} out.x in && mv out.x out",
        shell=True,
        cwd=workspace.directory,
        check=True,
    )
    # libarchive 3.6 leaves a few of its own allocations unchecked.
    expected_statuses = (1, 2, -signal.SIGSEGV) if archive_command and call_type == "alloc" else (1, 2)
    for environment in iterate_fault_environments(call_type, workspace.directory):
        process = workspace.run_verifier("out", env=environment)
        assert process.returncode in expected_statuses, (environment["FAULT"], process.stderr)
    assert process.returncode == 1


def test_revoked_key_fails_under_allocation_faults(workspace):
    workspace.write_file("trust.json", to_compact_json({"keys": [make_jwk(), make_jwk(revoked=True)]}))
    workspace.write_file("log.jsonl", make_closed_log())
    for environment in iterate_fault_environments("alloc", workspace.directory):
        assert workspace.run_verifier("--output=sarif=out", "log.jsonl", env=environment).returncode in (1, 2)
