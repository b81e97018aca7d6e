"""Chunked responses, responses built by background jobs, and long timeouts."""

import http.client
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.faults import make_fault_environment
from support.gateway import sign_in_client
from support.mock_mcp_server import make_text_result, make_tool

TOOL_NAMES = [f"t{n}" for n in range(3)]


@pytest.fixture
def gateway_with_large_tool_list(gateway, servers):
    """Five connections with 4.5 MB of tools each, more than the socket buffers. Connection "b" has none enabled."""
    server = servers(tools=[make_tool(name, "x" * 1_500_000) for name in TOOL_NAMES])
    for name in "abcde":
        gateway.connect_server(server, name=name, effect=None if name == "b" else "read")
    return gateway


def test_large_list_is_complete(gateway_with_large_tool_list):
    enabled = [f"{prefix}__{name}" for prefix in "acde" for name in TOOL_NAMES]
    for revision in ("2025-06-18", "2026-07-28"):
        response = sign_in_client(gateway_with_large_tool_list, revision=revision).send_rpc("tools/list")
        assert [item["name"] for item in response["result"]["tools"]][:13] == [*enabled, "ardyn__search_receipts"]
        assert response.headers["Transfer-Encoding"] == "chunked" and ("ttlMs" in response["result"]) == (
            revision > "2026"
        )
    for query, count in (("", 15), ("?state=discovered", 3), ("?state=disabled", 0)):
        assert [
            len(item["description"])
            for item in gateway_with_large_tool_list.call_rest("GET", f"/capabilities{query}")["capabilities"]
        ] == [1_500_000] * count
    assert gateway_with_large_tool_list.call_rest("GET", "/capabilities", user="bob").json == {"capabilities": []}
    assert gateway_with_large_tool_list.call_rest("GET", "/capabilities?state=enable").status_and_code == (
        400,
        "invalid_request",
    )
    client = sign_in_client(gateway_with_large_tool_list, revision="2025-03-26")
    client.path += "?servers=a"
    responses = client.post_message(
        [client.build_request(method)[2] for method in ("tools/list", "tools/list", "ping")]
    ).json
    assert (
        len(responses[0]["result"]["tools"]) == 3
        and "too large" in responses[1]["error"]["message"]
        and responses[2]["result"] == {}
    )


@pytest.mark.parametrize("connection_header", ["close", "Keep-Alive"])
def test_large_list_is_complete_over_http_1_0(gateway_with_large_tool_list, connection_header):
    with socket.create_connection(("127.0.0.1", int(gateway_with_large_tool_list.port)), timeout=30) as connection:
        connection.sendall(
            f"GET /v1/capabilities HTTP/1.0\r\nHost: 127.0.0.1\r\nConnection: {connection_header}\r\n"
            f"Authorization: Bearer {gateway_with_large_tool_list.tokens['alice']}\r\n\r\n".encode()
        )
        with closing(http.client.HTTPResponse(connection)) as response:
            response.begin()
            assert len(json.load(response)["capabilities"]) == 15


def test_large_list_respects_backpressure(gateway_with_large_tool_list):
    request = (
        "GET",
        "/v1/capabilities",
        None,
        {"Authorization": f"Bearer {gateway_with_large_tool_list.tokens['alice']}"},
    )
    connections = [gateway_with_large_tool_list.open_request(*request) for _ in range(3)]
    slow, dropped, stalled = (connection.getresponse() for connection in connections)
    dropped.close()
    connections[1].close()
    last_connection_id = gateway_with_large_tool_list.call_rest("GET", "/connections")["connections"][-1]["id"]
    gateway_with_large_tool_list.call_rest("POST", f"/connections/{last_connection_id}/revoke").assert_status()
    assert [item["state"] for item in json.load(slow)["capabilities"][-4:]] == ["enabled", *["revoked"] * 3]
    gateway_with_large_tool_list.stop()
    stalled.close()


@pytest.mark.parametrize("revoked", ["token", "user"])
def test_large_list_aborts_when_access_is_revoked(gateway_with_large_tool_list, revoked):
    (token,) = gateway_with_large_tool_list.call_rest("GET", "/tokens")["tokens"]
    with closing(
        gateway_with_large_tool_list.open_request(
            "GET", "/v1/capabilities", None, {"Authorization": f"Bearer {gateway_with_large_tool_list.tokens['alice']}"}
        )
    ) as connection:
        response = connection.getresponse()
        assert (
            gateway_with_large_tool_list.run_command(
                *{"token": ("token", "revoke", token["id"]), "user": ("user", "disable", "alice")}[revoked]
            ).returncode
            == 0
        )
        with pytest.raises(http.client.IncompleteRead):
            response.read()


