"""Access to the requests and replies that a report quotes."""

import os
import pty
import subprocess

import pytest

from support import VERIFY
from support.evidence import Log, make_closed_log


@pytest.mark.parametrize("existing_mode", [None, 0o644, 0o666, 0o600])
@pytest.mark.parametrize("report_format", ["text", "junit"])
def test_report_file_has_mode_0600(workspace, existing_mode, report_format):
    path = workspace.directory / "report"
    if existing_mode:
        path.write_text("an earlier report")
        path.chmod(existing_mode)
    result = workspace.run_verifier(
        "--output", f"{report_format}=report", workspace.write_file("log.jsonl", make_closed_log(1)), umask=0
    )
    assert (result.returncode, path.stat().st_mode & 0o777) == (0, 0o600)
    assert "SUPPORTED" in path.read_text()


def test_rejected_output_file_mode_is_unchanged(workspace):
    path = workspace.directory / workspace.write_file("log.jsonl", make_closed_log(1))
    path.chmod(0o644)
    assert workspace.run_verifier("--output", "text=log.jsonl", "log.jsonl").returncode == 2
    assert path.stat().st_mode & 0o777 == 0o644


def test_log_content_is_shown_only_on_terminal_or_in_private_file(workspace):
    log = Log()
    log.add_successful_call("private reply", arguments={"query": "private request"})
    path = workspace.write_file("log.jsonl", log.close())
    piped_output = workspace.run_verifier("--output", "text=report", path).stdout
    assert b"read_note" in piped_output and b"private" not in piped_output
    controller_fd, terminal_fd = pty.openpty()
    subprocess.run([VERIFY, "--trust", workspace.trust, path], stdout=terminal_fd, cwd=workspace.directory, check=True)
    terminal_output = b""
    while b"(exit 0)" not in terminal_output:
        terminal_output += os.read(controller_fd, 65536)
    os.close(terminal_fd)
    os.close(controller_fd)
    for output in (terminal_output, (workspace.directory / "report").read_bytes()):
        assert b"private request" in output and b"private reply" in output
