"""The proxy between HTTP clients and a stdio server, for which it acts as the HTTP server."""

import pytest

from support.proxy import (
    STATELESS_META,
    encode_message,
    get_error_reason,
    is_running,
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
from support.raw_http import ClientRequest

SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"


@pytest.fixture
def proxy(start_proxy):
    return start_proxy("--listen", "127.0.0.1:0")


def open_session(proxy):
    client, server = ClientRequest(proxy.port, make_initialize_request()), proxy.accept_server()
    assert server.receive() == make_initialize_request()
    server.send(make_initialize_reply())
    assert client.json() == make_initialize_reply()
    return server, {"Mcp_Session_Id": client.get_header("Mcp-Session-Id")}


def send_stateless_request(proxy, message):
    headers = {"MCP_Protocol_Version": "2026-07-28", "Mcp_Method": message["method"]}
    return ClientRequest(proxy.port, message, Mcp_Name=message["params"].get("name"), **headers)


def test_session_has_dedicated_process(proxy, store):
    (first, first_id), (second, second_id) = open_session(proxy), open_session(proxy)
    assert first.pid != second.pid
    first_client = ClientRequest(proxy.port, make_call(1, "a"), **first_id)
    assert first.receive() == make_call(1, "a")
    second_client = ClientRequest(proxy.port, b'{"id":1,\r\n"method":"tools/call","params":{"name":"b"}}', **second_id)
    assert second.read_line() == b'{"id":1,  "method":"tools/call","params":{"name":"b"}}'
    assert get_error_reason(ClientRequest(proxy.port, make_call(1), **first_id).json()) == "id_in_flight"
    first.send(make_success_reply(1))
    assert first_client.json() == make_success_reply(1)
    second.exit(1)
    assert get_error_reason(second_client.json()) == "server_exited"
    assert ClientRequest(proxy.port, make_call(2), **second_id).status == 404

    assert ClientRequest(proxy.port, method="DELETE", **first_id).status == 200
    assert first.read_line() is None
    assert ClientRequest(proxy.port, make_call(2), **first_id).status == 404
    assert proxy.stop() == ["succeeded", "server_exited"]
    assert len({record["session"] for record in store.get_records("call")}) == 2
    assert first_id["Mcp_Session_Id"].encode() not in store.read_all_bytes()
    assert not is_running(first.pid)


def test_server_messages_are_routed_to_matching_stream(proxy, store):
    server, session = open_session(proxy)
    changed = make_notification("notifications/tools/list_changed")
    server.send(changed)
    wait_until(lambda: store.get_records("message")[-1]["content"] == encode_message(changed))
    event_stream = ClientRequest(proxy.port, method="GET", **session)
    assert event_stream.read_message() == changed

    first = ClientRequest(proxy.port, make_call(1, _meta={"progressToken": "p"}), **session)
    server.read_line()
    second = ClientRequest(proxy.port, make_call(2), **session)
    server.read_line()
    progress, sampling = (
        make_notification("notifications/progress", progressToken="p"),
        make_request(1, "sampling/createMessage"),
    )
    server.send(progress, changed, sampling)
    assert (first.read_message(), event_stream.read_message(), second.read_message()) == (progress, changed, sampling)
    assert ClientRequest(proxy.port, make_reply(1), **session).status == 202
    assert server.receive() == make_reply(1)
    server.send([make_success_reply(2), make_success_reply(1)])
    assert (first.read_message(), first.read_message(), second.read_message()) == (
        make_success_reply(1),
        None,
        make_success_reply(2),
    )
    server.exit()
    assert event_stream.read_message() is None
    assert proxy.stop() == 2 * ["succeeded"]


def test_batch_replies_are_joined_in_one_response(proxy):
    server, session = open_session(proxy)
    client = ClientRequest(proxy.port, [make_call(1), make_notification("n"), make_call(2)], **session)
    server.read_line()
    server.send(make_success_reply(2), make_error_reply(1))
    assert client.json() == [make_success_reply(2), make_error_reply(1)]
    assert proxy.stop() == ["protocol_error", "succeeded"]


def test_reply_is_recorded_after_client_disconnects(proxy, store):
    server, session = open_session(proxy)
    client = ClientRequest(proxy.port, make_call(1), **session)
    server.read_line()
    client.close()
    assert ClientRequest(proxy.port, make_notification("marker"), **session).status == 202
    assert server.receive() == make_notification("marker")
    server.send(make_success_reply(1))
    wait_until(lambda: store.get_records("outcome"))
    assert proxy.stop() == ["succeeded"]


def test_request_without_session_is_rejected(proxy, store):
    assert ClientRequest(proxy.port, make_call(1)).status == 400
    assert ClientRequest(proxy.port, b"{").json()["error"]["code"] == -32700
    assert ClientRequest(proxy.port, method="GET").status == 405
    assert proxy.stop() == []
    assert [record["code"] for record in store.get_records("refusal")] == ["no_session", "not_json"]


def test_stateless_clients_share_process_and_keep_ids(proxy):
    message = make_call("same", _meta={**STATELESS_META, "progressToken": "same"})
    first, server = send_stateless_request(proxy, message), proxy.accept_server()
    first_sent = server.receive()
    second, second_sent = send_stateless_request(proxy, message), server.receive()
    assert first_sent["id"] != second_sent["id"]
    token = second_sent["params"]["_meta"]["progressToken"]
    server.send(make_notification("notifications/message", data="unroutable"))
    server.send(
        make_notification("notifications/progress", progressToken=token), make_success_reply(second_sent["id"], "2")
    )
    assert second.read_message() == make_notification("notifications/progress", progressToken="same")
    assert second.read_message() == make_success_reply("same", "2")
    server.send(make_error_reply(first_sent["id"], -32601))
    assert (first.status, first.json()) == (404, make_error_reply("same", -32601))

    subscription = send_stateless_request(proxy, make_request("sub", "subscriptions/listen", _meta=STATELESS_META))
    server.send(make_notification("n", _meta={SUBSCRIPTION: server.receive()["id"]}))
    assert subscription.read_message() == make_notification("n", _meta={SUBSCRIPTION: "sub"})
    assert ClientRequest(proxy.port, message).json()["error"]["code"] == -32020
    assert proxy.stop() == ["protocol_error", "succeeded"]


def test_stateless_disconnect_sends_cancellation(proxy):
    client, server = send_stateless_request(proxy, make_call("a", _meta=STATELESS_META)), proxy.accept_server()
    sent = server.receive()
    client.close()
    cancellation = server.receive()
    assert (cancellation["method"], cancellation["params"]["requestId"]) == ("notifications/cancelled", sent["id"])
    assert proxy.stop() == ["cancelled"]


def test_max_sessions_rejects_new_session(start_proxy):
    proxy = start_proxy("--listen", "127.0.0.1:0", "--max-sessions", "1")
    client, server = ClientRequest(proxy.port, make_initialize_request()), proxy.accept_server()
    assert ClientRequest(proxy.port, make_initialize_request()).status == 503
    server.read_line()
    server.send(make_error_reply(0))
    assert (client.json(), client.get_header("Mcp-Session-Id")) == (make_error_reply(0), None)
    assert server.read_line() is None, "a failed handshake ends its process"
    assert proxy.stop() == []


def test_idle_session_times_out(start_proxy):
    proxy = start_proxy("--listen", "127.0.0.1:0", "--idle-timeout", "0.05")
    server, session = open_session(proxy)
    assert server.read_line() is None
    assert ClientRequest(proxy.port, make_call(1), **session).status == 404
    assert proxy.stop() == []