@pytest.mark.threads
def test_large_receipt_is_identical_in_rest_and_mcp_under_concurrency(stopped_gateway, server):
    gateway = stopped_gateway.start("--calls-per-minute", 10**6)
    capability = gateway.connect_server(server)["read_note"]

    def call_and_read(client):
        note = client.id + '\n"\u00e9\u2028' * 10_000
        receipt = gateway.invoke_capability(capability, {"note_id": note})["receipt_id"]
        assert receipt in [item["id"] for item in gateway.call_rest("GET", "/receipts?tool=read_note")["receipts"]]
        exported = gateway.call_rest("GET", f"/receipts/{receipt}/export").assert_status()
        assert json.loads(exported["entries"][0]["content"]["text"])["params"]["arguments"] == {"note_id": note}
        fetched, verified = (
            client.call_tool(f"ardyn__{name}_receipt", {"id": receipt})["result"]["content"][0]["text"]
            for name in ("fetch", "verify")
        )
        assert (
            exported.text
            == fetched
            == client.send_rpc("resources/read", uri=f"ardyn://receipts/{receipt}")["result"]["contents"][0]["text"]
        )
        assert (
            json.loads(verified)["receipts"][0]["verdict"] == "SUPPORTED"
            and gateway.call_rest("GET", "/tokens")["tokens"]
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call_and_read, [sign_in_client(gateway) for _ in range(4)] * 3))


@pytest.fixture
def gateway_with_fake_clock(stopped_gateway, tmp_path):
    """A gateway with `advance_clock_to(seconds)`, which sets its clock offset after it has read all pending input."""

    def advance_clock_to(seconds):
        stopped_gateway.send_request("GET", "/verify").assert_status()
        os.truncate(clock_offset_file, seconds)
        stopped_gateway.send_request("GET", "/verify").assert_status()

    (clock_offset_file := tmp_path / "clock_offset").touch()
    stopped_gateway.advance_clock_to = advance_clock_to
    return stopped_gateway.start(env=make_fault_environment("offset_clock:0", clock_offset_file))


@pytest.mark.parametrize(
    "method, expected_text",
    [("elicitation/create", '"result": {"action": "decline"}'), ("sampling/createMessage", '"code": -1,')],
)
def test_server_request_times_out_after_two_minutes(gateway_with_fake_clock, server, method, expected_text):
    server.add_tool(
        "request_input",
        lambda request, _: make_text_result(json.dumps(request.send_request_to_client(method, message="Who?"))),
    )
    gateway_with_fake_clock.connect_server(server)
    client = sign_in_client(gateway_with_fake_clock, sampling={}, elicitation={})
    answered, ignored = (
        client.stream_call("field-notes__request_input"),
        client.stream_call("field-notes__request_input"),
    )
    first, second = next(answered), next(ignored)
    gateway_with_fake_clock.advance_clock_to(90)  # exceeds the call timeout, which is suspended during a server request
    client.post_message({"jsonrpc": "2.0", "id": first["id"], "result": {"in": "time"}}).assert_status(202)
    assert '{"in": "time"}' in next(answered)["result"]["content"][0]["text"]
    gateway_with_fake_clock.advance_clock_to(121)
    assert next(ignored) == {
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": second["id"]},
    }
    result = next(ignored)["result"]
    assert (
        expected_text in result["content"][0]["text"]
        and gateway_with_fake_clock.verify_receipt(result["_meta"]["ardyn/receipt_id"])["verdict"] == "SUPPORTED"
    )


@pytest.mark.parametrize(
    "send_times, expected_status_line",
    [((90, 180, 270), b"HTTP/1.1 200"), ((90, 180, 270, 301), b""), ((121,), b"")],
    ids=["within limits", "total timeout", "idle timeout"],
)
def test_upload_has_total_and_idle_timeouts(gateway_with_fake_clock, send_times, expected_status_line):
    with closing(socket.create_connection(("127.0.0.1", int(gateway_with_fake_clock.port)), timeout=30)) as connection:
        connection.sendall(b"POST /verify HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(send_times))
        for seconds in send_times:
            gateway_with_fake_clock.advance_clock_to(seconds)
            connection.sendall(b"{")
        try:
            assert connection.recv(12) == expected_status_line
        except ConnectionResetError:
            assert not expected_status_line
