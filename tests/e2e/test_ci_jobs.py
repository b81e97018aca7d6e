"""Runs the commands of the jobs in docs/ci.md, as each service's runner would."""

import sys

import pytest

from support import FIXTURES
from support.ci_jobs import JOBS, create_runner
from support.evidence import make_request


@pytest.fixture
def runner(tmp_path):
    call = make_request(1, "read_note", {"note_id": "n-1"})
    agent_command = f"""echo '{call}' | env -i HOME="$HOME" PATH="$PATH" "$@" """
    return create_runner(tmp_path, agent_command, f"exec {sys.executable} {FIXTURES}/servers/notes_server.py")


@pytest.mark.parametrize("service", JOBS)
def test_ci_job_passes_and_labels_log(runner, tmp_path, service):
    commands, report = JOBS[service]
    assert [runner(command).returncode for command in commands] == [0, 0]
    (log,) = tmp_path.glob("receipts/*.jsonl")
    assert '"labels":{"commit":"0a1b2c"}' in log.read_text()
    assert (tmp_path / report).stat().st_size > 0


@pytest.mark.parametrize("service", JOBS)
def test_ci_job_fails_without_signing_key(runner, service):
    assert all(runner(command, ARDYN_SIGNING_KEY="").returncode != 0 for command in JOBS[service][0])


@pytest.mark.parametrize("service", JOBS)
def test_ci_job_fails_on_log_of_another_commit(runner, service):
    record_command, check_command = JOBS[service][0]
    assert runner(record_command).returncode == 0
    assert runner(check_command, GITHUB_SHA="3d4e5f", CI_COMMIT_SHA="3d4e5f").returncode == 1
