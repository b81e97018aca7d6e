"""Which entries `checkpoint` names, for logs in every state."""

import gzip
import json
import lzma
import os
import random

import pytest

from support.checkpoint import get_file_name
from support.evidence import OTHER_KEY, Log, make_closed_log, to_json_lines
from support.ledger import ORIGIN

# Logs with this reply text span several of the suffixes that the command searches.
LARGE_TEXT = "x" * 20_000


def test_empty_directory_gets_a_checkpoint_in_each_run(witnessed):
    witnessed.run_checkpoint()
    witnessed.run_checkpoint()
    assert witnessed.ledger.read_text().startswith(f"ardyn-ledger/1 {ORIGIN}\n")
    assert witnessed.read_lines("checkpoint ") == ["checkpoint 0 47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="] * 2
    assert witnessed.read_last_signers() == [ORIGIN, "witness.example/w1"]


@pytest.mark.parametrize("text", ["done", LARGE_TEXT], ids=["small", "large"])
def test_only_logs_that_grew_get_a_head(witnessed, text):
    idle, active = witnessed.create_log(3, text), witnessed.create_log(3, text)
    witnessed.run_checkpoint()
    heads = witnessed.read_heads()
    assert sorted(heads, key=str) == sorted([idle.get_head(), active.get_head()], key=str)
    for call_count in (0, 1, 5):
        for _ in range(call_count):
            active.add_successful_call(text)
        witnessed.save_log(active)
        assert witnessed.run_checkpoint() == ""
        heads += [active.get_head()] if call_count else []
        assert witnessed.read_heads() == heads


def test_nested_and_linked_stores_of_any_key(witnessed, tmp_path):
    logs = [make_closed_log(seed=1), make_closed_log(seed=2, key=OTHER_KEY), make_closed_log(seed=3)]
    for log, directory in zip(logs, ["store/a", "store/b/c", "volume"], strict=True):
        witnessed.write_file(f"{directory}/{get_file_name(log)}", log)
    (witnessed.store / "d").symlink_to(tmp_path / "volume")
    (witnessed.store / "e").symlink_to(witnessed.store)
    witnessed.write_file("store/a/7.tmp", make_closed_log(seed=4))
    os.mkfifo(witnessed.store / "pipe.jsonl")
    witnessed.run_checkpoint()
    assert witnessed.read_heads() == [log.get_head() for log in logs]


