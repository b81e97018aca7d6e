"""The proxy between an HTTP client and an HTTP server, and the listener's access checks."""

import gzip
import socket
import threading
from pathlib import Path

import pytest

from support import SANITIZED
from support.proxy import (
    STATELESS_META,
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
from support.raw_http import ClientRequest, format_event

MIB = 1 << 20
SESSION = {"Mcp_Session_Id": "session-0123456789"}


@pytest.fixture
def proxy(start_proxy, upstream):
    return start_proxy("--listen", "127.0.0.1:0", "--url", upstream.url)


def test_session_is_forwarded_unchanged(proxy, upstream, store):
    client = ClientRequest(proxy.port, make_initialize_request(), X_Trace="7", Connection="X-Hop", X_Hop="1")
    received = upstream.accept_request()
    assert received.body == encode_message(make_initialize_request())
    assert received.headers["x-trace"] == "7" and "x-hop" not in received.headers
    received.send_response(make_initialize_reply(), **SESSION)
    assert client.read_body() == encode_message(make_initialize_reply())
    assert client.get_header("Mcp-Session-Id") == "session-0123456789"

    client = ClientRequest(proxy.port, make_notification("notifications/initialized"), **SESSION)
    upstream.accept_request().send_response(status=202)
    assert (client.status, client.read_body()) == (202, b"")

    pretty = b'{\n "jsonrpc": "2.0",\r\n "id": 1, "result": {"content": [], "s": "session-0123456789"}}\n'
    client = ClientRequest(proxy.port, make_call(1), **SESSION)
    upstream.accept_request().send_response(pretty)
    assert client.read_body() == pretty

    event_stream = ClientRequest(proxy.port, method="GET", **SESSION)
    stream = upstream.accept_request()
    stream.start_stream(format_event(make_notification("notifications/tools/list_changed")))
    assert event_stream.read_message() == make_notification("notifications/tools/list_changed")
    event_stream.close()
    assert stream.is_closed_by_peer()

    client = ClientRequest(proxy.port, method="DELETE", **SESSION)
    received = upstream.accept_request()
    received.send_response(b"not allowed", 405, Content_Type="text/plain")
    assert (received.method, client.status, client.read_body()) == ("DELETE", 405, b"not allowed")
    assert proxy.stop() == ["succeeded"]
    [call_record] = store.get_records("call")
    assert (call_record["transport"], call_record["endpoint"], call_record["client"]) == (
        "http",
        upstream.origin,
        "client/1",
    )
    assert b"session-0123456789" not in store.read_all_bytes()


def test_sse_event_is_forwarded_when_complete(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1))
    received = upstream.accept_request()
    received.start_stream()
    assert client.get_header("Content-Type") == "text/event-stream"
    progress = b"event: message\r\ndata: " + encode_message(make_notification("notifications/progress")) + b"\r\n\r"
    for chunk in (b"id: 1\ndata:\n\n", b": keep-alive\n", progress, b"\n"):
        received.write(chunk)
        client.expect_bytes(chunk)
    received.write(b"event: endpoint\ndata: /direct\n\n", format_event(make_success_reply(2)), format_event(b"junk"))
    last = b'data: {"jsonrpc":"2.0","id":1,\ndata: "result":{"content":[]}}\n\n'
    received.write(last[:20], last[20:])
    client.expect_bytes(last)
    received.end_stream()
    assert client.read_message() is None
    assert proxy.stop() == ["succeeded"]


def test_concurrent_calls_with_same_id_get_separate_receipts(proxy, upstream):
    first, first_received = ClientRequest(proxy.port, make_call(1, "a"), **SESSION), upstream.accept_request()
    second, second_received = ClientRequest(proxy.port, make_call(1, "b"), **SESSION), upstream.accept_request()
    second_received.send_response(make_error_reply(1))
    assert second.json() == make_error_reply(1)
    first_received.send_response(make_success_reply(1))
    assert first.json() == make_success_reply(1)
    assert proxy.stop() == ["succeeded", "protocol_error"]


