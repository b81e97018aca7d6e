"""Forwarding and recording between a stdio client and a stdio server."""

import json
import threading

import pytest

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
    wait_until,
)

MIB = 1 << 20
TOOL = {"name": "tool", "description": "first", "inputSchema": {"type": "object"}}


def test_call_record_has_session_metadata(start_proxy, store):
    proxy = start_proxy("--name", "notes", "--actor", "ada", "--label", 'commit=ab"c', "--label", "a=")
    proxy.assert_forwarded_to_server(make_initialize_request())
    proxy.assert_forwarded_to_client(make_initialize_reply())
    proxy.assert_forwarded_to_server(make_request(1, "tools/list"))
    proxy.assert_forwarded_to_client(make_reply(1, tools=[TOOL]))
    proxy.assert_forwarded_to_server(make_call("a"))
    assert len(store.get_records("call")) == 1, "the call must be logged before the server receives it"
    proxy.assert_forwarded_to_client(make_success_reply("a"))
    assert len(store.get_records("outcome")) == 1, "the outcome must be logged before the client receives it"
    assert proxy.stop() == ["succeeded"]

    [call_record], [contract] = store.get_records("call"), store.get_records("contract")
    expected = dict(
        server="notes",
        tool="tool",
        rpc_id='"a"',
        transport="stdio",
        actor="declared:ada",
        protocol="2025-06-18",
        client="client/1",
        server_info="server/3",
        contract=contract["contract"],
    )
    assert {name: call_record[name] for name in expected} == expected
    assert "/" not in call_record["endpoint"]
    assert contract["content"] == encode_message(TOOL)
    assert store.get_records("open")[0]["labels"] == {"commit": 'ab"c', "a": ""}


def test_stateless_call_needs_no_handshake(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1, _meta=STATELESS_META))
    proxy.assert_forwarded_to_client(make_reply(1, resultType="input_required", requestState="s"))
    proxy.assert_forwarded_to_server(make_call(2, _meta=STATELESS_META, requestState="s"))
    proxy.assert_forwarded_to_client(make_reply(2, resultType="complete", structuredContent=0))
    assert proxy.stop() == ["input_required", "succeeded"]
    assert {(c["protocol"], c["client"]) for c in store.get_records("call")} == {("2026-07-28", "modern/2")}


def test_contract_is_recorded_again_only_when_changed(proxy, store):
    for id, tool in enumerate([TOOL, {**TOOL, "_meta": {"a": 1}}, {**TOOL, "description": "second"}]):
        proxy.assert_forwarded_to_server(make_request(id, "tools/list"))
        proxy.assert_forwarded_to_client(make_reply(id, tools=[tool, 7, {"name": 1}]))
    proxy.assert_forwarded_to_server(make_call(9))
    proxy.stop()
    first, second = (record["contract"] for record in store.get_records("contract"))
    assert first != second == store.get_records("call")[0]["contract"]


def test_message_bytes_are_preserved(proxy, store):
    request_bytes = (
        rb'{ "method":"tools\u002fcall","id":9007199254740993,'
        rb'"params":{"name":"t\ud800","arguments":{"n":1.10,"e":1e400}}}'
    )
    reply_bytes = rb'{"result":{"content":[],"x":"\ud800\u0000","y":-0.0},"id":9007199254740993,"jsonrpc":"2.0"} '
    proxy.assert_forwarded_to_server(request_bytes)
    proxy.assert_forwarded_to_client(reply_bytes)
    assert proxy.stop() == ["succeeded"]
    [call_record], [outcome] = store.get_records("call"), store.get_records("outcome")
    assert (call_record["content"], outcome["content"]) == (request_bytes, reply_bytes)
    assert (call_record["rpc_id"], call_record["tool"]) == ("9007199254740993", "t\ufffd")


