"""Every command, in every format, on invalid or unreadable evidence."""

import json
import re

import pytest

from support import AUDIT, run_process
from support.audit_cli import COMMANDS, get_receipt_id, run_audit, run_audit_csv
from support.evidence import make_closed_log


def test_command_table_covers_every_command():
    command_help = run_process(AUDIT, "--help").stdout.decode().split("Commands:\n")[1].split("\n\n")[0]
    assert set(re.findall(r"^  (\w+)", command_help, re.M)) == {*COMMANDS, "trust"}


@pytest.mark.parametrize("corruption", ["garbage", "only garbage", "absent", "only absent"])
@pytest.mark.parametrize(
    "command, output_format",
    [(name, output_format) for name, (_, formats) in COMMANDS.items() for output_format in formats],
)
def test_command_reports_invalid_evidence(workspace, command, output_format, corruption):
    log = make_closed_log(3)
    workspace.write_file("policy.json", json.dumps({"limits": [{"max_calls": 9}]}))
    paths = (
        [workspace.write_file("log.jsonl", bytes(log) + (b"garbage\n" if corruption == "garbage" else b""))]
        if "only" not in corruption
        else []
    )
    paths += {"garbage": [], "only garbage": [workspace.write_file("bad.jsonl", b"garbage\n")]}.get(
        corruption, ["absent.jsonl"]
    )
    status = workspace.verify(*paths).status
    assert status in (1, 2)
    arguments = [
        get_receipt_id(log.entries[1]) if argument == "ID" else argument for argument in COMMANDS[command][0]
    ] + paths
    result = run_audit(
        workspace, command, *(["--format", output_format] if output_format else []), *arguments, status=status
    )
    assert not list(workspace.directory.glob("ardyn-unfinished-*")) and not (workspace.directory / "out").exists()
    if output_format == "json":
        assert json.loads(result.out)["exit"] == status
    if command != "check" and output_format in ("text", "jsonl", "csv") and result.out:
        assert re.search("THE EVIDENCE FAILS|NOT CHECKED|INVALID", result.out)
    if output_format == "csv" and result.out:
        assert all(any(row.values()) for row in run_audit_csv(workspace, command, *arguments, status=status))