def test_resumed_stream_creates_one_receipt(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1), **SESSION)
    received = upstream.accept_request()
    received.start_stream(b"id: e1\nretry: 10\ndata:\n\n", format_event(make_notification("n"), "e2"))
    received.end_stream()
    assert [client.read_message(), client.read_message()] == [make_notification("n"), None]
    for _ in ("reply", "replay"):
        resumed = ClientRequest(proxy.port, method="GET", Last_Event_ID="e1", **SESSION)
        received = upstream.accept_request()
        assert (received.method, received.headers["last-event-id"]) == ("GET", "e1")
        received.start_stream(
            format_event(make_success_reply(1), "e3"), format_event(make_success_reply(1, "forged"), "e4")
        )
        received.end_stream()
        assert [resumed.read_message(), resumed.read_message()] == [make_success_reply(1), None]
    assert proxy.stop() == ["succeeded"]


def test_disconnect_cancels_only_stateless_call(proxy, upstream, store):
    legacy, legacy_received = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    stateless, stateless_received = (
        ClientRequest(proxy.port, make_call(2, _meta=STATELESS_META)),
        upstream.accept_request(),
    )
    legacy.close()
    stateless.close()
    assert stateless_received.is_closed_by_peer()
    legacy_received.send_response(make_success_reply(1))
    wait_until(lambda: len(store.get_records("outcome")) == 2)
    assert proxy.stop() == ["succeeded", "cancelled"]


@pytest.mark.parametrize(
    "status, body, result, operation, client_status",
    [
        (500, b"<html>", "http_error", "outcome_unknown", 500),
        (202, b"", "http_error", "outcome_unknown", 200),
        (401, b'{"error":"invalid_token"}', "http_error", "failed", 401),
        (400, encode_message(make_error_reply("server-error")), "http_error", "failed", 400),
        (404, encode_message(make_error_reply(None)), "protocol_error", "failed", 404),
        (500, encode_message(make_error_reply(1)), "protocol_error", "failed", 500),
        (200, encode_message(make_success_reply(2)), "malformed_reply", "failed", 200),
        (200, encode_message([make_success_reply(1)]), "malformed_reply", "failed", 200),
        (200, b"", "malformed_reply", "failed", 200),
        (302, b"", "http_error", "failed", 502),
    ],
)
def test_non_result_response_is_classified(proxy, upstream, store, status, body, result, operation, client_status):
    client = ClientRequest(proxy.port, make_call(1))
    upstream.accept_request().send_response(body, status, Location="/elsewhere")
    assert "error" in client.json()
    assert (client.status, client.get_header("Location")) == (client_status, None)
    assert proxy.stop() == [result]
    [outcome] = store.get_records("outcome")
    assert (outcome["operation"], outcome["http_status"]) == (operation, status)


def test_compressed_reply_is_recorded_decoded(proxy, upstream, store):
    client = ClientRequest(proxy.port, make_call(1), Accept_Encoding="gzip, br")
    received = upstream.accept_request()
    received.send_response(gzip.compress(encode_message(make_success_reply(1))), Content_Encoding="gzip")
    assert (client.json(), client.get_header("Content-Encoding")) == (make_success_reply(1), None)
    client = ClientRequest(proxy.port, make_call(2))
    upstream.accept_request().send_response(gzip.compress(b" " * (70 * MIB), 1), Content_Encoding="gzip")
    assert get_error_reason(client.json()) == "reply_too_large"
    assert proxy.stop() == ["succeeded", "reply_too_large"]
    assert store.get_records("outcome")[0]["content"] == encode_message(make_success_reply(1))


def test_redirect_is_new_call_and_must_be_same_origin(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1))
    upstream.accept_request().send_response(status=307, Location="/moved")
    received = upstream.accept_request()
    assert (received.target, received.json) == ("/moved", make_call(1))
    received.send_response(make_success_reply(1))
    assert client.json() == make_success_reply(1)

    with socket.create_server(("127.0.0.1", 0)) as other:
        client = ClientRequest(proxy.port, make_call(2))
        upstream.accept_request().send_response(status=307, Location=f"http://127.0.0.1:{other.getsockname()[1]}/")
        assert (get_error_reason(client.json()), client.get_header("Location")) == ("http_error", None)
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert proxy.stop() == ["http_error", "succeeded", "http_error"]


def test_redirect_loop_stops_at_retry_limit(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1))
    for _ in range(6):
        upstream.accept_request().send_response(status=308, Location="/mcp")
    assert client.status == 502
    assert proxy.stop() == 6 * ["http_error"]


