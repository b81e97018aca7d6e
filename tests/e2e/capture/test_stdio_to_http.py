"""The proxy between a stdio client and an HTTP server, for which it acts as the HTTP client."""

import http.server
import shutil
import ssl
import sys
import threading

import pytest

from support import CAPTURE, run_process
from support.proxy import (
    STATELESS_META,
    encode_message,
    get_error_reason,
    make_call,
    make_error_reply,
    make_initialize_reply,
    make_initialize_request,
    make_notification,
    make_reply,
    make_request,
    make_success_reply,
)
from support.raw_http import format_event


@pytest.fixture
def proxy(start_proxy, upstream):
    return start_proxy("--url", upstream.url)


def serve_handshake(upstream, session):
    received = upstream.accept_request()
    assert received.json == make_initialize_request() and "mcp-session-id" not in received.headers
    received.send_response(make_initialize_reply(), Mcp_Session_Id=session)
    received = upstream.accept_request()
    assert received.json["method"] == "notifications/initialized"
    received.send_response(status=202)


def accept_get_and_post(upstream):
    """Returns the long-lived GET and the next POST, which may arrive in either order."""
    received = {item.method: item for item in (upstream.accept_request(), upstream.accept_request())}
    return received["GET"], received["POST"]


def start_session(proxy, upstream):
    """Starts a session with a call sent before the handshake ends. Returns the GET and the POST of that call."""
    proxy.client.send(make_initialize_request(), make_notification("notifications/initialized"), make_call(1))
    serve_handshake(upstream, "first-session")
    assert proxy.client.receive() == make_initialize_reply()
    return accept_get_and_post(upstream)


def test_session_sends_headers_and_final_delete(proxy, upstream, store):
    event_stream, received = start_session(proxy, upstream)
    for item in (event_stream, received):
        assert item.headers["mcp-session-id"] == "first-session"
        assert item.headers["mcp-protocol-version"] == "2025-06-18"
    event_stream.start_stream(format_event(make_request(1, "roots/list")))
    assert proxy.client.receive() == make_request(1, "roots/list")
    proxy.client.send(make_reply(1, roots=[]))
    upstream.accept_request().send_response(status=202)
    received.send_response(b'{"jsonrpc":"2.0",\r\n"id":1,"result":{"content":[]}}')
    assert proxy.client.read_line() == b'{"jsonrpc":"2.0",  "id":1,"result":{"content":[]}}'

    proxy.client.sink.close()
    received = upstream.accept_request()
    assert (received.method, received.headers["mcp-session-id"]) == ("DELETE", "first-session")
    received.send_response()
    assert (proxy.wait(), proxy.client.read_line()) == (0, None)
    assert store.get_results() == ["succeeded"]


def test_interrupted_streams_are_resumed(proxy, upstream):
    event_stream, received = start_session(proxy, upstream)
    event_stream.start_stream(b"retry: 10\nid: s1\n\n")
    event_stream.close()
    event_stream = upstream.accept_request()
    assert event_stream.headers["last-event-id"] == "s1"
    event_stream.send_response(status=405)

    received.start_stream(b"retry: 10\nid: e1\ndata:\n\n")
    received.end_stream()
    resumed = upstream.accept_request()
    assert (resumed.method, resumed.headers["last-event-id"]) == ("GET", "e1")
    resumed.start_stream(format_event(make_success_reply(1), "e2"))
    assert proxy.client.receive() == make_success_reply(1)
    assert resumed.is_closed_by_peer()

    proxy.client.send(make_call(2))
    received = upstream.accept_request()
    received.start_stream(b"retry: 10\nid: e3\ndata:\n\n")
    received.end_stream()
    upstream.accept_request().send_response(status=405)
    assert get_error_reason(proxy.client.receive()) == "connection_lost"
    assert proxy.stop() == ["succeeded", "connection_lost"]


def test_expired_session_is_renewed_and_retry_is_new_call(proxy, upstream, store):
    _, received = start_session(proxy, upstream)
    expired_id = received.headers["mcp-session-id"]
    received.send_response({**make_error_reply(None, -32001), "note": f"{expired_id} is not known"}, 404)
    serve_handshake(upstream, "second-session")
    _, received = accept_get_and_post(upstream)
    assert (received.json, received.headers["mcp-session-id"]) == (make_call(1), "second-session")
    received.send_response(make_success_reply(1))
    assert proxy.client.receive() == make_success_reply(1)
    assert proxy.stop() == ["protocol_error", "succeeded"]
    assert expired_id.encode() not in store.read_all_bytes() and b"[masked] is not known" in store.read_all_bytes()


def test_handshake_redirect_applies_to_later_calls(proxy, upstream):
    proxy.client.send(make_initialize_request(), make_call(1))
    upstream.accept_request().send_response(status=307, Location=upstream.origin + "/mcp/")
    for response in (make_initialize_reply(), make_success_reply(1)):
        received = upstream.accept_request()
        assert received.target == "/mcp/"
        received.send_response(response)
        assert proxy.client.receive() == response
    assert proxy.stop() == ["succeeded"]


