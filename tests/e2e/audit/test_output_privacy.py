"""Content stays out of job logs, and files that contain it are readable only by their owner."""

import json
import stat
import subprocess

import pytest

from support import AUDIT
from support.audit_cli import get_receipt_id, run_audit
from support.evidence import Log, make_closed_log, make_reply


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("output_format", ["text", "json", "jsonl", "junit", "sarif", "markdown", "github"])
@pytest.mark.parametrize("has_failed", [False, True])
@pytest.mark.parametrize("pattern, status", [("private", 1), ("other", 0)])
def test_check_prints_no_content_of_a_single_receipt(workspace, output_format, has_failed, pattern, status):
    log = Log()
    call = log.add_call(arguments={"sql": "private-argument"})
    outcome = ("failed", "tool_error") if has_failed else ()
    log.add_outcome(call, make_reply(1, "private-reply", isError=has_failed), *outcome)
    workspace.write_file("policy.json", json.dumps({"arguments": [{"must_not_match": pattern}]}))
    options = ["--policy", "policy.json", "--format", output_format, "--allow", "partial"]
    result = run_audit(workspace, "check", *options, workspace.write_file("log.jsonl", log.close()), status=status)
    assert "private-" not in result.out + result.err
    assert output_format != "text" or ("withheld" not in result.out and "on a terminal" not in result.out)


@pytest.mark.parametrize(
    "command, output_name, replaces_output",
    [
        *((["export", "ID"], "receipt.json", replaces) for replaces in (False, True)),
        *((["report", "--content"], "report.html", replaces) for replaces in (False, True)),
        *((["bundle", "--force"], "bundle.zip", replaces) for replaces in (False, True)),
        *((["redact", "--tool", "other"], "redacted", replaces) for replaces in (False, True)),
    ],
)
def test_output_files_have_mode_0600_and_directories_0700(workspace, command, output_name, replaces_output):
    log = Log()
    call, _ = log.add_successful_call()
    log.add_successful_call(tool="other")
    output_path = workspace.directory / output_name
    if replaces_output:
        output_path.mkdir() if command[0] == "redact" else output_path.touch()
        output_path.chmod(0o755)
    command_arguments = [get_receipt_id(call) if argument == "ID" else argument for argument in command]
    run_audit(workspace, *command_arguments, "-o", output_name, workspace.write_file("log.jsonl", log.close()), umask=0)
    for path in (output_path, *output_path.rglob("*")):
        assert get_mode(path) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize(
    "command, expected_mode",
    [
        (["export", "ID"], 0o600),
        (["show", "ID"], 0o600),
        (["list", "--content"], 0o600),
        (["timeline"], 0o600),
        (["contracts"], 0o600),
        (["report", "-o", "-"], 0o600),
        (["list"], 0o644),
        (["heads"], 0o644),
    ],
)
def test_redirected_content_has_mode_0600(workspace, command, expected_mode):
    log = make_closed_log(1)
    command_arguments = [get_receipt_id(log.entries[1]) if argument == "ID" else argument for argument in command]
    output_path = workspace.directory / "output"
    with output_path.open("wb") as output:
        output_path.chmod(0o644)
        arguments = [AUDIT, *command_arguments, "--trust", workspace.trust, workspace.write_file("log.jsonl", log)]
        subprocess.run(arguments, cwd=workspace.directory, stdout=output, check=True)
    assert get_mode(output_path) == expected_mode


@pytest.mark.parametrize("option, name", [("--server", "notes"), ("--tool", "read_note"), ("--actor", "ann")])
def test_redact_rejects_unmatched_glob(workspace, option, name):
    log = Log()
    log.add_successful_call(actor="user:ann")
    log.add_successful_call("private-reply", server="payroll", tool="payroll", actor="user:payroll")
    arguments = [option, name, "-o", "redacted", workspace.write_file("log.jsonl", log.close())]
    assert (
        f'{option} "payrol" matches nothing'
        in run_audit(workspace, "redact", option, "payrol", *arguments, status=2).err
    )
    assert not (workspace.directory / "redacted").exists()
    run_audit(workspace, "redact", option, "payroll", *arguments)
    assert all("private-reply" not in path.read_text() for path in (workspace.directory / "redacted").iterdir())