@pytest.mark.parametrize("close_method", ["close", "reset"])
def test_call_is_not_retried_when_reused_connection_closes(proxy, upstream, close_method):
    client, first = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    first.send_response(make_success_reply(1))
    client.json()
    client, second = ClientRequest(proxy.port, make_call(2)), upstream.accept_request()
    getattr(second, close_method)()
    assert get_error_reason(client.json()) == "connection_lost"
    assert upstream.accept_request(timeout=0) is None
    assert proxy.stop() == ["succeeded", "connection_lost"]


def test_refused_connection_is_recorded_as_not_sent(start_proxy):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        proxy = start_proxy("--listen", "127.0.0.1:0", "--url", f"http://127.0.0.1:{bound.getsockname()[1]}/")
        assert get_error_reason(ClientRequest(proxy.port, make_call(1)).json()) == "not_sent"
        assert ClientRequest(proxy.port, make_notification("n")).status == 502
        assert ClientRequest(proxy.port, method="GET").status == 502
    assert proxy.stop() == ["not_sent"]


def test_truncated_event_is_recorded_as_connection_lost(proxy, upstream):
    client, received = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    received.start_stream(format_event(make_success_reply(1))[:-1])
    received.end_stream()
    assert get_error_reason(client.json()) == "connection_lost"
    assert proxy.stop() == ["connection_lost"]


def test_timeout_closes_both_streams(start_proxy, upstream):
    proxy = start_proxy("--listen", "127.0.0.1:0", "--url", upstream.url, "--timeout", "2")
    client, received = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    received.start_stream()
    assert get_error_reason(client.json()) == "timeout"
    assert received.is_closed_by_peer()
    assert proxy.stop() == ["timeout"]


def test_batch_is_forwarded_without_refused_element(proxy, upstream):
    client = ClientRequest(proxy.port, [make_call(1), make_call(None), make_call(2)])
    received = upstream.accept_request()
    assert received.json == [make_call(1), make_call(2)]
    received.send_response([make_success_reply(2), make_success_reply(1)])
    assert [response["id"] for response in client.json()] == [None, 2, 1]
    assert proxy.stop() == ["succeeded", "succeeded"]


