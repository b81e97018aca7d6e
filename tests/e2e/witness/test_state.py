"""A witness never cosigns a fork or a past time after a crash, a full disk, a restore or a clock change."""

import copy
import http.client
import json
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import CAPTURE, FIXTURES, run_process
from support.faults import iterate_fault_environments, make_fault_environment
from support.ledger import ORIGIN, make_checkpoint_text
from support.witness import Witness
from support.witness_client import (
    LOG_LINE,
    add_checkpoint,
    connect_to,
    get_checkpoint,
    get_cosigned_size,
    make_body,
    make_leaves,
    make_note,
    verify_cosignature,
)


def assert_accepts_only_honest_tree(witness, acknowledged_size, submitted_size):
    """Submits forks of the cosigned tree, then its honest extension. Returns the new cosigned size."""
    size = get_cosigned_size(witness)
    assert size in (acknowledged_size, submitted_size)
    forked_leaves = make_leaves(size + 1, forked_index=size - 1)
    assert add_checkpoint(witness, size, forked_leaves).status == 422
    assert add_checkpoint(witness, size - 1, forked_leaves).status == 409
    assert add_checkpoint(witness, size, make_leaves(size + 1)).status == 200
    return size + 1


def assert_does_not_start(witness, message):
    result = run_process(*witness.get_command(), timeout=30)
    assert result.returncode == 2 and message in result.stderr, result.stderr


def cosign_size(witness, old_size, size):
    with witness.run(LOG_LINE):
        assert add_checkpoint(witness, old_size, make_leaves(size)).status == 200


def submit_and_kill(witness, body, delay):
    """Kills `witness` `delay` seconds after sending `body`. Returns whether it cosigned first."""
    with connect_to(witness) as connection:
        connection.request("POST", "/add-checkpoint", body)
        time.sleep(delay)
        witness.process.kill()
        witness.process.wait()
        try:
            status = connection.getresponse().status
        except (http.client.HTTPException, ConnectionError):
            return False
    assert status == 200
    return True


@pytest.mark.parametrize("seed", range(4))
def test_50_sigkills_lose_no_cosigned_checkpoint(stopped_witness, seed):
    witness, generator = stopped_witness, random.Random(seed)
    cosign_size(witness, 0, 1)
    acknowledged_size, submitted_size, delay, outcomes = 1, 1, 0.001, set()
    for _ in range(50):
        witness.port = 0
        with witness.run(LOG_LINE):
            size = assert_accepts_only_honest_tree(witness, acknowledged_size, submitted_size)
            submitted_size = size + 1
            body = make_body(size, make_leaves(submitted_size))
            is_cosigned = submit_and_kill(witness, body, generator.uniform(0, delay))
        acknowledged_size = submitted_size if is_cosigned else size
        outcomes.add(is_cosigned)
        # Converges on the duration of a request, so that the signal arrives during its commit.
        delay *= 0.6 if is_cosigned else 1.5
    assert True in outcomes
    with witness.run(LOG_LINE):
        assert_accepts_only_honest_tree(witness, acknowledged_size, submitted_size)


def test_sigkill_during_first_start_leaves_a_usable_state(stopped_witness):
    witness = stopped_witness
    witness.logs_path.write_text(LOG_LINE)
    for step in range(10):
        with subprocess.Popen(witness.get_command(), stderr=subprocess.DEVNULL) as process:
            while not witness.watermark_path.exists():
                assert process.poll() is None
                time.sleep(0.0002)
            time.sleep(step * 0.0005)
            process.kill()
        cosign_size(witness, 0, 1)
        witness.forget_state()
        witness.port = 0