def test_carriage_returns_are_normalized(proxy, store):
    proxy.client.send(b"", b"  \r", b'{"id":1,\r"method":"tools/call","params":{"name":"t"}}\r')
    expected = b'{"id":1, "method":"tools/call","params":{"name":"t"}}'
    assert proxy.server.read_line() == expected
    proxy.server.send(b'{"jsonrpc":"2.0",\r"id":1,"result":{"content":[]}}\r')
    assert proxy.client.read_line() == b'{"jsonrpc":"2.0", "id":1,"result":{"content":[]}}'
    assert proxy.stop() == ["succeeded"]
    assert store.get_records("call")[0]["content"] == expected


def test_concurrent_calls_are_matched_by_id_and_direction(proxy, store):
    for id in (1, "1", 0):
        proxy.assert_forwarded_to_server(make_call(id))
    proxy.assert_forwarded_to_client(make_request(1, "sampling/createMessage"))
    proxy.assert_forwarded_to_client(make_notification("notifications/progress", progressToken=1, progress=0.5))
    proxy.assert_forwarded_to_server(make_reply(1, role="assistant"))
    proxy.assert_forwarded_to_client(make_error_reply(0))
    proxy.assert_forwarded_to_client(make_reply("1", content=[], isError=True))
    proxy.assert_forwarded_to_client(b'{"jsonrpc":"2.0","id":1.0,"result":{"content":[]}}')
    assert proxy.stop() == ["succeeded", "tool_error", "protocol_error"]
    assert [(m["from"], m.get("method")) for m in store.get_records("message")] == [
        ("server", "sampling/createMessage"),
        ("server", "notifications/progress"),
        ("client", None),
    ]


CALL_MEMBERS = b'"method":"tools/call","params":{"name":"t"}'
REFUSAL_CASES = [
    (b"hello", "not_json"),
    (b'{"id":1,' + CALL_MEMBERS + b"}{}", "not_json"),
    (b'{"id":"\xff",' + CALL_MEMBERS + b"}", "not_json"),
    (b'{"id":"a\rb",' + CALL_MEMBERS + b"}", "not_json"),
    (b"[" * 600 + b"]" * 600, "not_json"),
    (b"7", "not_an_object"),
    (b"[]", "invalid_batch"),
    (b"[" + b"1," * 5000 + b"1]", "invalid_batch"),
    (b'{"id":1,"method":"ping",' + CALL_MEMBERS + b"}", "repeated_name"),
    (b'{"id":1,"METHOD":"ping",' + CALL_MEMBERS + b"}", "repeated_name"),
    (b'{"id":1,"method":"tools/call","params":{"name":"a","n\\u0061me":"b"}}', "repeated_name"),
    (b'{"id":1,"Method":"tools/call","params":{"name":"t"}}', "miscased_name"),
    (b'{"id":1,"method":["tools/call"],"params":{"name":"t"}}', "invalid_method"),
    (b'{"id":1,"method":"Tools/Call","params":{"name":"t"}}', "invalid_method"),
    (b'{"id":1,"method":"tools/call\\u0000x","params":{"name":"t"}}', "invalid_method"),
    (b"{" + CALL_MEMBERS + b"}", "invalid_id"),
    (b'{"id":null,' + CALL_MEMBERS + b"}", "invalid_id"),
    (b'{"id":[1],"method":"ping"}', "invalid_id"),
    (b'{"id":1,"method":"tools/call","params":["t"]}', "invalid_tool_name"),
    (encode_message(make_call(1, "n" * 1025)), "too_large"),
    (encode_message(make_call("i" * 1025)), "too_large"),
]


def test_ambiguous_message_is_refused(proxy, store):
    for text, code in REFUSAL_CASES:
        proxy.client.send(text)
        assert get_error_reason(proxy.client.receive()) == code, text[:80]
    proxy.assert_forwarded_to_server(make_notification("marker"))
    assert proxy.stop() == []
    assert [(r["content"], r["code"]) for r in store.get_records("refusal")] == REFUSAL_CASES