def test_header_body_mismatch_is_refused(proxy, upstream, store):
    schema = {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
    client = ClientRequest(proxy.port, make_request(0, "tools/list", _meta=STATELESS_META))
    upstream.accept_request().send_response(make_reply(0, tools=[{"name": "é", "inputSchema": schema}]))
    client.json()
    valid_headers = dict(
        Mcp_Method="tools/call", Mcp_Name="=?base64?w6k=?=", Mcp_Param_Region="eu", Mcp_Param_Other="1"
    )
    message = make_call(1, "é", {"region": "eu"}, _meta=STATELESS_META)
    for invalid_headers in (
        {"Mcp_Name": "safe"},
        {"Mcp_Method": "ping"},
        {"Mcp_Param_Region": "us"},
        {"MCP_Protocol_Version": "2025-06-18"},
    ):
        client = ClientRequest(proxy.port, message, **{**valid_headers, **invalid_headers})
        assert (client.status, client.json()["error"]["code"]) == (400, -32020)
    client = ClientRequest(proxy.port, message, **valid_headers)  # stays open, since a disconnect cancels the call
    headers = upstream.accept_request().headers
    assert all(headers[name.replace("_", "-").lower()] == value for name, value in valid_headers.items())
    proxy.stop()
    assert [record["code"] for record in store.get_records("refusal")] == 4 * ["header_mismatch"]


def test_call_succeeds_after_cancellation_during_connect(proxy, upstream, store):
    """The second socket reuses the first one's file descriptor, which must be registered with epoll again."""

    def get_connecting_sockets():
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        return [row for row in rows if row[2].endswith(f":{port:04X}") and row[3] == "02"]

    upstream.listener.listen(0)
    port = upstream.listener.getsockname()[1]
    with socket.create_connection(("127.0.0.1", port)):  # fills the accept queue, so the next connect() blocks
        first = ClientRequest(proxy.port, make_call(1, _meta=STATELESS_META))
        wait_until(get_connecting_sockets)
        first.close()
        wait_until(lambda: store.get_records("outcome") and not get_connecting_sockets())
        second = ClientRequest(proxy.port, make_call(2))
        wait_until(get_connecting_sockets)
    upstream.listener.listen(16)
    upstream.accept_request().send_response(make_success_reply(2))
    assert second.json() == make_success_reply(2)


def test_header_path_and_query_secrets_are_not_logged(start_proxy, upstream, store):
    url = upstream.origin + "/s/path-secret-1/mcp?k=query%2Fsecret"
    proxy = start_proxy(
        "--listen", "127.0.0.1:0", "--url", url, "--header-env", "X-Pass=PASS", env={"PASS": "Bearer configured-secret"}
    )
    client = ClientRequest(
        proxy.port, make_call(1), Authorization="Bearer client-secret", Cookie="a=cookie-secret; b=1"
    )
    received = upstream.accept_request()
    assert received.headers["x-pass"] == "Bearer configured-secret"
    assert received.headers["authorization"] == "Bearer client-secret"
    echo = f"{received.target} query/secret path-secret-1 {received.headers} configured-secret client-secret"
    received.send_response(echo, 404)
    client.json()
    assert proxy.stop() == ["http_error"]
    assert b"secret" not in store.read_all_bytes() + proxy.stderr_path.read_bytes()


def test_partial_secrets_and_redirect_path_are_not_logged(start_proxy, upstream, store):
    url = upstream.url + "?bare-secret-1&k=secret7"
    proxy = start_proxy(
        "--listen", "127.0.0.1:0", "--url", url, "--header-env", "Cookie=C", env={"C": "sid=cookie-secret; b=1"}
    )
    client = ClientRequest(proxy.port, make_call(1), **{"X-Signature": "signed-secret"})
    upstream.accept_request().send_response("", 307, Location="/moved/path-secret-2")
    upstream.accept_request().send_response("bare-secret-1, secret7, cookie-secret, signed-secret, path-secret-2", 404)
    client.json()
    assert proxy.stop() == ["http_error"] * 2
    assert b"secret" not in store.read_all_bytes()


def test_unknown_sse_field_is_not_forwarded(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1))
    upstream.accept_request().start_stream(
        b"\xef\xbb\xbf" * 2 + b"data: " + encode_message(make_success_reply(1, "first")) + b"\n\n"
    )
    client.expect_bytes(b": " + b" " * len(encode_message(make_success_reply(1, "first"))))
    assert b"first" not in client.event_buffer
    assert proxy.stop() == ["recorder_stopped"]


def test_listener_enforces_access_checks(start_proxy, upstream):
    token = "0123456789abcdef"
    proxy = start_proxy(
        "--listen",
        "127.0.0.1:0",
        "--url",
        upstream.url,
        "--token-env",
        "T",
        "--allow-host",
        "mcp.example",
        "--allow-origin",
        "https://app.example",
        env={"T": token},
    )
    valid_headers = {"Authorization": f"Bearer {token}"}
    for status, overrides in [
        (401, {"Authorization": None}),
        (401, {"Authorization": f"Bearer {token}0"}),
        (403, {"Host": "evil.example"}),
        (403, {"Host": "127.0.0.1.evil.example"}),
        (403, {"Host": None}),
        (403, {"Origin": "http://evil.example"}),
        (403, {"Origin": "http://localhost:1"}),
        (403, {"Origin": "null"}),
        (404, {"path": "/other"}),
        (405, {"method": "PUT"}),
        (415, {"Content_Type": "text/plain"}),
        (415, {"Content_Type": "application/json; charset=utf-7"}),
        (415, {"Content_Type": "application/json; charset=utf-7; x=utf-8"}),
        (415, {"Content_Encoding": "gzip"}),
    ]:
        assert ClientRequest(proxy.port, make_call(1), **{**valid_headers, **overrides}).status == status, overrides
    preflight = ClientRequest(proxy.port, method="OPTIONS", Origin="https://app.example")
    assert (preflight.status, preflight.get_header("Access-Control-Allow-Origin")) == (204, "https://app.example")
    for overrides in ({"Host": "MCP.example:443"}, {"Origin": f"http://localhost:{proxy.port}"}):
        client, received = (
            ClientRequest(proxy.port, make_call(1), **valid_headers, **overrides),
            upstream.accept_request(),
        )
        assert not {"authorization", "origin"} & set(received.headers)
        received.send_response(make_success_reply(1))
        assert client.status == 200
    assert proxy.stop() == 2 * ["succeeded"]


