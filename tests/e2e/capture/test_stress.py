"""Seeded stress tests: randomly misbehaving peers, fault injection and high concurrency."""

import functools
import itertools
import json
import random
import resource
import socket
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from support import CAPTURE, SANITIZED, TOOLS, run_process
from support.faults import iterate_fault_environments
from support.proxy import (
    STATELESS_META,
    LineConnection,
    encode_message,
    get_peak_memory,
    make_call,
    make_error_reply,
    make_initialize_reply,
    make_initialize_request,
    make_notification,
    make_reply,
    make_request,
    make_success_reply,
)
from support.raw_http import ClientRequest, RawHttpServer, ReceivedRequest, format_event


def assert_all_recorded(store, seen_by_server, seen_by_client, allowed_findings=("LOG_NOT_CLOSED",)):
    report = store.get_report()
    assert {finding["code"] for finding in report["findings"]} <= set(allowed_findings)

    def count_recorded(kind):
        return Counter(record.get("content") for record in store.get_records(kind))

    assert not Counter(seen_by_server) - count_recorded("call")
    assert set(seen_by_client) <= set(count_recorded("outcome"))
    return report


@pytest.mark.parametrize(
    "kind, is_persistent, step",
    [("write", False, 1), ("write", True, 1), ("sync", False, 1), ("clock", False, 1), ("alloc", False, 11)],
)
def test_injected_faults_lose_no_entry(store, tmp_path, kind, is_persistent, step):
    received_path, replies, client_output = tmp_path / "seen", [], b""
    command = [CAPTURE, "proxy", *store.options, "--", TOOLS / "echo_server", "--copy-to", received_path]
    for number, env in enumerate(iterate_fault_environments(kind, tmp_path, step, is_persistent)):
        result = run_process(*command, input=encode_message(make_call(number)), env=env)
        assert result.returncode in (0, 2), result.stderr
        result_lines = [line for line in result.stdout.splitlines() if b'"result"' in line]
        assert result_lines or result.stderr, "a call without a result must print an error"
        replies += result_lines
        client_output += result.stdout
    assert replies
    if kind in ("write", "sync"):
        assert b"not_sent" in client_output and b"not_recorded" in client_output, (
            "both directions must wait for the log write"
        )
    # A backward clock step is recorded unchanged, and the verifier reports it.
    allowed_findings = ["TIME_REVERSED" if kind == "clock" else "LOG_NOT_CLOSED"]
    assert_all_recorded(store, received_path.read_bytes().splitlines(), replies, allowed_findings)
    numbers = [record["number"] for record in store.get_records("open")]
    assert numbers == list(range(len(numbers)))


def test_allocation_failure_at_startup_exits_2(store, tmp_path):
    # --actor avoids getpwuid(), which crashes in glibc 2.36 if an allocation fails.
    command = [CAPTURE, "proxy", "--actor", "ci", *store.options, "--", TOOLS / "echo_server"]
    for env in itertools.islice(iterate_fault_environments("alloc", tmp_path), 30):
        result = run_process(*command, input=b"", env=env)
        assert result.returncode == 2 and b"memory" in result.stderr, (env["FAULT"], result)


@pytest.mark.parametrize("kind", ["write", "sync"])
def test_disk_faults_with_concurrent_calls_lose_no_entry(store, tmp_path, kind):
    received_path, replies, client_output = tmp_path / "seen", [], b""
    command = [CAPTURE, "proxy", *store.options, "--", TOOLS / "echo_server", "--copy-to", received_path]
    for number, env in enumerate(iterate_fault_environments(kind, tmp_path)):
        result = run_process(
            *command, input=b"\n".join(encode_message(make_call(100 * number + i)) for i in range(40)), env=env
        )
        assert len(result.stdout.splitlines()) in (0, 40), "a proxy that started must answer every call"
        replies += [line for line in result.stdout.splitlines() if b'"result"' in line]
        client_output += result.stdout
    assert replies and b"not_sent" in client_output
    assert_all_recorded(store, received_path.read_bytes().splitlines(), replies)