@pytest.mark.parametrize(
    "first, second",
    [
        ("1", "1.0"),
        ("0", "-0"),
        ('"a"', '"\\u0061"'),
        ("9007199254740993", "9007199254740992"),
        ('"\\ud800"', '"\\ufffd"'),
    ],
)
def test_id_in_flight_cannot_be_reused(proxy, first, second):
    proxy.assert_forwarded_to_server(b'{"id":%s,%s}' % (first.encode(), CALL_MEMBERS))
    for rest in (CALL_MEMBERS, b'"method":"ping"'):
        proxy.client.send(b'{"id":%s,%s}' % (second.encode(), rest))
        assert get_error_reason(proxy.client.receive()) == "id_in_flight"
    proxy.assert_forwarded_to_client('{"jsonrpc":"2.0","id":%s,"result":{"content":[]}}' % first)
    proxy.assert_forwarded_to_server(b'{"id":%s,%s}' % (second.encode(), CALL_MEMBERS))
    assert proxy.stop() == ["succeeded", "recorder_stopped"]


def test_unmatched_server_messages_are_recorded_but_not_forwarded(proxy, store):
    proxy.assert_forwarded_to_server(make_call(1))
    unmatched = [
        b"Server started",
        b"\xff\x00",
        encode_message(make_success_reply(2)),
        b"42",
        b"{}",
        encode_message({**make_success_reply(1), "method": "x"}),
    ]
    proxy.server.send(*unmatched)
    proxy.assert_forwarded_to_client(make_success_reply(1))
    proxy.server.send(make_success_reply(1, "again"))
    proxy.assert_forwarded_to_client(make_error_reply(None))
    assert proxy.stop() == ["succeeded"]
    assert [m["content"] for m in store.get_records("message")][:-2] == unmatched


@pytest.mark.parametrize(
    "text, result",
    [
        (b'{"jsonrpc":"2.0","id":1,"result":{"content":[', "malformed_reply"),
        (b'{"jsonrpc":"2.0","id":1,"result":{"content":[NaN]}}', "malformed_reply"),
        (b'{"jsonrpc":"2.0","id":1,"result":{"content":[]},"id":2}', "malformed_reply"),
        (b'{"jsonrpc":"2.0","id":1,"result":{"content":[]},"Result":{}}', "ambiguous_reply"),
    ],
)
def test_malformed_reply_is_replaced_with_error(proxy, store, text, result):
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.server.send(text)
    response = proxy.client.receive()
    assert (response["id"], get_error_reason(response)) == (1, "malformed_reply")
    assert proxy.stop() == [result]
    assert text in [record.get("content") for record in store.get_records()]


def test_batch_elements_are_handled_individually(proxy):
    proxy.assert_forwarded_to_server(
        b"[ " + encode_message(make_call(1)) + b" , " + encode_message(make_call(2)) + b" ]"
    )
    proxy.assert_forwarded_to_client(
        b"[ " + encode_message(make_success_reply(2)) + b" , " + encode_message(make_error_reply(1)) + b"]"
    )
    proxy.client.send([make_call(3), make_call(3), 5, make_notification("n")])
    assert proxy.server.receive() == [make_call(3), make_notification("n")]
    assert [get_error_reason(proxy.client.receive()) for _ in range(2)] == ["id_in_flight", "not_an_object"]
    proxy.server.send([make_success_reply(8), make_success_reply(3)])
    assert proxy.client.receive() == [make_success_reply(3)]
    assert proxy.stop() == ["protocol_error", "succeeded", "succeeded"]


def test_late_reply_is_not_matched_to_another_call(start_proxy, store):
    proxy = start_proxy("--timeout", "0.05")
    proxy.assert_forwarded_to_server(make_call(1))
    assert get_error_reason(proxy.client.receive()) == "timeout"
    proxy.client.send(make_call(1))
    assert get_error_reason(proxy.client.receive()) == "id_in_flight"
    proxy.server.send(make_success_reply(1, "late"))
    proxy.assert_forwarded_to_client(make_notification("marker"))
    proxy.assert_forwarded_to_server(make_request(1, "ping"))
    assert proxy.stop() == ["timeout"]
    assert store.get_records("message")[0]["content"] == encode_message(make_success_reply(1, "late"))


