"""The WebAssembly programs with Windows paths, on the file system of simulated_windows.mjs."""

import json
import shutil

import pytest

from support import FIXTURES, ROOT, run_process
from support.webassembly import WEB

TRUST = r"--trust=..\keys\recorder.jwk"
ALLOW = "--allow=partial,unknown"


@pytest.fixture
def run_on_windows(tmp_path):
    shutil.copytree(FIXTURES / "audit/store", tmp_path / "work/q4/store")
    shutil.copytree(FIXTURES / "audit", tmp_path / "keys")

    def run_program(name, *arguments, **options):
        script = ROOT / "tests/web/simulated_windows.mjs"
        return run_process("node", script, WEB, tmp_path.resolve(), f"ardyn-{name}", *arguments, **options)

    return run_program


@pytest.mark.parametrize(
    "path", [r"q4\store", "q4/store", ".\\q4\\store\\", r"C:\work\q4/store", r"\\server\share\work\q4\store"]
)
def test_input_path_is_reported_with_slashes(run_on_windows, path):
    result = run_on_windows("verify", TRUST, ALLOW, "--format=json", path)
    assert result.returncode == 0, result.stderr
    directories = {receipt["source"].rpartition("/")[0] for receipt in json.loads(result.stdout)["receipts"]}
    assert directories == {path.replace("\\", "/").rstrip("/")}


def test_sarif_location_is_relative_to_working_directory(run_on_windows, tmp_path):
    assert run_on_windows("verify", TRUST, r"--output=sarif=C:\a.sarif", r"C:\work\q4\store").returncode == 3
    results = json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["results"]
    uris = [result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results]
    assert {uri.rpartition("/")[0] for uri in uris} == {"q4/store"}


def test_backslash_in_other_option_is_unchanged(run_on_windows):
    result = run_on_windows("audit", "list", TRUST, r"--tz=q4\store", "q4")
    assert rb'"q4\store" is not a time zone' in result.stderr.replace(b"\\\\", b"\\")


@pytest.mark.parametrize(
    "command, output",
    [("bundle", r"C:\q4.zip"), ("bundle", r"..\keys\q4.tar.gz"), ("redact --tool=read_file", r"..\empty")],
)
def test_copy_is_written_and_verifies(run_on_windows, tmp_path, command, output):
    (tmp_path / "empty").mkdir()
    result = run_on_windows("audit", *command.split(), TRUST, "-o", output, r"q4\store")
    assert result.returncode == 0, result.stderr
    assert run_on_windows("verify", TRUST, ALLOW, "--allow=withheld", output).returncode == 0
    assert not list(tmp_path.rglob("ardyn-unfinished-*"))


def test_working_directory_as_input_rejects_only_outputs_inside_it(run_on_windows):
    assert b"is inside the input" in run_on_windows("audit", "bundle", TRUST, "-o", r"q4\a.zip", ".").stderr
    assert run_on_windows("audit", "bundle", TRUST, "-o", r"C:\keys\a.zip", ".").returncode == 0


def test_link_to_drive_root_is_not_followed(run_on_windows, tmp_path):
    (tmp_path / "work/q4/root").symlink_to(tmp_path)
    assert b"which is a parent of the input" in run_on_windows("verify", TRUST, "q4").stderr


def test_lock_file_is_found_beside_policy(run_on_windows):
    options = [r"--policy=C:\keys\policy.json", r"--trust=C:\keys\ci.jwk", "--now=2026-12-18T15:00Z", ALLOW]
    result = run_on_windows("audit", "check", *options, r"C:\keys\ci-run")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("config_home, directory", [("", "Users/auditor/.config"), (r"C:\config", "config")])
def test_default_trust_file_is_created_and_used(run_on_windows, tmp_path, monkeypatch, config_home, directory):
    monkeypatch.setenv("XDG_CONFIG_HOME", config_home)
    result = run_on_windows("audit", "trust", "add", "-", input=(FIXTURES / "audit/recorder.jwk").read_bytes())
    assert result.returncode == 0, result.stderr
    assert [path.name for path in (tmp_path / directory / "ardyn").iterdir()] == ["trust.json"]
    assert run_on_windows("verify", ALLOW, "q4").returncode == 0