def test_stateless_headers_are_derived_from_body(proxy, upstream):
    def make_annotation(name):
        return {"x-mcp-header": name}

    properties = {
        "a": make_annotation("A"),
        "n": make_annotation("N"),
        "none": make_annotation("None"),
        "bad": make_annotation("B\r\nX"),
        "deep": {"properties": {"flag": make_annotation("Flag")}},
    }
    proxy.client.send(make_request(0, "tools/list", _meta=STATELESS_META))
    upstream.accept_request().send_response(
        make_reply(0, tools=[{"name": "tool", "inputSchema": {"properties": properties}}])
    )
    proxy.client.receive()
    arguments = {"a": "x\r\nHost: y", "n": 42.0, "none": None, "bad": "1", "deep": {"flag": False}}
    proxy.client.send(make_call(1, arguments=arguments, _meta=STATELESS_META))
    received = upstream.accept_request()
    assert {name: value for name, value in received.headers.items() if name.startswith("mcp-")} == {
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": "tools/call",
        "mcp-name": "tool",
        "mcp-param-a": "=?base64?eA0KSG9zdDogeQ==?=",
        "mcp-param-n": "42",
        "mcp-param-flag": "false",
    }
    proxy.client.send(make_notification("notifications/cancelled", requestId=1))
    assert received.is_closed_by_peer()
    assert proxy.stop() == ["cancelled"]
    assert upstream.accept_request(timeout=0) is None


def test_http_error_is_forwarded_with_client_id(proxy, upstream):
    proxy.client.send(make_call("a"))
    upstream.accept_request().send_response(make_error_reply("server-error", -32600), 400)
    assert proxy.client.receive() == make_error_reply("a", -32600)
    proxy.client.send(make_call("b"))
    upstream.accept_request().send_response(b"<html>\n", 503)
    response = proxy.client.receive()
    assert response["id"] == "b" and "503" in response["error"]["message"]
    assert proxy.stop() == ["http_error", "http_error"]


def test_reply_matches_only_its_exchange(proxy, upstream):
    proxy.client.send(make_call(1))
    first = upstream.accept_request()
    proxy.client.send(make_call(2))
    upstream.accept_request().start_stream(
        format_event(make_success_reply(1, "wrong")), format_event(make_success_reply(2))
    )
    assert proxy.client.receive() == make_success_reply(2)
    first.send_response(make_error_reply(1))
    assert proxy.client.receive() == make_error_reply(1)
    assert proxy.stop() == ["protocol_error", "succeeded"]


def test_plain_http_ignores_proxy_variables(start_proxy, upstream):
    variables = {"http_proxy": upstream.origin, "all_proxy": upstream.origin, "no_proxy": "", "NO_PROXY": ""}
    start_proxy("--url", upstream.url, env=variables).client.send(make_call(1))
    assert upstream.accept_request().target == "/mcp", "an HTTP proxy would receive the absolute URL"


class SuccessHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(encode_message(make_success_reply(1))))
        self.wfile.write(encode_message(make_success_reply(1)))


def test_tls_certificate_is_verified(start_proxy, store, tmp_path):
    certificate, key = tmp_path / "ca.pem", tmp_path / "ca.key"
    run_process(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-subj",
        "/CN=test",
        "-days",
        "2",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        key,
        "-out",
        certificate,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), SuccessHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for host, options in [
            ("127.0.0.1", []),
            ("localhost", ["--ca-file", certificate]),
            ("127.0.0.1", ["--ca-file", certificate]),
        ]:
            proxy = start_proxy("--url", f"https://{host}:{server.server_port}/", *options)
            proxy.client.send(make_call(1))
            proxy.client.receive()
            proxy.stop()
        server.shutdown()
    assert store.get_results() == ["not_sent", "not_sent", "succeeded"]


def test_open_notification_stream_does_not_block_calls(proxy, upstream):
    proxy.client.send(make_notification("notifications/initialized"), make_call(1))
    upstream.accept_request().start_stream()
    accept_get_and_post(upstream)[1].send_response(make_success_reply(1))
    assert proxy.client.receive() == make_success_reply(1)
    assert proxy.stop() == ["succeeded"]


def test_ipv6_zone_is_preserved(store):
    """Runs in a private network namespace whose loopback interface has a link-local address."""
    unshare_command = ["unshare", "--net", "--map-root-user"]
    script = """
import fcntl, socket, struct, subprocess, sys
SET_FLAGS, SET_ADDRESS, LOOPBACK = 0x8914, 0x8916, 1
try:
    listener = socket.socket(socket.AF_INET6)
    fcntl.ioctl(listener, SET_FLAGS, struct.pack("16sh22x", b"lo", 1))
    fcntl.ioctl(listener, SET_ADDRESS, socket.inet_pton(socket.AF_INET6, "fe80::1") + struct.pack("Ii", 64, LOOPBACK))
    listener.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND, since the address is tentative at first
    listener.bind(("fe80::1", 8000, 0, LOOPBACK))
except OSError:
    sys.exit()
listener.listen()
listener.settimeout(20)
with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, bufsize=0) as proxy:
    proxy.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\\n')
    print(listener.accept()[0].recv(9))
"""
    if not shutil.which("unshare") or run_process(*unshare_command, "true").returncode != 0:
        pytest.skip("requires a network namespace")
    result = run_process(
        *unshare_command,
        sys.executable,
        "-c",
        script,
        CAPTURE,
        "proxy",
        *store.options,
        "--url",
        "http://[fe80::1%25lo]:8000/mcp",
    )
    if result.returncode == 0 and not result.stdout:
        pytest.skip("requires IPv6")
    assert b"POST /mcp" in result.stdout, result.stderr
