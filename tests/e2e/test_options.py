"""The option syntax that formats/os/options.c gives to every command."""

import json

import pytest

from support import AUDIT, CAPTURE, VERIFY, run_process


@pytest.mark.parametrize(
    ("program", "arguments", "expected_error"),
    [
        (VERIFY, "--he x", "unknown option --he"),
        (VERIFY, "x --jobs", "--jobs requires a value"),
        (VERIFY, "--job=0 x", '--jobs: "0"'),
        (AUDIT, "bundle x", "bundle requires --output"),
        (AUDIT, "bundle -o a.zip --out b.zip x", "--output is specified more than once"),
        (CAPTURE, "serve --config a --config b", "--config is specified more than once"),
        (CAPTURE, "serve --timeout 0", "above 0"),
        (CAPTURE, "keygen extra", "unexpected argument 'extra'"),
        (CAPTURE, "proxy --key a --key-env B -- true", "not both"),
        (CAPTURE, "proxy --max-sessions 2 -- true", "need --listen"),
        (CAPTURE, "user disable", "user disable takes one NAME"),
        (CAPTURE, "user list extra", "user list takes no argument"),
        (CAPTURE, "token --days 1 list", "token list takes no --days"),
    ],
)
def test_usage_error_exits_with_code_2(program, arguments, expected_error, tmp_path):
    process = run_process(program, *arguments.split(), cwd=tmp_path)
    assert process.returncode == 2 and expected_error in process.stderr.decode()
    assert not process.stdout


@pytest.mark.parametrize("arguments", ["token SECRET", "token list SECRET", "token revoke a SECRET", "--token=SECRET"])
def test_usage_error_omits_possible_credential(arguments):
    process = run_process(CAPTURE, *arguments.split())
    assert process.returncode == 2 and b"--help" in process.stderr and b"SECRET" not in process.stderr


def test_abbreviated_option_precedes_subcommand_and_last_value_wins(tmp_path):
    process = run_process(CAPTURE, "user", "--st", "first", "--js", "list", "--state=last", cwd=tmp_path)
    assert json.loads(process.stdout) == []
    assert (tmp_path / "last").is_dir() and not (tmp_path / "first").exists()


def test_double_dash_ends_options(tmp_path):
    process = run_process(VERIFY, "--format", "json", "--", "--help", cwd=tmp_path)
    assert process.returncode == 2 and "--help" in json.dumps(json.loads(process.stdout)["errors"])


def test_proxy_passes_options_after_command_to_server(tmp_path):
    process = run_process(CAPTURE, "proxy", "sh", "-c", 'echo "$0" > argument', "--help", cwd=tmp_path, input=b"")
    assert process.returncode == 0 and (tmp_path / "argument").read_text() == "--help\n"
