"""How `checkpoint` treats an existing ledger, its cache and another writer."""

import fcntl
import os
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from support import run_process
from support.evidence import to_json_lines
from support.faults import make_fault_environment
from support.ledger import ORIGIN, Ledger, compute_root, encode_base64
from support.proxy import TIMEOUT_SECONDS, wait_until

# A file is cached only once its ctime is older than the file system's timestamp resolution.
CACHEABLE_AGE_SECONDS = 0.03


@pytest.mark.parametrize("torn_line", [b"h", b"head 00", b"checkpoint 1 ", b"\xe2\x80", bytes(40_000)], ids=len)
def test_only_a_torn_last_line_is_removed(witnessed, torn_line):
    witnessed.create_log()
    witnessed.run_checkpoint()
    intact = witnessed.ledger.read_bytes()
    witnessed.ledger.write_bytes(intact + torn_line)
    witnessed.run_checkpoint()
    assert witnessed.ledger.read_bytes().startswith(intact + b"checkpoint 1 ")
    assert len(witnessed.read_lines("checkpoint ")) == 2


@pytest.mark.parametrize("content", [b"", b"ardyn-led", f"ardyn-ledger/1 {ORIGIN}".encode(), bytes(30)])
def test_torn_first_line_is_written_again(witnessed, content):
    witnessed.ledger.write_bytes(content)
    witnessed.run_checkpoint()
    assert witnessed.ledger.read_text().startswith(f"ardyn-ledger/1 {ORIGIN}\ncheckpoint 0 ")


INVALID_LEDGERS = {
    "other_origin": (lambda text: "ardyn-ledger/1 example.com/other\ntorn", "origin is example.com/other"),
    "later_version": (lambda text: text.replace("ledger/1", "ledger/2"), "checkpoints.ledger:1: "),
    "edited_head": (lambda text: text.replace(" 2 ", " 1 ", 1), "checkpoints.ledger:3: "),
    "garbage_line": (lambda text: text + "garbage\n", "checkpoints.ledger:6: "),
    "unrelated_file": (lambda text: "notes without a line feed", "not a ledger"),
    "cr_line_endings": (lambda text: text.replace("\n", "\r"), "not a ledger"),
}


@pytest.mark.parametrize("case", INVALID_LEDGERS)
def test_invalid_ledger_is_left_unchanged(witnessed, case):
    edit_text, expected_message = INVALID_LEDGERS[case]
    witnessed.create_log()
    witnessed.run_checkpoint()
    content = edit_text(witnessed.ledger.read_text()).encode()
    witnessed.ledger.write_bytes(content)
    assert expected_message in witnessed.run_checkpoint(status=2)
    assert witnessed.ledger.read_bytes() == content
    assert witnessed.witnesses[0].old_sizes == [0]


def test_ledger_with_bom_and_crlf_is_continued(witnessed):
    log = witnessed.create_log()
    witnessed.run_checkpoint()
    content = b"\xef\xbb\xbf" + witnessed.ledger.read_bytes().replace(b"\n", b"\r\n\r\n")
    witnessed.ledger.write_bytes(content)
    witnessed.save_log(log.close())
    witnessed.run_checkpoint()
    assert witnessed.ledger.read_bytes().startswith(content)
    assert witnessed.read_heads() == [log.get_head(-2), log.get_head()]


def test_shortened_ledger_is_continued(witnessed):
    ledger, witness = Ledger(), witnessed.witnesses[0]
    logs = [witnessed.create_log(0) for _ in range(4)]
    witnessed.ledger.write_bytes(ledger.add_checkpoint(1, *logs).shorten(3))
    for log in logs[:3]:
        witnessed.get_log_path(log).unlink()
    ledger.add_head(witnessed.create_log(0).get_head())
    witness.override = lambda text: (409, "2\n")
    assert "`skip` line" in witnessed.run_checkpoint(status=1)
    assert witnessed.read_lines("checkpoint ")[-1] == f"checkpoint 5 {encode_base64(compute_root(ledger.leaves))}"


def test_ledger_that_is_replaced_during_a_run_is_not_appended_to(witnessed):
    def replace_ledger(_):
        witnessed.write_file("copy", witnessed.ledger.read_bytes())
        (witnessed.directory / "copy").rename(witnessed.ledger)

    witnessed.witnesses[0].override = replace_ledger
    assert "another process modified or removed the ledger" in witnessed.run_checkpoint(status=2)


def test_lost_stale_or_corrupt_cache_changes_no_result(witnessed):
    generator, caches = random.Random(3), []
    logs = [witnessed.create_log() for _ in range(3)]
    witnessed.run_checkpoint()
    expected_heads = witnessed.read_heads()
    for step in range(24):
        caches.append(witnessed.cache.read_bytes())
        cache = bytearray(generator.choice(caches) if step % 4 == 0 else caches[-1])
        if step % 4 == 1:
            cache[generator.randrange(len(cache)) if step % 8 == 1 else -generator.randrange(1, 800)] ^= 1
        witnessed.cache.write_bytes(cache[: generator.randrange(len(cache))] if step % 8 == 2 else cache)
        if step % 8 == 6:
            witnessed.cache.unlink()
        log = generator.choice(logs)
        log.add_successful_call()
        witnessed.save_log(log)
        expected_heads.append(log.get_head())
        assert witnessed.run_checkpoint() == ""
        assert witnessed.read_heads() == expected_heads