# A commit appends at least two frames of 4,120 bytes to the write-ahead log.
@pytest.mark.parametrize("free_bytes, is_killed", [(0, False), (10, True), (4120, True), (8239, True), (8239, False)])
def test_full_disk_cosigns_nothing_and_recovers(witness, free_bytes, is_killed):
    assert add_checkpoint(witness, 0, make_leaves(3)).status == 200
    original_limits = resource.prlimit(witness.process.pid, resource.RLIMIT_FSIZE)
    size_limit = (witness.state_directory / "witness.db-wal").stat().st_size + free_bytes
    resource.prlimit(witness.process.pid, resource.RLIMIT_FSIZE, (size_limit, original_limits[1]))
    response = add_checkpoint(witness, 3, make_leaves(5))
    assert (response.status, response.text) == (500, "the witness cannot use its state\n")
    assert "witness.db" in witness.stderr_path.read_text()
    assert get_cosigned_size(witness) == 3
    resource.prlimit(witness.process.pid, resource.RLIMIT_FSIZE, original_limits)
    if is_killed:
        witness.process.kill()
        witness.process.wait()
        witness.start(LOG_LINE)
    assert_accepts_only_honest_tree(witness, 3, 3)


@pytest.mark.parametrize("call_type", ["sync", "write"])
def test_failed_system_call_withholds_the_cosignature(stopped_witness, tmp_path, call_type):
    witness, statuses = stopped_witness, set()
    for environment in iterate_fault_environments(call_type, tmp_path, is_persistent=True):
        witness.port = 0
        try:
            witness.start(LOG_LINE, env=environment)
        except AssertionError:
            assert witness.process.returncode == 2
            status = None
        else:
            status = add_checkpoint(witness, 0, make_leaves(3)).status
            witness.process.kill()
            witness.process.wait()
            assert status == (500 if (tmp_path / "fault-happened").exists() else 200)
        statuses.add(status)
        with witness.run(LOG_LINE):
            size = get_cosigned_size(witness)
            assert size == 3 or status != 200
            assert add_checkpoint(witness, size, make_leaves(4)).status == 200
        witness.forget_state()
    assert statuses == {None, 500, 200}


def test_two_processes_cosign_one_branch(witness):
    second = copy.copy(witness)
    second.port, second.stderr_path = 0, witness.directory / "second-stderr.txt"
    leaves = []
    with second.run(LOG_LINE), ThreadPoolExecutor(4) as pool:
        for size in range(25):
            branches = [[*leaves, leaf] for leaf in make_leaves(4)]
            statuses = [r.status for r in pool.map(add_checkpoint, [witness, second] * 2, [size] * 4, branches)]
            assert sorted(statuses) == [200, 409, 409, 409]
            leaves = branches[statuses.index(200)]
        assert get_checkpoint(second).text.startswith(make_note(leaves))


def test_lost_state_requires_a_new_key(stopped_witness):
    witness = stopped_witness
    cosign_size(witness, 0, 3)
    shutil.rmtree(witness.state_directory)
    assert_does_not_start(witness, b"witness.db does not exist")
    assert not witness.state_directory.exists()
    linked = copy.copy(witness)
    linked.key_path, linked.name = witness.directory / "link.pem", "other-name"
    linked.key_path.symlink_to(witness.key_path)
    assert_does_not_start(linked, b"witness.db does not exist")
    witness.state_directory.mkdir()
    (witness.state_directory / "witness.db").touch()
    assert_does_not_start(witness, b"not the state that")
    witness.key_path.unlink()
    cosign_size(Witness(witness.directory), 0, 1)


def test_restored_state_starts_only_if_no_tree_changed_since(stopped_witness, tmp_path):
    witness = stopped_witness

    def restore_backup():
        shutil.rmtree(witness.state_directory)
        shutil.copytree(tmp_path / "backup", witness.state_directory)

    cosign_size(witness, 0, 3)
    shutil.copytree(witness.state_directory, tmp_path / "backup")
    cosign_size(witness, 3, 3)
    restore_backup()
    cosign_size(witness, 3, 4)
    restore_backup()
    assert_does_not_start(witness, b"the state was rolled back")