def test_cancelled_call_accepts_reply_only_in_grace_period(proxy, store):
    proxy.client.send(make_call(1), make_call(2), make_notification("notifications/cancelled", requestId=2))
    for _ in range(3):
        proxy.server.read_line()
    proxy.assert_forwarded_to_server(make_notification("notifications/cancelled", requestId=1))
    proxy.assert_forwarded_to_client(make_success_reply(1))
    wait_until(lambda: len(store.get_records("outcome")) == 2)
    proxy.server.send(make_success_reply(2))
    proxy.assert_forwarded_to_client(make_notification("marker"))
    assert proxy.stop() == ["succeeded", "cancelled"]


def test_slow_reader_of_large_reply_does_not_block_calls(proxy, store):
    large = encode_message(make_success_reply(1, "x" * (60 * MIB)))
    proxy.assert_forwarded_to_server(make_call(1))
    proxy.server.send(large)
    proxy.client.reader.read_chunk()
    proxy.assert_forwarded_to_server(make_call(2))
    assert proxy.client.read_line() == large
    proxy.assert_forwarded_to_client(make_success_reply(2))
    assert proxy.stop() == ["succeeded", "succeeded"]
    assert store.get_records("outcome")[0]["content"] == large


def test_server_with_full_stdin_can_reply(proxy):
    proxy.assert_forwarded_to_server(make_call(0))
    large_calls = [make_call(id, arguments={"x": "y" * MIB}) for id in range(1, 9)]
    writer = threading.Thread(target=proxy.client.send, args=large_calls)
    writer.start()
    proxy.server.reader.read_chunk()
    proxy.assert_forwarded_to_client(make_success_reply(0))
    assert [proxy.server.receive() for _ in large_calls] == large_calls
    writer.join()
    assert proxy.stop() == ["succeeded"] + 8 * ["recorder_stopped"]


def test_oversized_messages_are_replaced_with_errors(proxy, store):
    padding = "x" * (65 * MIB)
    proxy.client.send(make_call(1, arguments={"x": padding}))
    response = proxy.client.receive()
    assert (response["id"], get_error_reason(response)) == (1, "too_large")
    proxy.assert_forwarded_to_server(make_call(2))
    proxy.server.send({"result": {"content": [{"id": 3, "text": padding}]}, "id": 2, "jsonrpc": "2.0"})
    response = proxy.client.receive()
    assert (response["id"], get_error_reason(response)) == (2, "reply_too_large")
    assert proxy.stop() == ["reply_too_large"]
    assert "body" not in store.get_records("refusal")[0]


def start_legacy_task(proxy, status=None):
    proxy.assert_forwarded_to_server(make_call(1, task={}))
    proxy.assert_forwarded_to_client(make_reply(1, task={"taskId": "t", "status": "working"}))
    if status:
        proxy.assert_forwarded_to_client(make_notification("notifications/tasks/status", taskId="t", status=status))


def test_fetched_task_result_becomes_outcome(proxy, store):
    start_legacy_task(proxy)
    proxy.assert_forwarded_to_server(make_request(1, "tasks/get", taskId="t"))
    proxy.assert_forwarded_to_client(make_error_reply(1))
    proxy.assert_forwarded_to_server(make_request(2, "tasks/get", taskId="t"))
    proxy.assert_forwarded_to_client(make_reply(2, taskId="t", status="completed"))
    for id in (3, 4):
        proxy.assert_forwarded_to_server(make_request(id, "tasks/result", taskId="t"))
        proxy.assert_forwarded_to_client(make_success_reply(id))
    assert proxy.stop() == ["succeeded"]
    [outcome] = store.get_records("outcome")
    assert (outcome["task"], outcome["reply_id"], outcome["content"]) == (
        "t",
        "3",
        encode_message(make_success_reply(3)),
    )