def test_cache_that_is_newer_than_the_ledger_is_ignored(witnessed):
    witnessed.run_checkpoint()
    backup = witnessed.ledger.read_bytes()
    log = witnessed.create_log()
    time.sleep(CACHEABLE_AGE_SECONDS)
    witnessed.run_checkpoint()
    witnessed.ledger.write_bytes(backup)
    witnessed.run_checkpoint()
    assert witnessed.read_heads() == [log.get_head()]


def test_unwritable_cache_is_only_a_warning(witnessed):
    witnessed.cache.mkdir()
    assert "checkpoints.cache: cannot write" in witnessed.run_checkpoint()


def test_cached_log_that_is_rewritten_with_its_size_and_mtime_fails(witnessed):
    log = witnessed.create_log()
    path = witnessed.get_log_path(log)
    status = path.stat()
    time.sleep(CACHEABLE_AGE_SECONDS)
    witnessed.run_checkpoint()
    path.write_bytes(to_json_lines(log.entries[:-1]).ljust(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "no longer has the entry" in witnessed.run_checkpoint(status=1)


def count_bytes_read(workspace):
    """Runs `checkpoint`, and returns the number of bytes that it read from files."""
    process = subprocess.Popen(workspace.get_command(), stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    byte_count = int(re.search(r"rchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])
    assert process.wait() == 0
    return byte_count


def test_run_reads_only_what_is_new(witnessed):
    baseline = count_bytes_read(witnessed)
    header, checkpoint = witnessed.ledger.read_text().split("\n", 1)
    witnessed.ledger.write_text(f"{header}\n{checkpoint * 4000}")
    logs = [witnessed.create_log(2, "x" * 30_000) for _ in range(30)] + [witnessed.create_log(40, "x" * 30_000)]
    time.sleep(CACHEABLE_AGE_SECONDS)
    assert count_bytes_read(witnessed) - baseline > 2_000_000
    assert count_bytes_read(witnessed) - baseline < 50_000
    logs[-1].add_successful_call()
    witnessed.save_log(logs[-1])
    assert count_bytes_read(witnessed) - baseline < 300_000
    assert witnessed.read_heads()[-1] == logs[-1].get_head()
    logs[0].close()
    witnessed.save_log(logs[0])
    witnessed.run_checkpoint()
    assert witnessed.read_heads()[-2:] == [logs[-1].get_head(), logs[0].get_head()]


def test_concurrent_writers_name_each_entry_once(witnessed):
    logs = [witnessed.create_log() for _ in range(5)]
    processes = [subprocess.Popen(witnessed.get_command(), stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [process.wait(TIMEOUT_SECONDS) for process in processes] == [0] * 6
    assert len(witnessed.read_heads()) == len(logs)
    assert len(witnessed.read_lines("— witness")) == 6


def test_wait_for_the_lock_times_out(witnessed):
    with witnessed.ledger.open("w") as ledger_file:
        fcntl.flock(ledger_file, fcntl.LOCK_EX)
        assert "another writer still holds the lock" in witnessed.run_checkpoint("--timeout", "0.02", status=2)
    assert witnessed.ledger.read_bytes() == b""


def test_log_is_synced_before_it_is_named(witnessed, tmp_path):
    log, marker_path = witnessed.create_log(), tmp_path / "block_sync"
    marker_path.touch()
    process = subprocess.Popen(witnessed.get_command(), env=make_fault_environment("block_sync:0", marker_path))
    try:
        wait_until(lambda: witnessed.ledger.exists() and witnessed.ledger.read_bytes())
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        assert witnessed.read_heads() == []
    finally:
        marker_path.unlink()
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert witnessed.read_heads() == [log.get_head()]


def test_usage_errors(witnessed):
    command = witnessed.get_command()
    for arguments, expected_message in [
        (command[:-1], b"expected one DIRECTORY"),
        ([*command, command[-1]], b"expected one DIRECTORY"),
        ([*command[:-1], witnessed.store / "missing"], b"missing: No such file"),
        ([*command[:-1], witnessed.policy], b"not a directory"),
        ([*command[:2], *command[4:]], b"--witnesses"),
        ([*command[:4], command[-1]], b"signing-key.pem"),
        ([*command, "--every", "0s"], b"--every"),
        ([*command, "--every", "soon"], b"--every"),
    ]:
        result = run_process(*arguments)
        assert (result.returncode, expected_message in result.stderr) == (2, True), result.stderr
    assert list(witnessed.store.iterdir()) == []
