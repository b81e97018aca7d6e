"""Behaviour that all ardyn-capture commands share."""

import base64
import os
import re
import subprocess

import pytest

from support import CAPTURE, run_process

COMMANDS = "keygen proxy wrap login logout catalogue serve user token".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_empty_option_value_is_rejected_with_option_name(command, isolated_home):
    options = set(
        re.findall(r"^ {6}(--[\w-]+) [A-Za-z]", run_process(CAPTURE, command, "--help").stdout.decode(), re.M)
    )
    assert options
    for option in options - {"--title", "--description"}:
        process = run_process(CAPTURE, command, option, "", "--help")
        assert process.returncode == 2 and f"{option}: the value is empty" in process.stderr.decode()
    assert list(isolated_home.iterdir()) == []


@pytest.mark.parametrize(
    "command_line",
    ["--help", "serve --help", "keygen", "wrap --dry-run client.json", "user list", "catalogue list --format=json"],
)
def test_stdout_write_error_fails_command(command_line, tmp_path):
    (tmp_path / "client.json").write_text('{"mcpServers": {"notes": {"command": "true"}}}')
    with open("/dev/full", "w") as full_device:
        process = subprocess.run(
            [CAPTURE, *command_line.split()], stdout=full_device, stderr=subprocess.PIPE, cwd=tmp_path
        )
    assert process.returncode == 2 and b"standard output" in process.stderr


@pytest.mark.parametrize(
    "command_line", ["keygen", "keygen --public", "wrap client.json", "proxy -- true", "serve --listen 127.0.0.1:0"]
)
def test_key_passed_as_path_is_not_printed_or_used_as_file_name(command_line, tmp_path):
    assert run_process(CAPTURE, "keygen", "--key", tmp_path / "key.pem").returncode == 0
    key = base64.b64encode((tmp_path / "key.pem").read_bytes()).decode()
    process = run_process(CAPTURE, *command_line.split(), env={**os.environ, "ARDYN_KEY": key}, cwd=tmp_path)
    assert process.returncode == 2 and b"take a path" in process.stderr and key[40:80].encode() not in process.stderr
    assert os.listdir(tmp_path) == ["key.pem"]


@pytest.mark.parametrize("command_line", ["keygen", "wrap client.json"])
def test_empty_key_variable_does_not_select_default_key(command_line, tmp_path, isolated_home):
    (tmp_path / "client.json").write_text('{"mcpServers": {"notes": {"command": "true"}}}')
    process = run_process(CAPTURE, *command_line.split(), env={**os.environ, "ARDYN_KEY": ""}, cwd=tmp_path)
    assert process.returncode == 2 and b"ARDYN_KEY is empty" in process.stderr and list(isolated_home.iterdir()) == []


@pytest.mark.parametrize("command_line", ["login --client-secret-env", "proxy --token-env"])
def test_whitespace_only_secret_is_rejected(command_line):
    process = run_process(CAPTURE, *command_line.split(), "SECRET", env={**os.environ, "SECRET": " \r\n"})
    assert process.returncode == 2 and b"the variable is empty" in process.stderr