ENCODINGS = {
    "crlf.jsonl": lambda log: bytes(log).replace(b"\n", b"\r\n"),
    "bom.jsonl": lambda log: b"\xef\xbb\xbf" + bytes(log),
    "indented.jsonl": lambda log: "\n".join(json.dumps(entry, indent=2) for entry in log.entries).encode(),
    "one-line.jsonl": lambda log: bytes(log).replace(b"\n", b" "),
    "no-final-lf.NDJSON": lambda log: bytes(log)[:-1],
    "zero-filled.jsonl": lambda log: bytes(log) + bytes(50_000),
    "garbage.jsonl": lambda log: bytes(log).replace(b"\n", b'\n{"a":\n?\n[1]\n"x\n'),
    "log.jsonl.gz": lambda log: gzip.compress(bytes(log)),
    "log.jsonl.xz": lambda log: lzma.compress(bytes(log), preset=0),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_saved_forms_of_a_log_give_the_same_heads(witnessed, name):
    log, expected_heads = Log(), []
    for text in ("done", LARGE_TEXT, "done"):
        log.add_successful_call(text)
        witnessed.write_file(f"store/{name}", ENCODINGS[name](log))
        witnessed.run_checkpoint()
        expected_heads.append(log.get_head())
    assert witnessed.read_heads() == expected_heads


def test_each_log_of_a_concatenated_file_gets_a_head(witnessed):
    logs = [make_closed_log(20, seed) for seed in range(3)]
    witnessed.write_file("store/all.jsonl", b"".join(map(bytes, logs)))
    witnessed.run_checkpoint()
    witnessed.run_checkpoint()
    assert witnessed.read_heads() == [log.get_head() for log in logs]


def test_log_that_is_being_written_is_named_up_to_its_last_whole_entry(witnessed):
    log = make_closed_log(6, text="é" * 3000)
    data = bytes(log)
    for length in sorted(random.Random(1).sample(range(1000, len(data)), 12)) + [len(data)]:
        witnessed.get_log_path(log).write_bytes(data[:length])
        assert witnessed.run_checkpoint() == ""
        assert witnessed.read_heads()[-1] == log.get_head(data[: length + 1].count(b"\n") - 1)


@pytest.mark.parametrize("text", ["done", LARGE_TEXT], ids=["small", "large"])
def test_entry_with_an_invalid_signature_is_never_named(witnessed, text):
    log = witnessed.create_log(2, text)
    log.add_entry("close", bad_sig=True)
    witnessed.save_log(log)
    for _ in range(2):
        assert "signature of the last entry is invalid" in witnessed.run_checkpoint(status=1)
        assert witnessed.read_heads() == [log.get_head(-2)]


def rewrite_log(call_count):
    return lambda log: bytes(make_closed_log(call_count, seed=1, text="other"))


DAMAGE = {
    "truncated": lambda log: to_json_lines(log.entries[:-1]),
    "truncated_within_entry": lambda log: bytes(log)[:-10],
    "emptied": lambda log: b"",
    "rewritten_shorter": rewrite_log(1),
    "rewritten_longer": rewrite_log(30),
    "replaced_by_garbage": lambda log: b"garbage\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_log_without_its_named_entry_fails_and_the_others_proceed(witnessed, damage):
    damaged, other = witnessed.create_log(10), witnessed.create_log()
    witnessed.run_checkpoint()
    heads = witnessed.read_heads()
    witnessed.get_log_path(damaged).write_bytes(DAMAGE[damage](damaged))
    witnessed.save_log(other.close())
    for _ in range(2):
        stderr = witnessed.run_checkpoint(status=1)
        assert f"{get_file_name(damaged)}: log {damaged.id} no longer has the entry with seq 20" in stderr
        assert witnessed.read_heads() == [*heads, other.get_head()]
        assert witnessed.read_last_signers() == [ORIGIN, "witness.example/w1"]
    witnessed.save_log(damaged.close())
    witnessed.run_checkpoint()
    assert witnessed.read_heads()[-1] == damaged.get_head()


def test_pruned_log_is_no_error_and_is_still_checked_when_it_returns(witnessed):
    log = witnessed.create_log(2)
    witnessed.run_checkpoint()
    witnessed.get_log_path(log).unlink()
    assert witnessed.run_checkpoint() == ""
    witnessed.save_log(log)
    witnessed.run_checkpoint()
    witnessed.get_log_path(log).unlink()
    witnessed.run_checkpoint()
    witnessed.write_file("store/renamed.jsonl", to_json_lines(log.entries[:2]))
    assert "renamed.jsonl: log" in witnessed.run_checkpoint(status=1)
    assert witnessed.read_heads() == [log.get_head()]


@pytest.mark.parametrize("copy_name", ["0-copy.jsonl", "z-copy.jsonl"])
def test_older_copy_does_not_block_the_log(witnessed, copy_name):
    log, expected_heads = witnessed.create_log(), []
    witnessed.write_file(f"store/{copy_name}", log)
    for _ in range(2):
        log.add_successful_call()
        witnessed.save_log(log)
        witnessed.run_checkpoint()
        expected_heads.append(log.get_head())
    assert witnessed.read_heads() == expected_heads


def test_unreadable_logs_fail_and_the_others_proceed(witnessed):
    log = witnessed.create_log()
    witnessed.write_file("store/cut.jsonl.gz", gzip.compress(bytes(make_closed_log(seed=9)))[:-20])
    (witnessed.store / "unmounted").symlink_to("missing/volume")
    witnessed.write_file("store/foreign.jsonl", '{"level":"info"}\n')
    stderr = witnessed.run_checkpoint(status=1)
    assert "cut.jsonl.gz: " in stderr
    assert "unmounted: cannot follow" in stderr
    assert "foreign.jsonl has no ardyn-receipt/1 entry" in stderr
    assert witnessed.read_heads() == [log.get_head()]


def test_recorded_log_of_a_later_format_fails(witnessed):
    log = witnessed.create_log()
    witnessed.get_log_path(log).write_bytes(bytes(log).replace(b"receipt/1", b"receipt/2"))
    for _ in range(2):
        assert "the log has no well-formed ardyn-receipt/1 entry" in witnessed.run_checkpoint(status=1)
    assert witnessed.read_heads() == []
