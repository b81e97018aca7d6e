"""The commands in the documentation run, and print the documented output."""

import os
import re
import shlex
import shutil
import socket
import subprocess

import pytest

from support import AUDIT, BUILD, FIXTURES, ROOT, audit_fixture, run_process
from support.faults import make_fault_environment
from support.ledger import to_unix_time
from support.proxy import wait_until

GUIDE = (ROOT / "docs" / "audit-guide.md").read_text()
GUIDE_SECTIONS = {part.split("\n")[0]: part for part in GUIDE.split("\n## ")[1:]}
SETUP_SECTION, QUARTER_SECTION = list(GUIDE_SECTIONS)[:2]


class GuideShell:
    """Runs shell commands in a copy of fixtures/audit. The witness gets a free port instead of its default."""

    def __init__(self, directory):
        self.directory = shutil.copytree(FIXTURES / "audit", directory)
        self.environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
        self.capture_prefix, self.background_processes = "", []
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.witness_address = f"127.0.0.1:{listener.getsockname()[1]}"

    def __call__(self, command):
        command = command.replace("127.0.0.1:8760", self.witness_address)
        command = command.replace("ardyn-capture ", f"{self.capture_prefix}ardyn-capture ")
        if command.endswith("&"):
            return self.start_server(command.removeprefix("set +e; ").removesuffix("&"))
        result = run_process("bash", "-eo", "pipefail", "-c", command, cwd=self.directory, env=self.environment)
        assert result.returncode == 0, f"{command}\n{result.stderr.decode()}"
        return result.stdout.decode()

    def start_server(self, command):
        stderr_path = self.directory / "server-stderr.txt"
        with stderr_path.open("w") as stderr:
            process = subprocess.Popen(shlex.split(command), cwd=self.directory, env=self.environment, stderr=stderr)
        self.background_processes.append(process)
        wait_until(lambda: "listening" in stderr_path.read_text() or process.poll() is not None)
        assert process.poll() is None, stderr_path.read_text()
        return ""


@pytest.fixture
def run_shell(tmp_path):
    shell = GuideShell(tmp_path / "try")
    yield shell
    for process in shell.background_processes:
        process.terminate()
        process.wait()


def get_guide_steps(section):
    """Returns a list of lines for each command of `section`: the command, then its documented output."""
    blocks = "".join(re.findall(r"```console\n(.*?)```", GUIDE_SECTIONS[section], re.S))
    return [step.splitlines() for step in re.split(r"^\$ ", blocks, flags=re.M)[1:]]


def run_guide_steps(run_shell, steps):
    assert len(steps) >= 3
    for command, *expected_lines in steps:
        pattern = "".join("(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in expected_lines)
        output = run_shell(f"set +e; {command}")
        assert re.fullmatch(pattern, output), f"$ {command}\n{output}"


@pytest.mark.parametrize("section", GUIDE_SECTIONS)
def test_guide_commands_print_documented_output(run_shell, section):
    run_guide_steps(run_shell, get_guide_steps(section))
    assert (run_shell.directory / "tools.lock.json").read_bytes() == (
        FIXTURES / "audit" / "tools.lock.json"
    ).read_bytes()


def test_guide_quarter_passes_with_ledger_of_real_witness(run_shell, tmp_path):
    """Replays the quarter on a simulated clock, instead of copying the ledger from the fixtures."""
    clock_path, store = tmp_path / "clock", run_shell.directory / "store"
    environment = make_fault_environment("date:0", clock_path)
    variables = [f"{name}={environment[name]}" for name in ("LD_PRELOAD", "FAULT", "FAULT_MARK")]
    run_shell.capture_prefix = shlex.join(["env", *variables]) + " "
    future_logs = store.rename(tmp_path / "future")
    store.mkdir()
    clock_path.touch()
    setup_steps = get_guide_steps(SETUP_SECTION)
    checkpoint_command = next(step[0] for step in setup_steps if " checkpoint " in step[0])
    for index, (time, logs) in enumerate(audit_fixture.make_checkpoint_schedule()):
        os.utime(clock_path, (to_unix_time(time), to_unix_time(time)))
        for log in logs:
            shutil.move(next(future_logs.glob(f"*{log.id}.jsonl")), store)
        if index == 0:
            run_guide_steps(run_shell, setup_steps)
        elif logs or time.day <= 3:
            run_shell(checkpoint_command)
    copy_step, *steps = get_guide_steps(QUARTER_SECTION)
    assert copy_step[0].startswith("cp witnessed/") and "--allow excerpt" not in str(steps)
    run_guide_steps(run_shell, steps)


def test_policy_page_example_passes_and_lists_all_rules(run_shell):
    page = (ROOT / "docs" / "policy.md").read_text()
    (run_shell.directory / "shown.json").write_text(re.search(r"```json\n(.*?)```", page, re.S)[1])
    run_shell("ardyn-audit check --trust ci.jwk --policy shown.json --now '2026-12-18 15:00' ci-run")
    names = re.findall(r"^ +RULE\((\w+),", (ROOT / "audit/policy/violations.c").read_text(), re.M)
    assert {f"POLICY_{name}" for name in names} == set(re.findall(r"POLICY_\w+", page))


def test_man_page_examples_run_and_options_are_documented(run_shell):
    page = (ROOT / "docs" / "man" / "ardyn-audit.1").read_text()
    run_shell("ardyn-audit trust add recorder.jwk")
    for example in re.findall(r"\.Bd -literal.*?\n(.*?)\.Ed", page, re.S):
        assert "SUPPORTED" in run_shell(example.replace("\\e", "\\"))
    commands = re.findall(r"^  (\w+)  ", run_process(AUDIT, "--help").stdout.decode(), re.M)
    assert len(commands) == 13
    for command in commands:
        for option in re.findall(
            r"^  (?:-\w, |    )--([\w-]+)", run_process(AUDIT, command, "--help").stdout.decode(), re.M
        ):
            assert f"Fl -{option}" in page


def test_fixtures_match_generator_output():
    for name, data in audit_fixture.generate_files():
        assert (FIXTURES / "audit" / name).read_bytes() == data


def test_heads_help_examples_pass(run_shell):
    examples = run_process(AUDIT, "heads", "--help").stdout.decode().split("Examples:\n")[1]
    run_shell("ardyn-audit trust add recorder.jwk")
    assert "PASSED" in run_shell(examples)
