"""Startup and shutdown of the proxy: end of input, signals, server exit, crashes and a full disk."""

import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest

from support import BUILD, CAPTURE, ROOT, TOOLS, run_process
from support.proxy import (
    NOTES_SERVER,
    LineConnection,
    encode_message,
    get_error_reason,
    is_running,
    make_call,
    make_notification,
    make_success_reply,
    wait_until,
)


def test_calls_in_flight_complete_after_eof(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.client.sink.close()
    proxy.assert_forwarded_to_client(make_success_reply(1))
    assert proxy.server.read_line() is None
    proxy.server.exit(0)
    assert proxy.wait() == 0
    assert store.get_results() == ["succeeded"]
    assert store.get_records("close")[0]["reason"] == "end_of_input"


def test_server_ignoring_eof_is_stopped(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.client.sink.close()
    assert get_error_reason(proxy.client.receive()) == "recorder_stopped"
    assert proxy.wait() == 0
    assert store.get_results() == ["recorder_stopped"]


def test_regular_files_work_as_stdin_and_stdout(store, tmp_path):
    calls = [encode_message(make_call(id, "read_note", {"note_id": "n-1"})) for id in range(2000)]
    (tmp_path / "in").write_bytes(b"\n".join(calls))
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as sink:
        command = [CAPTURE, "proxy", *store.options, "--", *NOTES_SERVER]
        assert subprocess.run(command, stdin=source, stdout=sink, timeout=120).returncode == 0
    assert [json.loads(line)["id"] for line in (tmp_path / "out").open()] == list(range(2000))
    assert store.get_results() == 2000 * ["succeeded"]


def test_final_output_and_exit_status_are_forwarded(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.assert_forwarded_to_server(make_call(2))
    proxy.server.sink.write(encode_message(make_success_reply(1)))
    proxy.server.sink.flush()
    proxy.server.exit(7)
    assert proxy.client.receive() == make_success_reply(1)
    assert get_error_reason(proxy.client.receive()) == "server_exited"
    assert proxy.wait() == 7
    assert store.get_results() == ["succeeded", "server_exited"]


def test_stderr_and_signal_status_are_forwarded(start_proxy):
    proxy = start_proxy(command=["sh", "-c", "echo diagnostic >&2; kill -USR1 $$"])
    assert proxy.wait() == 128 + signal.SIGUSR1
    assert proxy.stderr_path.read_text() == "diagnostic\n"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_closes_log_before_server_exits(start_proxy, store, signal_number):
    script = 'trap "" INT TERM HUP; read line; echo \'{"method":"got"}\'; exec sleep 600'
    proxy = start_proxy(command=["sh", "-c", script], preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL))
    proxy.client.send(make_call(1))
    proxy.client.receive()
    proxy.process.send_signal(signal_number)
    assert get_error_reason(proxy.client.receive()) == "recorder_stopped"
    proxy.process.kill()
    proxy.wait()
    assert store.get_results() == ["recorder_stopped"]


@pytest.mark.parametrize("termination", ["exit", signal.SIGTERM, signal.SIGKILL])
def test_grandchild_is_killed_on_exit(start_proxy, termination):
    script = '(trap "" TERM; exec sleep 600) & echo "{\\"method\\":\\"pid\\",\\"params\\":$!}"; read line'
    proxy = start_proxy(command=["sh", "-c", script])
    pid = proxy.client.receive()["params"]
    assert is_running(pid)
    if termination == "exit":
        proxy.client.send(make_notification("bye"))
    else:
        proxy.process.send_signal(termination)
    proxy.wait()
    wait_until(lambda: not is_running(pid))


def test_missing_command_exits_127(store):
    result = run_process(CAPTURE, "proxy", *store.options, "--", "no-such-server", env={"PATH": "/a:/b"})
    assert result.returncode == 127
    assert b"no-such-server" in result.stderr and b"/a:/b" in result.stderr
    assert not store.path.exists()


def run_until_killed(store, received_path, first_id, delay):
    """Sends calls to a new proxy and kills it according to `delay`. Returns the replies that the client received."""
    command = [CAPTURE, "proxy", *store.options, "--", TOOLS / "echo_server", "--copy-to", received_path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    client, replies = LineConnection(process.stdout, process.stdin), []
    client.send(*(make_call(first_id + i) for i in range(4)))
    if delay[0] == "after a reply":
        replies.append(client.read_line())
        for i in range(4, 4 + delay[2]):
            client.send(make_call(first_id + i))
            replies.append(client.read_line())
    time.sleep(delay[1])
    process.kill()
    replies += iter(client.read_line, None)
    process.wait()
    client.close()
    return replies


def test_random_sigkill_loses_no_entry(store, tmp_path):
    generator, received_path, replies = random.Random(2), tmp_path / "seen", []
    start_time = time.monotonic()
    replies += run_until_killed(store, received_path, 0, ("after a reply", 0, 0))
    startup_seconds = min(time.monotonic() - start_time, 0.1)
    for run_index in range(1, 201):
        if run_index % 2:
            delay = ("after the start", generator.uniform(0.3, 1.1) * startup_seconds)
        else:
            delay = ("after a reply", generator.uniform(0, 0.0005), generator.randrange(10))
        replies += run_until_killed(store, received_path, 100 * run_index, delay)
    run_process(CAPTURE, "proxy", *store.options, "--", "true")

    report = store.get_report()
    assert {finding["code"] for finding in report["findings"]} == {"LOG_NOT_CLOSED"}
    assert report["summary"]["verdicts"]["INVALID"] == 0
    received_calls = set(received_path.read_bytes().splitlines())
    assert len(received_calls) >= 400 and len(replies) >= 400
    assert received_calls <= {record["content"] for record in store.get_records("call")}
    assert set(replies) <= {record["content"] for record in store.get_records("outcome")}
    opens = store.get_records("open")
    assert [record["number"] for record in opens] == list(range(len(opens)))
    assert len({head["log"] for record in opens for head in record.get("heads", [])}) == len(opens) - 1


def simulate_full_disk(proxy):
    """Simulates a full disk by setting RLIMIT_FSIZE of `proxy` to 1 byte."""
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))


def test_full_disk_blocks_forwarding(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    simulate_full_disk(proxy)
    proxy.server.send(make_notification("lost"), make_success_reply(1))
    assert get_error_reason(proxy.client.receive()) == "not_recorded"
    for id in (2, 3):
        proxy.client.send(make_notification("lost"), make_call(id))
        response = proxy.client.receive()
        assert (response["id"], get_error_reason(response)) == (id, "not_sent")
    proxy.client.sink.close()
    assert proxy.server.read_line() is None
    proxy.server.exit(0)
    assert proxy.wait() == 2
    assert [receipt["gaps"] for receipt in store.get_report()["receipts"]] == [["OUTCOME_NOT_RECORDED"]]


def test_recording_resumes_in_new_log_after_full_disk(start_proxy, store):
    proxy = start_proxy(command=[TOOLS / "echo_server"])
    proxy.client.send(make_call(0))
    proxy.client.receive()
    simulate_full_disk(proxy)
    proxy.client.send(make_call(1))
    assert get_error_reason(proxy.client.receive()) == "not_sent"
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: proxy.client.send(make_call(2)) or "result" in proxy.client.receive())
    proxy.process.terminate()
    proxy.wait()
    report = store.get_report()
    assert [receipt["verdict"] for receipt in report["receipts"]] == 2 * ["SUPPORTED"]
    assert [finding["code"] for finding in report["findings"]] == ["LOG_NOT_CLOSED"]


def test_server_does_not_start_without_log(store, tmp_path):
    result = run_process(
        CAPTURE,
        "proxy",
        *store.options,
        "--",
        "touch",
        tmp_path / "ran",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    assert result.returncode == 2
    assert f"{store.path}: cannot start a log".encode() in result.stderr
    assert not (tmp_path / "ran").exists() and not list(store.path.glob("*.jsonl"))


def test_demo_does_not_modify_home_directory(tmp_path, isolated_home):
    path = f"{BUILD}:{os.environ['PATH']}"
    for _ in range(2):
        result = run_process(ROOT / "scripts" / "demo", tmp_path / "demo", env={**os.environ, "PATH": path})
        assert result.returncode == 0, result.stdout + result.stderr
    assert b"CONTENT_MISMATCH" in result.stdout
    assert list(isolated_home.iterdir()) == []


def test_deleted_log_blocks_call(proxy, store):
    [log] = store.path.glob("*.jsonl")
    log.unlink()
    proxy.client.send(make_call(1))
    assert get_error_reason(proxy.client.receive()) == "not_sent"
    assert log.name in proxy.stderr_path.read_text()