def test_running_copy_of_the_state_cosigns_no_second_branch(stopped_witness, tmp_path):
    witness = stopped_witness
    cosign_size(witness, 0, 3)
    clone = copy.copy(witness)
    clone.port, clone.stderr_path = 0, tmp_path / "clone-stderr.txt"
    clone.state_directory = shutil.copytree(witness.state_directory, tmp_path / "clone")
    with witness.run(LOG_LINE), clone.run(LOG_LINE):
        assert add_checkpoint(witness, 3, make_leaves(4)).status == 200
        assert add_checkpoint(clone, 3, make_leaves(4, forked_index=3)).status == 500


def test_watermark_must_be_persistent_and_outside_the_state(stopped_witness):
    witness = stopped_witness
    witness.logs_path.write_text(LOG_LINE)
    result = run_process(*witness.get_command("--key", "/dev/stdin"), input=witness.key_path.read_bytes())
    assert result.returncode == 2 and b"--watermark is required" in result.stderr
    witness.state_directory = witness.directory
    assert_does_not_start(witness, b"the watermark must be outside the state directory")


def test_new_key_keeps_the_cosigned_trees(stopped_witness):
    cosign_size(stopped_witness, 0, 3)
    stopped_witness.key_path.unlink()
    with Witness(stopped_witness.directory).run(LOG_LINE) as witness:
        assert_accepts_only_honest_tree(witness, 3, 3)


@pytest.mark.parametrize("name", ["state/witness.db", "witness-key.pem.watermark"])
def test_corrupt_file_prevents_start(stopped_witness, name):
    cosign_size(stopped_witness, 0, 3)
    (stopped_witness.directory / name).write_bytes(b"corrupt" * 100)
    assert_does_not_start(stopped_witness, name.encode())


def test_clock_set_back_before_start_cosigns_nothing(stopped_witness, tmp_path):
    cosign_size(stopped_witness, 0, 1)
    with stopped_witness.run(LOG_LINE, env=make_fault_environment("clock:1+", tmp_path / "marker")) as witness:
        assert add_checkpoint(witness, 1, make_leaves(3)).status == 503
        assert "before this key's latest cosignature" in witness.stderr_path.read_text()
    cosign_size(witness, 1, 2)


def test_history_is_bounded(witness):
    assert add_checkpoint(witness, 0, make_leaves(1001)).status == 200
    with closing(sqlite3.connect(witness.state_directory / "witness.db", isolation_level=None)) as database:
        database.execute("BEGIN")
        database.executemany("INSERT INTO checkpoints VALUES (?, ?, '', 1, '')", [(ORIGIN, i) for i in range(2, 1001)])
        database.execute("COMMIT")
        assert add_checkpoint(witness, 1001, make_leaves(1002)).status == 200
        assert database.execute("SELECT count(*), min(size), max(size) FROM checkpoints").fetchone() == (1000, 3, 1002)


def test_state_of_release_0_3_0_opens(tmp_path):
    witness = Witness(shutil.copytree(FIXTURES / "witness-0.3.0", tmp_path / "witness"))
    forks = run_process(CAPTURE, "witness", "--state", witness.state_directory, "--forks").stdout
    assert forks == (witness.directory / "forks.jsonl").read_bytes()
    assert [json.loads(line)["proven"] for line in forks.splitlines()] == [True, True, False]
    with witness.run(witness.logs_path.read_text()):
        note, leaves = get_checkpoint(witness).text, make_leaves(7)
        assert note == (witness.directory / "checkpoint.txt").read_text()
        verify_cosignature(witness, note.removeprefix(make_note(leaves)), make_checkpoint_text(ORIGIN, leaves))
        assert_accepts_only_honest_tree(witness, 7, 7)
    shutil.copytree(FIXTURES / "witness-0.3.0", witness.directory, dirs_exist_ok=True)
    shutil.rmtree(witness.state_directory)
    assert_does_not_start(witness, b"witness.db does not exist")
