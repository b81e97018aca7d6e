"""With several calls in flight, a second thread writes the log. No message may be sent before its entry is durable."""

import select
import threading
import time

import pytest

from support import TOOLS
from support.faults import make_fault_environment
from support.proxy import (
    encode_message,
    get_error_reason,
    get_peak_memory,
    make_call,
    make_error_reply,
    make_initialize_reply,
    make_initialize_request,
    make_notification,
    make_reply,
    make_request,
    make_success_reply,
    wait_until,
)

CONCURRENT_CALLS = 8
MIB = 1 << 20


@pytest.fixture
def sync_blocker(tmp_path):
    """A path whose existence blocks every sync."""
    return tmp_path / "slow"


def has_no_input(connection):
    return not connection.reader.buffer and not select.select([connection.source], [], [], 0.2)[0]


@pytest.mark.threads
def test_concurrent_calls_are_recorded_across_rotation(start_proxy, store):
    proxy = start_proxy("--rotate-mib", "1", command=[TOOLS / "echo_server"])
    for first in range(0, 600, 60):
        proxy.client.send(*(make_call(id, arguments={"bytes": 10_000}) for id in range(first, first + 60)))
        assert [proxy.client.receive()["id"] for _ in range(60)] == list(range(first, first + 60))
    assert proxy.stop() == 600 * ["succeeded"]
    assert len(store.read_logs()) > 3


def test_calls_and_replies_wait_for_sync(start_proxy, store, sync_blocker):
    proxy = start_proxy(env=make_fault_environment("block_sync:0", sync_blocker))
    for id in range(CONCURRENT_CALLS):
        proxy.assert_forwarded_to_server(make_call(id))
    for sender, receiver, message in [
        (proxy.client, proxy.server, make_call("late")),
        (proxy.server, proxy.client, make_success_reply(0)),
    ]:
        sync_blocker.touch()
        encoded = encode_message(message)
        sender.send(encoded)
        wait_until(lambda text=encoded: text in [record.get("content") for record in store.get_records()])
        assert has_no_input(receiver)
        sync_blocker.unlink()
        assert receiver.receive() == message


def test_error_waits_for_outcome_sync(start_proxy, store, upstream, sync_blocker):
    proxy = start_proxy("--url", upstream.url, env=make_fault_environment("block_sync:0", sync_blocker))
    proxy.client.send(*map(make_call, range(CONCURRENT_CALLS)))
    received = [upstream.accept_request() for _ in range(CONCURRENT_CALLS)]
    sync_blocker.touch()
    received[0].socket.close()
    wait_until(lambda: store.get_records("outcome"))
    assert has_no_input(proxy.client)
    sync_blocker.unlink()
    assert get_error_reason(proxy.client.receive()) == "connection_lost"


@pytest.mark.parametrize("size, count", [(100, 60_000), (200_000, 300)])
def test_memory_is_bounded_with_slow_disk(start_proxy, sync_blocker, size, count):
    proxy = start_proxy(env=make_fault_environment("block_sync:0", sync_blocker))
    for id in range(CONCURRENT_CALLS):
        proxy.assert_forwarded_to_server(make_call(id))
    sync_blocker.touch()
    messages = [make_success_reply(0)] + count * [
        encode_message(make_notification("notifications/message", data="x" * size))
    ]
    server = threading.Thread(target=proxy.server.send, args=messages)
    server.start()
    server.join(1)
    assert server.is_alive() and get_peak_memory(proxy.process.pid) < 32 * MIB
    sync_blocker.unlink()
    assert [proxy.client.read_line() for _ in messages] == list(map(encode_message, messages))
    server.join()


@pytest.mark.parametrize("waits_for", ["the disk", "the handshake"])
def test_batch_with_unsent_call_is_never_sent(start_proxy, store, upstream, sync_blocker, waits_for):
    proxy = start_proxy(
        "--timeout", "0.2", "--url", upstream.url, env=make_fault_environment("block_sync:0", sync_blocker)
    )
    batch = [*map(make_call, range(CONCURRENT_CALLS)), make_request("ping", "ping")]
    if waits_for == "the disk":
        proxy.client.send(make_request("ready", "ping"))
        upstream.accept_request().send_response(make_reply("ready"))
        proxy.client.receive()
        sync_blocker.touch()
        proxy.client.send(batch)
        wait_until(lambda: store.get_records("call"))
        time.sleep(0.5)  # longer than --timeout
        sync_blocker.unlink()
    else:
        proxy.client.send(make_initialize_request("first"), batch)
        handshake = upstream.accept_request()
        wait_until(lambda: len(store.get_records("outcome")) == CONCURRENT_CALLS)
        handshake.send_response(make_initialize_reply("first"))
    proxy.client.send(make_request("after", "ping"))
    sent = upstream.accept_request().json
    # On a loaded machine the batch may be sent before the timeout, and must then not be recorded as not_sent.
    assert sent == (make_request("after", "ping") if "not_sent" in proxy.stop() else batch)


def test_slow_disk_does_not_consume_drain_timeout(start_proxy, store, upstream, sync_blocker):
    proxy = start_proxy("--url", upstream.url, env=make_fault_environment("block_sync:0", sync_blocker))
    wait_until(store.read_logs)
    sync_blocker.touch()
    proxy.client.send(*map(make_call, range(CONCURRENT_CALLS)))
    proxy.client.sink.close()
    time.sleep(3.5)
    sync_blocker.unlink()
    for _ in range(CONCURRENT_CALLS):
        received = upstream.accept_request()
        received.send_response(make_success_reply(received.json["id"]))
    assert proxy.wait() == 0 and store.get_results() == CONCURRENT_CALLS * ["succeeded"]


def test_no_call_is_sent_without_id_during_session_renewal(start_proxy, store, upstream, sync_blocker):
    proxy = start_proxy("--url", upstream.url, env=make_fault_environment("block_sync:0", sync_blocker))
    proxy.client.send(make_initialize_request("first"), make_notification("notifications/initialized"))
    upstream.accept_request().send_response(make_initialize_reply("first"), Mcp_Session_Id="first-session")
    upstream.accept_request().send_response(status=202)
    upstream.accept_request().send_response(status=405)
    assert proxy.client.receive() == make_initialize_reply("first")
    proxy.client.send(*map(make_call, range(CONCURRENT_CALLS)))
    received = [upstream.accept_request() for _ in range(CONCURRENT_CALLS)]
    sync_blocker.touch()
    proxy.client.send(make_call("late"))
    wait_until(lambda: len(store.get_records("call")) > CONCURRENT_CALLS)
    received[0].send_response(make_error_reply(None, -32001), 404)
    assert has_no_input(proxy.client)
    sync_blocker.unlink()
    sessions = {
        item.json["method"]: item.headers.get("mcp-session-id")
        for item in (upstream.accept_request(), upstream.accept_request())
    }
    assert sessions == {"tools/call": "first-session", "initialize": None}
