"""Kills `checkpoint` and fails its writes, with the real witness and the real verifier."""

import random
import resource
import subprocess
import time

import pytest

from support import SANITIZED
from support.faults import iterate_fault_environments
from support.ledger import LOG_SIGNER
from support.witness import Witness, make_policy

KILL_COUNT = 30 if SANITIZED else 200


@pytest.fixture
def witness(writer, tmp_path):
    log_line = f"log {LOG_SIGNER.verifier_key}\n"
    with Witness(tmp_path / "witness").run(log_line) as running_witness:
        writer.policy.write_text(make_policy(log_line, [running_witness]))
        yield running_witness


def extend_log(writer, log):
    log.add_successful_call()
    with writer.get_log_path(log).open("ab") as log_file:
        log_file.write(b"".join(bytes(log).splitlines(keepends=True)[-2:]))


def read_whole_lines(writer):
    content = writer.ledger.read_bytes()
    return content[: content.rfind(b"\n") + 1]


def assert_ledger_is_valid(writer):
    """Entries may still await their checkpoint, but nothing else may be wrong."""
    report = writer.verify_store("--allow", "unwitnessed")
    assert (report.status, report.findings - {"LOG_NOT_CLOSED", "NOT_WITNESSED"}) == (0, set())


def assert_recovers(writer):
    assert writer.run_checkpoint() == ""
    report = writer.verify_store()
    assert (report.status, report.findings) == (0, {"LOG_NOT_CLOSED"})
    assert len(set(writer.read_lines("head "))) == len(writer.read_lines("head "))


def test_sigkill_never_leaves_a_ledger_that_fails(writer, witness):
    generator, logs = random.Random(15), [writer.create_log() for _ in range(10)]
    writer.run_checkpoint()
    kill_count = unsigned_count = 0
    while kill_count < KILL_COUNT:
        extend_log(writer, generator.choice(logs))
        previous_content = read_whole_lines(writer)
        process = subprocess.Popen(writer.get_command(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        # Most of a run is spent loading libraries, so time most kills from the first write.
        if generator.random() < 0.8:
            while writer.ledger.stat().st_size == len(previous_content) and process.poll() is None:
                time.sleep(0.0002)
            time.sleep(generator.choice([0, generator.uniform(0, 0.004)]))
        else:
            time.sleep(generator.uniform(0, 0.015))
        process.kill()
        assert process.communicate()[1] == b""
        assert process.returncode in (0, -9)
        kill_count += process.returncode == -9
        content = read_whole_lines(writer)
        assert content.startswith(previous_content)
        unsigned_count += content.splitlines()[-1].startswith(b"head ")
        if generator.random() < 0.05:
            assert_ledger_is_valid(writer)
    assert unsigned_count > 0
    assert_recovers(writer)


@pytest.mark.parametrize("call_type", ["write", "sync"])
def test_failed_write_or_sync_never_leaves_a_ledger_that_fails(writer, witness, tmp_path, call_type):
    log = writer.create_log()
    writer.run_checkpoint()
    extend_log(writer, log)
    failure_count = 0
    for environment in iterate_fault_environments(call_type, tmp_path, is_persistent=True):
        result = subprocess.run(writer.get_command(), env=environment, capture_output=True)
        assert result.returncode == 0 or b"cannot" in result.stderr
        failure_count += result.returncode != 0
        assert_ledger_is_valid(writer)
        assert_recovers(writer)
        extend_log(writer, log)
    assert failure_count == {"write": 2, "sync": 5}[call_type]


def test_unsynced_head_is_never_sent_to_a_witness(witnessed, tmp_path):
    witnessed.run_checkpoint()
    expected_messages = "jsonl: cannot sync", "cannot sync the directory", "ledger: cannot write"
    environments = iterate_fault_environments("sync", tmp_path)
    for expected_message, environment in zip(expected_messages, environments, strict=False):
        log = witnessed.create_log()
        stderr = subprocess.run(witnessed.get_command(), env=environment, capture_output=True, text=True).stderr
        assert expected_message in stderr
        assert witnessed.witnesses[0].leaves == []
        witnessed.get_log_path(log).unlink()


def test_full_disk_at_any_offset_never_leaves_a_ledger_that_fails(writer, witness):
    log = writer.create_log()

    def run_with_free_bytes(free_bytes):
        limit = (len(read_whole_lines(writer)) if writer.ledger.exists() else 0) + free_bytes
        stderr = writer.run_checkpoint(
            status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        )
        assert "checkpoints.ledger: cannot write" in stderr

    for free_bytes in (0, 10, 40):
        run_with_free_bytes(free_bytes)
    assert_recovers(writer)
    for free_bytes in range(0, 400, 23):
        extend_log(writer, log)
        run_with_free_bytes(free_bytes)
        assert_ledger_is_valid(writer)
    assert_recovers(writer)
