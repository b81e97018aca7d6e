"""Changes to the log file or to the key's trust status while the recorder runs."""

import datetime
import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import AUDIT, CAPTURE, VERIFY, run_process
from support.proxy import get_error_reason, make_call, make_success_reply, wait_until

LOG_MODIFICATIONS = {
    "copytruncate": 'truncate -s 0 "$LOG"',
    "truncated by one line": 'head -n -1 "$LOG" > copy; cp copy "$LOG"',
    "overwritten with the same size": 'sed s/done/dune/ "$LOG" > copy; cp copy "$LOG"',
    "appended to": 'echo >> "$LOG"',
    "deleted with a hard link": 'ln "$LOG" link; rm "$LOG"',
    "replaced with a hard link": 'ln "$LOG" link; cp "$LOG" copy; mv copy "$LOG"',
    "moved": 'mv "$LOG" moved',
    "store moved": "mv store moved",
}


def run_on_log(store, command):
    [log_path] = store.path.glob("*.jsonl")
    subprocess.run(command, shell=True, check=True, cwd=store.path.parent, env={**os.environ, "LOG": str(log_path)})
    return log_path


def complete_call(proxy, request_id):
    proxy.assert_forwarded_to_server(make_call(request_id))
    proxy.assert_forwarded_to_client(make_success_reply(request_id))


@pytest.mark.parametrize("modification", LOG_MODIFICATIONS)
def test_modified_log_blocks_call_and_new_log_references_head(proxy, store, modification):
    complete_call(proxy, 1)
    [last_record] = store.get_records("outcome")
    log_path = run_on_log(store, LOG_MODIFICATIONS[modification])
    proxy.client.send(make_call(2))
    assert get_error_reason(proxy.client.receive()) == "not_sent"
    complete_call(proxy, 3)
    proxy.process.terminate()
    proxy.wait()
    assert log_path.name in proxy.stderr_path.read_text()

    [new_path] = set(store.path.glob("*.jsonl")) - {log_path}
    [head] = json.loads(new_path.read_text().splitlines()[0])["record"]["heads"]
    assert (head["log"], head["seq"]) == (last_record["log"], last_record["seq"])
    report = json.loads(run_process(VERIFY, "--trust", store.trust, "--format=json", new_path).stdout)
    assert [receipt["verdict"] for receipt in report["receipts"]] == ["SUPPORTED"]


def test_reply_is_withheld_if_call_entry_is_truncated(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    run_on_log(store, LOG_MODIFICATIONS["truncated by one line"])
    proxy.server.send(make_success_reply(1))
    assert proxy.client.receive()["error"]["code"] == -31001
    proxy.process.terminate()
    proxy.wait()
    result = run_process(VERIFY, "--trust", store.trust, store.path)
    assert result.returncode == 1 and b"HEAD_MISMATCH" in result.stdout


@pytest.mark.parametrize("command", ['chmod 640 "$LOG"', "cp -al store backup"])
def test_metadata_change_does_not_interrupt_recording(proxy, store, command):
    complete_call(proxy, 1)
    run_on_log(store, command)
    complete_call(proxy, 2)
    assert proxy.stop() == ["succeeded"] * 2 and len(store.read_logs()) == 1


@pytest.mark.parametrize("action, status", [("revoke", "revoked"), ("retire", "retired")])
def test_revoked_or_retired_key_signs_nothing(proxy, store, action, status):
    assert run_process(AUDIT, "trust", "add", store.trust).returncode == 0
    complete_call(proxy, 1)
    store_content = store.read_all_bytes()
    assert run_process(AUDIT, "trust", action, store.trust).returncode == 0
    proxy.client.send(make_call(2))
    assert get_error_reason(proxy.client.receive()) == "not_sent"
    assert status in proxy.stderr_path.read_text()
    for arguments in (["proxy", *store.options, "--", "true"], ["serve", *store.options, "--listen", "127.0.0.1:0"]):
        result = run_process(CAPTURE, *arguments)
        assert result.returncode == 2 and status.encode() in result.stderr
    assert store.read_all_bytes() == store_content


def test_open_time_is_read_after_store_lock(store):
    """Otherwise a recorder that waits for the lock would give a later log an earlier time."""
    store.path.mkdir()
    directory_fd = os.open(store.path, os.O_RDONLY)
    fcntl.flock(directory_fd, fcntl.LOCK_EX)
    with subprocess.Popen([CAPTURE, "proxy", *store.options, "--", "true"], stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: f" WRITE {process.pid} " in Path("/proc/locks").read_text())
            unlock_time = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        finally:
            os.close(directory_fd)
    assert store.get_records("open")[0]["time"] >= unlock_time


def test_entry_times_follow_seq_when_replies_are_out_of_order(proxy, store):
    for request_id in range(20):
        proxy.assert_forwarded_to_server(make_call(request_id))
    for request_id in reversed(range(20)):
        proxy.assert_forwarded_to_client(make_success_reply(request_id))
    assert proxy.stop() == ["succeeded"] * 20
    times = [record["time"] for record in store.get_records()]
    assert times == sorted(times)


@pytest.mark.parametrize(
    "actor, expected",
    [
        ("ann", "declared:ann"),
        ("declared:ann", "declared:ann"),
        ("user:ann", "declared:user:ann"),
        ("os:root", "declared:os:root"),
    ],
)
def test_declared_actor_cannot_impersonate_authenticated_actor(start_proxy, store, actor, expected):
    complete_call(start_proxy("--actor", actor), 1)
    assert store.get_records("call")[0]["actor"] == expected