@pytest.mark.parametrize(
    "framing, body",
    [
        (b"Content-Length: 2\r\nContent-Length: 9", b"{}"),
        (b"Content-Length: +2", b"{}"),
        (b"Content-Length : 2", b"{}"),
        (b"Transfer-Encoding: gzip, chunked", b"2\r\n{}\r\n0\r\n\r\n"),
        (b"Transfer-Encoding: chunked\r\nContent-Length: 2", b"2\r\n{}\r\n0\r\n\r\n"),
        (b"Content-Length: 2\r\nMcp-Name: a\r\nMcp-Name: b", b"{}"),
    ],
)
def test_ambiguous_framing_is_rejected(proxy, upstream, framing, body):
    prefix = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    client = ClientRequest(proxy.port, raw=prefix + framing + b"\r\n\r\n" + body)
    assert client.status == 400 and client.is_closed_by_peer()
    assert upstream.accept_request(timeout=0) is None
    assert proxy.stop() == []


def test_pipelined_requests_are_answered_in_order(proxy, upstream):
    prefix = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    bodies = [encode_message(make_call(id, arguments={"x": "y" * 50_000})) for id in (1, 2)]
    client = ClientRequest(proxy.port, raw=b"".join(prefix % len(body) + body for body in bodies))
    for id in (1, 2):
        upstream.accept_request().send_response(make_success_reply(id))
        client.status_code = None
        assert client.json() == make_success_reply(id)
    assert proxy.stop() == 2 * ["succeeded"]


def test_memory_is_bounded_with_stalled_client(proxy, upstream):
    client, received = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    received.start_stream()
    block, sent = b":" + b"x" * 65533 + b"\n\n", 0
    received.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        while sent < 200 * MIB:
            received.write(block)
            sent += len(block)
    assert SANITIZED or get_peak_memory(proxy.process.pid) < 32 * MIB
    for _ in range(sent // len(block)):
        client.expect_bytes(block)
    assert proxy.stop() == ["recorder_stopped"]


def test_unterminated_event_is_aborted_at_size_limit(proxy, upstream):
    client, received = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    received.start_stream(b"data: ")
    with pytest.raises(ConnectionError):
        for _ in range(200):
            received.write(b"x" * MIB)
    assert get_error_reason(client.json()) == "reply_too_large"
    assert proxy.stop() == ["reply_too_large"]


def test_signal_sends_error_to_pending_clients(proxy, upstream):
    client, _ = ClientRequest(proxy.port, make_call(1)), upstream.accept_request()
    assert proxy.stop() == ["recorder_stopped"]
    assert (get_error_reason(client.json()), proxy.process.returncode) == ("recorder_stopped", 0)


def test_large_request_and_reply_are_forwarded(proxy, upstream):
    text = "x" * (10 * MIB)
    client, received = ClientRequest(proxy.port, make_call(1, arguments={"x": text})), upstream.accept_request()
    assert received.json == make_call(1, arguments={"x": text})
    writer = threading.Thread(target=received.start_stream, args=[format_event(make_success_reply(1, text))])
    writer.start()
    assert client.json() == make_success_reply(1, text)
    writer.join()
    assert proxy.stop() == ["succeeded"]


def test_oversized_request_is_recorded_as_refusal(proxy, store):
    client = ClientRequest(proxy.port, make_call(1, arguments={"x": "y" * (64 * MIB)}))
    assert (client.status, client.json()["id"]) == (413, 1)
    assert proxy.stop() == []
    assert [("body" in r, r["code"]) for r in store.get_records("refusal")] == [(False, "too_large")]


def test_error_without_id_is_attributed_to_only_call(proxy, upstream):
    client = ClientRequest(proxy.port, make_call(1))
    upstream.accept_request().start_stream(format_event(make_error_reply(None)))
    assert client.read_message() == make_error_reply(1)
    assert proxy.stop() == ["protocol_error"]


@pytest.mark.parametrize("type, frame", [("application/json", encode_message), ("text/event-stream", format_event)])
def test_response_charset_is_not_forwarded(proxy, upstream, type, frame):
    client = ClientRequest(proxy.port, make_call(1))
    upstream.accept_request().send_response(frame(make_success_reply(1)), Content_Type=f"{type}; charset=utf-7")
    assert (client.json(), client.get_header("Content-Type")) == (make_success_reply(1), type)