def test_concurrent_recorders_survive_random_sigkill(store, tmp_path):
    def run_until_killed(number):
        generator, replies = random.Random(number), []
        seen = tmp_path / f"seen-{number}"
        command = [CAPTURE, "proxy", *store.options, "--", TOOLS / "echo_server", "--copy-to", seen]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        client = LineConnection(process.stdout, process.stdin)
        client.send(*(make_call(100 * number + i) for i in range(20)))
        if number % 2:
            replies += [client.read_line() for _ in range(generator.randrange(1, 20))]
        else:
            with suppress(subprocess.TimeoutExpired):
                process.wait(generator.uniform(0, 0.3))
        process.kill()
        replies += iter(client.read_line, None)
        process.wait()
        client.close()
        return replies

    with ThreadPoolExecutor(32) as pool:
        replies = sum(pool.map(run_until_killed, range(96)), [])
    seen = [line for path in tmp_path.glob("seen-*") for line in path.read_bytes().splitlines()]
    assert_all_recorded(store, seen, replies)
    numbers = [record["number"] for record in store.get_records("open")]
    assert len(numbers) >= 48 and numbers == list(range(len(numbers)))


def test_idle_connections_do_not_block_requests(start_proxy):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    proxy = start_proxy("--listen", "127.0.0.1:0", command=[TOOLS / "echo_server"])
    prefixes = [b"", b"POST /mc", b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000000\r\n\r\n{"]
    connections = [socket.create_connection(("127.0.0.1", proxy.port)) for _ in range(1000)]
    for number, connection in enumerate(connections):
        connection.sendall(prefixes[number % 3])
    client = ClientRequest(proxy.port, make_initialize_request())
    assert (
        "result" in ClientRequest(proxy.port, make_call(1), Mcp_Session_Id=client.get_header("Mcp-Session-Id")).json()
    )
    assert SANITIZED or get_peak_memory(proxy.process.pid) < 32 << 20

    connections += [socket.create_connection(("127.0.0.1", proxy.port)) for _ in range(50)]
    excess_client = ClientRequest(proxy.port, make_initialize_request())
    for connection in connections:
        connection.close()
    assert excess_client.status == 200
    assert proxy.stop() == ["succeeded"]


class MisbehavingServer(RawHttpServer):
    """Responds to each request with a random behaviour, and appends every tool call to `calls`."""

    def __init__(self, seed):
        super().__init__()
        self.generator, self.calls, self.request_ids = random.Random(seed), [], {}
        threading.Thread(target=self.accept_connections, daemon=True).start()

    def accept_connections(self):
        with suppress(OSError):
            while connection := self.listener.accept()[0]:
                threading.Thread(target=self.serve_connection, args=[connection], daemon=True).start()

    def serve_connection(self, connection):
        received = ReceivedRequest(connection)
        received.server = self
        with connection, suppress(OSError, AssertionError):
            while received.read_request() and self.send_random_response(received) != "close":
                pass

    def send_random_response(self, received):
        sent = received.json if received.body else {}
        messages = sent if isinstance(sent, list) else [sent]
        self.calls += [encode_message(message) for message in messages if message.get("method") == "tools/call"]
        id = messages[0].get("id", self.request_ids.get(received.headers.get("last-event-id")))
        if messages[0].get("method") == "initialize" and self.generator.random() < 0.8:
            return received.send_response(
                make_initialize_reply(id), Mcp_Session_Id=f"session-{self.generator.randrange(3)}"
            )
        event_id = f"e{self.generator.random()}"
        self.request_ids[event_id] = id
        priming = f"id: {event_id}\nretry: 10\ndata:\n\n".encode()
        behaviours = [
            lambda: received.send_response(make_success_reply(id)),
            lambda: received.send_response([make_success_reply(id), make_error_reply(id)]),
            lambda: received.send_response(make_reply(id, task={"taskId": str(self.generator.randrange(5))})),
            lambda: received.send_response(make_error_reply(None), self.generator.choice([200, 400, 404, 404, 500])),
            lambda: received.send_response(status=self.generator.choice([202, 307, 308]), Location="/mcp"),
            lambda: (
                received.start_stream(
                    priming, format_event(make_notification("n")), format_event(make_success_reply(id))
                )
                or received.end_stream()
            ),
            lambda: received.start_stream(format_event(make_success_reply(id)), format_event(make_success_reply(id))),
            lambda: received.start_stream(priming) or received.end_stream(),
            lambda: received.start_stream(priming) or "close",
            lambda: received.start_stream(priming),
            lambda: "close",
            lambda: None,
        ]
        return self.generator.choice(behaviours)()


def make_random_message(generator, id):
    return generator.choice(
        [
            make_call(id),
            make_call(id),
            make_call(id),
            make_call(id, _meta=STATELESS_META),
            [make_call(id), make_call(id + 1), 7],
            make_initialize_request(id),
            make_notification("notifications/initialized"),
            make_reply(id),
            b"{",
            make_notification("notifications/cancelled", requestId=id - 1),
            make_request(id, "tasks/result", taskId=str(generator.randrange(5))),
            make_request(id, "subscriptions/listen", _meta=STATELESS_META),
        ]
    )


def send_random_requests(port, seed, event_ids):
    generator, session, open_clients = random.Random(seed), None, []
    for id in range(60):
        method = generator.choice(8 * ["POST"] + ["GET", "GET", "DELETE"])
        message = make_random_message(generator, id % 7) if method == "POST" else None
        is_stateless = b"2026" in encode_message(message or "")
        client = ClientRequest(
            port,
            message,
            method,
            Mcp_Session_Id=None if is_stateless or message == make_initialize_request(id % 7) else session,
            Last_Event_ID=generator.choice([None, *list(event_ids)[-3:]]) if method == "GET" else None,
            **(
                dict(MCP_Protocol_Version="2026-07-28", Mcp_Method=message["method"], Mcp_Name="tool")
                if is_stateless
                else {}
            ),
        )
        client.socket.settimeout(generator.choice([0.0001, 0.02, 0.02]))
        with suppress(OSError):
            head = client.socket.recv(4096).decode().lower()
            session = head.partition("mcp-session-id: ")[2].partition("\r")[0] or session
        generator.choice([client.close, client.reset, functools.partial(open_clients.append, client)])()
    return open_clients


@pytest.mark.threads
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("direction", ["stdio to http", "http to http", "http to stdio"])
def test_misbehaving_peers_cause_no_unrecorded_call(start_proxy, store, direction, seed):
    server, generator = MisbehavingServer(seed), random.Random(seed)
    listen = ["--listen", "127.0.0.1:0", "--max-sessions", "2"] if direction.startswith("http") else []
    if direction.endswith("http"):
        proxy = start_proxy("--timeout", "0.05", *listen, "--url", server.url)
    else:
        lossy_server = ["sh", "-c", "sed -u -n '3~4!p;12q' | \"$0\"", TOOLS / "echo_server"]
        proxy = start_proxy("--timeout", "0.05", *listen, "--idle-timeout", "0.03", command=lossy_server)
    if direction == "http to stdio":
        headers = dict(MCP_Protocol_Version="2026-07-28", Mcp_Method="tools/call", Mcp_Name="tool")
        assert ClientRequest(proxy.port, make_call(0, _meta=STATELESS_META), **headers).status == 200
    if listen:
        with ThreadPoolExecutor(4) as pool:
            # The reference keeps these connections open until the proxy has stopped.
            _open_clients = list(
                pool.map(lambda n: send_random_requests(proxy.port, 4 * seed + n, server.request_ids), range(4))
            )
    else:
        for id in range(0, 400, 2):
            proxy.client.send(make_random_message(generator, id))
            if id % 10 == 0:
                proxy.client.send(make_call(f"mark {id}"))
                while f"mark {id}" not in json.dumps(proxy.client.receive()):
                    pass
    results = proxy.stop()
    server.close()
    assert proxy.process.returncode == 0 and len(results) > 0
    assert len(store.get_records("outcome")) == len(results)
    assert_all_recorded(store, server.calls, [])