@pytest.mark.parametrize(
    "status, code, result",
    [
        (None, -32602, "task_pending"),
        ("failed", -32602, "protocol_error"),
        (None, -32603, "protocol_error"),
        ("cancelled", -32603, "cancelled"),
    ],
)
def test_task_result_error_is_classified(proxy, status, code, result):
    start_legacy_task(proxy, status)
    proxy.assert_forwarded_to_server(make_request(2, "tasks/result", taskId="t"))
    proxy.assert_forwarded_to_client(make_error_reply(2, code))
    assert proxy.stop() == [result]


def test_unfetched_failed_task_is_recorded_as_failed(proxy):
    start_legacy_task(proxy, "failed")
    assert proxy.stop() == ["task_failed"]


def test_stateless_task_results_are_matched_by_task_id(proxy):
    for id, name in enumerate("abcdd"):
        proxy.assert_forwarded_to_server(make_call(id, _meta=STATELESS_META))
        proxy.assert_forwarded_to_client(make_reply(id, resultType="task", taskId=name, status="working"))
    completed_state = dict(status="completed", result={"content": []})
    proxy.assert_forwarded_to_server(make_request(5, "tasks/get", taskId="a"))
    proxy.assert_forwarded_to_client(make_reply(5, taskId="b", **completed_state))
    proxy.assert_forwarded_to_server(make_request(6, "tasks/get", taskId="a"))
    proxy.assert_forwarded_to_client(make_reply(6, taskId="a", **completed_state))
    proxy.assert_forwarded_to_client(
        make_notification(
            "notifications/tasks", taskId="b", status="completed", result={"content": [], "isError": True}
        )
    )
    proxy.assert_forwarded_to_client(
        make_notification("notifications/tasks", taskId="c", status="failed", error={"code": 1})
    )
    proxy.assert_forwarded_to_client(make_notification("notifications/tasks", taskId="d", **completed_state))
    assert proxy.stop() == ["succeeded", "tool_error", "protocol_error", "task_pending", "task_pending"]


def test_credentials_are_forwarded_but_not_logged(start_proxy, store):
    secret = 'hunter2"/é-hunter2'
    proxy = start_proxy("--mask-env", "PLAIN", env={"NOTES_api_token": secret, "PLAIN": "plain-value"})
    proxy.assert_forwarded_to_server(make_initialize_request())
    proxy.assert_forwarded_to_client(make_reply(0, serverInfo={"name": secret}))
    proxy.assert_forwarded_to_server(make_call(1, arguments={"password": "swordfish", "pageToken": "page-2"}))
    proxy.assert_forwarded_to_client(
        make_success_reply(1, json.dumps({"env": secret, "api_key": "swordfish", "b": "plain-value"}))
    )
    assert proxy.stop() == ["succeeded"]
    for secret_value in (b"hunter2", b"swordfish", b"plain-value"):
        assert secret_value not in store.read_all_bytes()
    assert b"page-2" in store.read_all_bytes()
    assert store.get_report()["receipts"][0]["masked"] == 4


def test_no_mask_disables_masking(start_proxy, store):
    proxy = start_proxy("--no-mask", env={"A_TOKEN": "swordfish"})
    proxy.assert_forwarded_to_server(make_call(1, arguments={"password": "swordfish"}))
    proxy.stop()
    assert b"swordfish" in store.get_records("call")[0]["content"]


def test_password_in_server_command_is_masked(start_proxy, store):
    proxy = start_proxy(command=["sh", "-c", "cat > /dev/null", "sh", "--password", "invented-7Qx2"])
    proxy.client.send(make_call(1, arguments={"note": "saw invented-7Qx2"}))
    [record] = wait_until(lambda: store.get_records("call"))
    assert b"saw [masked]" in record["content"]
