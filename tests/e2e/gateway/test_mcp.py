"""The MCP endpoint: methods, access control and protocol revisions."""

import http.client
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support import FIXTURES
from support.gateway import META, sign_in_client
from support.mock_mcp_server import READ_NOTE, make_text_result, make_tool
from support.proxy import wait_until

REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
ELICITATION_PARAMS = {
    "message": "Who?",
    "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
}
SAMPLING_PARAMS = {
    "messages": [{"role": "user", "content": {"type": "text", "text": "Hi"}}],
    "maxTokens": 10**6,
    "includeContext": "allServers",
}


def exclude_built_in_tools(names):
    return [name for name in names if not name.startswith("ardyn__")]


def get_result_text(response):
    return response["result"]["content"][0]["text"]


def get_receipt_id(response):
    return response["result"]["_meta"]["ardyn/receipt_id"]


def create_requesting_handler(method, params, request_count=1):
    return lambda request, _: make_text_result(
        json.dumps([request.send_request_to_client(method, **params) for _ in range(request_count)])
    )


@pytest.mark.parametrize("server_revision", REVISIONS)
def test_call_succeeds_for_every_client_and_server_revision(gateway, servers, server_revision):
    server = servers(sessions=server_revision < "2026")
    link = {"type": "resource_link", "uri": "file:///a", "name": "a"}
    forged = {"ardyn/receipt_id": "forged", "preserved": 1}
    server.add_tool(
        "rich", lambda *_: {"content": [link], "structuredContent": [1], "resultType": "complete", "_meta": forged}
    )
    gateway.connect_server(server, protocol=server_revision)
    for client_revision in REVISIONS:
        client = sign_in_client(gateway, revision=client_revision)
        assert "field-notes__read_note" in client.list_tools()
        response = client.call_tool("field-notes__read_note", {"note_id": client_revision}).assert_status()
        assert (
            json.loads(get_result_text(response))
            == server.calls[-1]["params"]["arguments"]
            == {"note_id": client_revision}
        )
        receipt = gateway.verify_receipt(get_receipt_id(response))
        assert [receipt[member] for member in ("verdict", "actor", "client", "protocol")] == [
            "SUPPORTED",
            "user:alice",
            "tester/1",
            server_revision,
        ]
        assert (server.calls[-1]["headers"].get("mcp-name") == "read_note") == (server_revision > "2026")
        assert client.tokens["access_token"] not in json.dumps(server.received)
        rich = client.call_tool("field-notes__rich").assert_status()["result"]
        assert ("resultType" in rich) == ("structuredContent" in rich) == (client_revision > "2026")
        assert rich["content"][0]["type"] == ("text" if client_revision == "2025-03-26" else "resource_link")
        assert rich["_meta"]["preserved"] == 1 and rich["_meta"]["ardyn/receipt_id"] != "forged"


def test_only_enabled_tools_in_scope_are_available(gateway, servers):
    server = servers(
        tools=[READ_NOTE, make_tool("wipe", annotations={"readOnlyHint": True}, icons=[]), make_tool("idle")]
    )
    ids = gateway.connect_server(server, effect=None)
    gateway.post_capability_action(ids["read_note"], "enable", {"effect_class": "read"}).assert_status()
    gateway.post_capability_action(ids["wipe"], "enable", {"effect_class": "write"}).assert_status()
    full_client, read_only_client = sign_in_client(gateway), sign_in_client(gateway, scope="ardyn:tools.read")
    tools = {descriptor["name"]: descriptor for descriptor in full_client.send_rpc("tools/list")["result"]["tools"]}
    assert (
        exclude_built_in_tools(tools)
        == ["field-notes__read_note", "field-notes__wipe"]
        == [*exclude_built_in_tools(read_only_client.list_tools()), "field-notes__wipe"]
    )
    assert (
        tools["field-notes__wipe"]["annotations"] == {"readOnlyHint": False}
        and "icons" not in tools["field-notes__wipe"]
    )
    assert tools["field-notes__read_note"]["inputSchema"] == READ_NOTE["inputSchema"]
    previous_count = len(server.received)
    for name in ("field-notes__idle", "field-notes__none", "read_note", "other__read_note", "ardyn__none"):
        assert full_client.call_tool(name).assert_status()["error"]["code"] == -32602
    challenge = read_only_client.call_tool("field-notes__wipe").assert_status(403).headers["WWW-Authenticate"]
    assert 'error="insufficient_scope"' in challenge and 'scope="ardyn:tools.read ardyn:tools.write"' in challenge
    invalid = full_client.call_tool("field-notes__read_note", {"note_id": 1})
    assert invalid["result"]["isError"] and "/note_id" in get_result_text(invalid)
    assert len(server.received) == previous_count
    assert gateway.get_refusal_codes() == ["capability_not_enabled"] * 2 + ["not_found"] * 3 + [
        "insufficient_scope",
        "invalid_arguments",
    ]


def test_review_changes_one_tool_and_preserves_order(gateway, servers):
    server = servers(tools=[make_tool(name) for name in "cadb"])
    previous_ids, client = gateway.connect_server(server), sign_in_client(gateway)
    server.update_settings(tools=[make_tool("a", "Changed."), *map(make_tool, "cdb")])
    ids = gateway.enable_all_tools(previous_ids[None])
    assert gateway.post_capability_action(previous_ids["a"], "disable").assert_status()["state"] == "superseded"
    gateway.post_capability_action(ids["c"], "disable").assert_status()
    gateway.post_capability_action(ids["b"], "enable", {"effect_class": "write"}).assert_status()
    tools = client.send_rpc("tools/list")["result"]["tools"][:3]
    assert [(descriptor["name"][-1], descriptor["annotations"]["readOnlyHint"]) for descriptor in tools] == [
        ("a", True),
        ("b", False),
        ("d", True),
    ]


def test_servers_parameter_filters_tools(gateway, servers):
    for name in ("A b", "C", "Dé"):
        gateway.connect_server(servers(tools=[READ_NOTE]), name=name)
    client = sign_in_client(gateway)
    client.path += "?servers=a-b,D%C3%A9"
    assert client.list_tools() == ["a-b__read_note", "d-__read_note"]
    assert "error" in client.call_tool("c__read_note").json


def test_tools_receipts_and_sessions_are_isolated_per_user(gateway, server):
    ids = gateway.connect_server(server)
    alice, bob, root = (sign_in_client(gateway, user) for user in ("alice", "bob", "root"))
    receipt = get_receipt_id(alice.call_tool("field-notes__read_note"))
    previous_count = len(server.received)
    for other in (bob, root):
        assert (
            exclude_built_in_tools(other.list_tools()) == []
            and other.call_tool("field-notes__read_note")["error"]["code"] == -32602
        )
    assert gateway.invoke_capability(ids["read_note"], user="bob").status_and_code == (404, "not_found")
    assert gateway.invoke_capability(ids["read_note"], user="root").status_and_code == (403, "forbidden")
    for name in ("fetch_receipt", "verify_receipt"):
        assert get_result_text(bob.call_tool(f"ardyn__{name}", {"id": receipt})) == "receipt not found"
    assert json.loads(get_result_text(bob.call_tool("ardyn__search_receipts", {"actor": "alice"}))) == {"receipts": []}
    assert bob.send_rpc("resources/read", uri=f"ardyn://receipts/{receipt}")["error"]["code"] == -32002
    bob.headers["Mcp-Session-Id"] = alice.headers["Mcp-Session-Id"]
    assert bob.call_tool("field-notes__read_note").status == 404
    assert [
        gateway.send_request(http_method, "/mcp", None, bob.headers).status for http_method in ("GET", "DELETE")
    ] == [404, 404]
    assert len(server.received) == previous_count and alice.list_tools()


def test_built_in_tools_and_resources_return_receipts(gateway, server):
    gateway.connect_server(server)
    client = sign_in_client(gateway)
    succeeded_id, failed_id = (
        get_receipt_id(client.call_tool(f"field-notes__{name}")) for name in ("read_note", "fail")
    )
    search_result = json.loads(
        get_result_text(client.call_tool("ardyn__search_receipts", {"operation": "failed", "server": "field notes"}))
    )
    assert [receipt["id"] for receipt in search_result["receipts"]] == [failed_id]
    exported = gateway.call_rest("GET", f"/receipts/{succeeded_id}/export").text
    assert get_result_text(client.call_tool("ardyn__fetch_receipt", {"id": succeeded_id})) == exported
    assert (
        client.send_rpc("resources/read", uri=f"ardyn://receipts/{succeeded_id}")["result"]["contents"][0]["text"]
        == exported
    )
    assert [resource["name"] for resource in client.send_rpc("resources/list")["result"]["resources"]] == [
        failed_id,
        succeeded_id,
    ]
    verdicts = [
        json.loads(get_result_text(client.call_tool("ardyn__verify_receipt", {"id": i})))["receipts"][0]["verdict"]
        for i in (succeeded_id, failed_id)
    ]
    assert verdicts == ["SUPPORTED", "PARTIALLY SUPPORTED"]
    assert client.call_tool("ardyn__fetch_receipt", {"id": 1})["result"]["isError"]
    read_only_client = sign_in_client(gateway, scope="ardyn:tools.read")
    assert (
        not [name for name in read_only_client.list_tools() if "receipt" in name]
        and read_only_client.send_rpc("resources/list")["result"]["resources"] == []
    )
    assert (
        read_only_client.call_tool("ardyn__fetch_receipt", {"id": succeeded_id}).status
        == read_only_client.send_rpc("resources/read", uri="x").status
        == 403
    )


def test_prompts_are_served_from_markdown_files(stopped_gateway, tmp_path):
    (directory := tmp_path / "prompts").mkdir()
    (directory / "Review.MD").write_bytes("\ufeff# Review receipts\r\n\r\nLook closely.\r\n".encode())
    for name in ("notes.txt", ".hidden.md", "../outside.md"):
        (directory / name).write_text("no")
    gateway = stopped_gateway.start("--prompts", directory)
    client = sign_in_client(gateway)
    assert client.send_rpc("prompts/list")["result"]["prompts"] == [
        {"name": "Review", "description": "Review receipts"}
    ]
    assert (
        client.send_rpc("prompts/get", name="Review")["result"]["messages"][0]["content"]["text"]
        == "# Review receipts\n\nLook closely.\n"
    )
    for name in ("../outside", "notes", ".hidden", "", None):
        assert client.send_rpc("prompts/get", name=name)["error"]["code"] == -32602
    read_only_client = sign_in_client(gateway, scope="ardyn:tools.read")
    assert (
        read_only_client.send_rpc("prompts/list")["result"]["prompts"] == []
        and read_only_client.send_rpc("prompts/get", name="Review").status == 403
    )


@pytest.mark.parametrize("option, effect", [("--calls-per-minute", "read"), ("--writes-per-day", "write")])
def test_rate_limit_is_per_user_across_rest_and_mcp(stopped_gateway, server, option, effect):
    gateway = stopped_gateway.start(option, "2")
    capability = gateway.connect_server(server, effect, visibility="shared")["read_note"]
    client = sign_in_client(gateway)
    assert gateway.invoke_capability(capability, {"note_id": 1}).status == 400, "an invalid call must not consume quota"
    gateway.invoke_capability(capability).assert_status()
    assert get_receipt_id(client.call_tool("field-notes__read_note"))
    previous_count = len(server.received)
    response = gateway.invoke_capability(capability)
    assert response.status_and_code == (429, "rate_limited") and int(response.headers["Retry-After"]) > 0
    assert client.call_tool("field-notes__read_note")["result"]["_meta"] == {"ardyn/refusal": "rate_limited"}
    assert len(server.received) == previous_count
    gateway.invoke_capability(capability, user="bob").assert_status()
    if effect == "write":
        gateway.stop(9)
        assert gateway.start(option, "2").invoke_capability(capability).status == 429
        gateway.post_capability_action(capability, "enable", {"effect_class": "read"}).assert_status()
        gateway.invoke_capability(capability).assert_status()


def test_malformed_messages_are_not_forwarded(gateway, server):
    gateway.connect_server(server)
    client, previous_count = sign_in_client(gateway), len(server.received)
    call = '"jsonrpc":"2.0","method":"tools/call","params":{"name":"field-notes__read_note"'
    for body, code in [
        ("{", -32700),
        ("[]", -32600),
        ("1", -32600),
        (f'[{{"id":1,{call}}}}}]', -32600),
        ('{"id":1}', -32600),
        (f'{{"id":1,{call},"NAME":"x"}}}}', -32600),
        (f'{{"id":null,{call}}}}}', -32600),
        (f"{{{call}}}}}", -32600),
    ]:
        assert client.post_message(body).assert_status(400)["error"]["code"] == code, body
    assert client.send_rpc("tasks/list")["error"]["code"] == -32601
    assert len(server.received) == previous_count and gateway.get_refusal_codes() == ["invalid_request"] * 3
    assert (
        '"id":9007199254740993,' in client.post_message('{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}').text
    )


def test_session_is_required_and_can_be_deleted(gateway):
    client = sign_in_client(gateway, revision="2024-11-05")
    assert client.initialize_result["protocolVersion"] == "2025-11-25"
    assert client.post_message({"jsonrpc": "2.0", "method": "notifications/initialized"}).status == 202
    gateway.send_request("DELETE", client.path, None, client.headers).assert_status()
    assert client.send_rpc("ping").status == 404
    del client.headers["Mcp-Session-Id"]
    assert client.send_rpc("ping").status == 400


def test_batch_is_accepted_in_revision_2025_03_26(gateway, server):
    gateway.connect_server(server)
    client = sign_in_client(gateway, revision="2025-03-26")
    batch = [client.build_request("tools/call", name=f"field-notes__{name}")[2] for name in ("read_note", "none")]
    responses = {
        response["id"]: response
        for response in client.post_message([*batch, {"jsonrpc": "2.0", "method": "notifications/initialized"}])
        .assert_status()
        .json
    }
    assert len(responses) == 2 and get_receipt_id(responses[batch[0]["id"]]) and "error" in responses[batch[1]["id"]]


def test_stateless_revision_validates_headers(gateway, servers):
    server = servers(tools=[make_tool("locate", properties={"region": {"type": "string", "x-mcp-header": "Region"}})])
    gateway.connect_server(server)
    client, previous_count = sign_in_client(gateway, revision="2026-07-28"), len(server.received)
    assert client.send_rpc("server/discover")["result"]["supportedVersions"] == REVISIONS[::-1]
    http_method, path, body, headers = client.build_request(
        "tools/call", name="field-notes__locate", arguments={"region": "north"}
    )
    for changes in ({}, {"Mcp-Param-Region": "south"}, {"Mcp-Param-Region": "north", "Mcp-Name": "other"}):
        assert (
            gateway.send_request(http_method, path, body, headers | changes).assert_status(400)["error"]["code"]
            == -32020
        )
    assert len(server.received) == previous_count
    assert get_receipt_id(gateway.send_request(http_method, path, body, headers | {"Mcp-Param-Region": "north"}))
    assert client.send_rpc("ping").status == 404 and gateway.get_refusal_codes() == ["invalid_request"] * 3
    client.meta[META + "protocolVersion"] = "2030-01-01"
    assert client.send_rpc("tools/list").assert_status(400)["error"]["code"] == -32022


def test_tool_change_sends_list_changed_notification(gateway, server):
    ids, client = gateway.connect_server(server), sign_in_client(gateway)
    events = client.read_events("GET", client.path, None, client.headers)
    assert next(events) == "text/event-stream"
    bob = sign_in_client(gateway, "bob")
    bob_events = bob.read_events("GET", bob.path, None, bob.headers)
    next(bob_events)
    gateway.post_capability_action(ids["read_note"], "disable").assert_status()
    assert (
        next(events)["method"] == "notifications/tools/list_changed"
        and "field-notes__read_note" not in client.list_tools()
    )
    assert gateway.run_command("user", "disable", "bob").returncode == 0
    gateway.call_rest("PATCH", f"/connections/{ids[None]}", {"visibility": "shared"}).assert_status()
    assert list(bob_events) == []


def test_receipt_reads_are_limited_by_size_and_rate(stopped_gateway, server):
    gateway = stopped_gateway.start("--calls-per-minute", "8")
    receipt = gateway.invoke_capability(gateway.connect_server(server)["read_note"], {"note_id": "x" * 1_500_000})[
        "receipt_id"
    ]
    client = sign_in_client(gateway, revision="2025-03-26")
    responses = client.post_message(
        [client.build_request("resources/read", uri=f"ardyn://receipts/{receipt}")[2] for _ in range(8)]
    ).json
    responses.sort(key=lambda response: response["id"])
    assert [response.get("error", {}).get("code") for response in responses] == [None] * 3 + [-32002] * 4 + [429]


def test_disable_cancels_call_queued_for_stdio_server(stopped_gateway, tmp_path):
    # The server responds to both tools/list requests, then stops reading stdin until the file "pause" is deleted.
    script = """
import json, os, sys, time
def respond(request, **result):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
tools, pending = [{"name": "put", "inputSchema": {}}], []
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        open("ran", "a").write("x")
        respond(request, content=[])
    elif request["method"] == "tools/list" and os.path.exists("pause"):
        pending.append(request)
        for listing in pending if len(pending) == 2 else (): respond(listing, tools=tools)
        while len(pending) == 2 and os.path.exists("pause"): time.sleep(0.01)
    elif "id" in request:
        respond(request, protocolVersion="2025-06-18", tools=tools)
"""
    entry = {"command": sys.executable, "args": ["-c", script], "cwd": str(tmp_path)}
    (config := tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"slow": entry}}))
    gateway = stopped_gateway.start("--config", config)
    (capability,) = wait_until(lambda: gateway.call_rest("GET", "/capabilities", user="root")["capabilities"])
    gateway.post_capability_action(capability["id"], "enable", {"effect_class": "write"}, "root").assert_status()
    (tmp_path / "pause").touch()
    with ThreadPoolExecutor() as pool:
        calls = [
            pool.submit(gateway.invoke_capability, capability["id"], {"text": "x" * 1_500_000}, "root")
            for _ in range(2)
        ]
        wait_until(lambda: len(gateway.get_entries("call")) == 2)
        assert gateway.invoke_capability("none").status == 404  # responds only after both call entries are synced
        gateway.post_capability_action(capability["id"], "disable", user="root").assert_status()
        (tmp_path / "pause").unlink()
        assert {call.result().json.get("reason") for call in calls} == {None, "not_sent"}
    assert (tmp_path / "ran").read_text() == "x"


@pytest.mark.parametrize("revision", ["2025-06-18", "2026-07-28"])
def test_progress_and_cancellation_are_forwarded(gateway, server, revision):
    def report_progress(request, params):
        request.send_event({"method": "notifications/progress", "params": {**params["_meta"], "progress": 1}})
        server.close_event.wait()

    server.add_tool("report_progress", report_progress)
    gateway.connect_server(server)
    client, other = sign_in_client(gateway, revision=revision), sign_in_client(gateway)
    events = client.stream_call("field-notes__report_progress", _meta={"progressToken": "mine"})
    assert next(events)["params"] == {"progressToken": "mine", "progress": 1}
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": client.last_request_id}}
    other.post_message(cancel).assert_status(202)
    assert other.list_tools() and not gateway.get_entries("outcome")
    events.close() if revision > "2026" else client.post_message(cancel).assert_status(202)
    wait_until(lambda: server.get_messages("notifications/cancelled"))
    assert wait_until(lambda: gateway.get_entries("outcome"))[0]["reason"] == "cancelled"


@pytest.mark.parametrize(
    "method, params", [("elicitation/create", ELICITATION_PARAMS), ("sampling/createMessage", SAMPLING_PARAMS)]
)
def test_server_request_is_sent_only_to_calling_client(gateway, server, method, params):
    server.add_tool("request_input", create_requesting_handler(method, params))
    gateway.connect_server(server, visibility="shared")
    caller, second_client, bob = (
        sign_in_client(gateway, user, sampling={}, elicitation={}) for user in ("alice", "alice", "bob")
    )
    second_client_events = second_client.read_events("GET", second_client.path, None, second_client.headers)
    next(second_client_events)
    events = caller.stream_call("field-notes__request_input")
    server_request = next(events)
    assert (server_request["method"], server_request["params"]["_meta"]) == (method, {"ardyn/server": "Field Notes"})
    assert server_request["params"].get("message", "[Field Notes] Who?") == "[Field Notes] Who?"
    assert server_request["params"].get("maxTokens", 8192) == 8192 and "includeContext" not in server_request["params"]
    for client, response in ((second_client, "second client"), (bob, "bob"), (caller, "caller")):
        client.post_message({"jsonrpc": "2.0", "id": server_request["id"], "result": {"from": response}}).assert_status(
            202
        )
    assert json.loads(get_result_text(next(events)))[0]["result"] == {"from": "caller"}
    assert [(message["from"], message.get("method")) for message in gateway.get_entries("message")] == [
        ("server", method),
        ("client", None),
    ]
    gateway.send_request("DELETE", second_client.path, None, second_client.headers)
    assert list(second_client_events) == []


def test_sampling_requests_are_limited_per_call(gateway, server):
    server.add_tool(
        "request_input", create_requesting_handler("sampling/createMessage", SAMPLING_PARAMS, request_count=6)
    )
    gateway.connect_server(server)
    client = sign_in_client(gateway, sampling={})
    for message in client.stream_call("field-notes__request_input"):
        if "method" in message:
            client.post_message({"jsonrpc": "2.0", "id": message["id"], "result": {}}).assert_status(202)
    assert ["result" in response for response in json.loads(get_result_text(message))] == [True] * 5 + [False]


def test_elicitation_of_secret_is_declined_without_forwarding(gateway, server):
    forms = [{"message": "Enter your pass word", "requestedSchema": {}}]
    forms += [
        {"message": "Hi", "requestedSchema": {"properties": field}}
        for field in (
            {"apiKey": {}},
            {"key": {}},
            {"x": {"title": "Card"}},
            {"x": {"description": "Credit-card no."}},
            {"CVV": {}},
        )
    ]
    server.add_tool(
        "request_input",
        lambda request, _: make_text_result(
            json.dumps([request.send_request_to_client("elicitation/create", **form)["result"] for form in forms])
        ),
    )
    gateway.connect_server(server)
    assert json.loads(
        get_result_text(sign_in_client(gateway, elicitation={}).call_tool("field-notes__request_input"))
    ) == [{"action": "decline"}] * len(forms)


def test_unforwardable_server_request_is_rejected_with_reason(stopped_gateway, server, tmp_path):
    (root := tmp_path / "a b").mkdir()
    gateway = stopped_gateway.start("--root", root)
    server.add_tool("request_input", create_requesting_handler("elicitation/create", ELICITATION_PARAMS))
    server.add_tool("roots", create_requesting_handler("roots/list", {}))
    ids = gateway.connect_server(server)
    assert "REST API" in get_result_text(gateway.invoke_capability(ids["request_input"]))
    assert "2026-07-28" in get_result_text(
        sign_in_client(gateway, revision="2026-07-28", elicitation={}).call_tool("field-notes__request_input")
    )
    assert "does not support elicitation" in get_result_text(
        sign_in_client(gateway).call_tool("field-notes__request_input")
    )
    assert json.loads(get_result_text(gateway.invoke_capability(ids["roots"])))[0]["result"] == {
        "roots": [{"uri": root.as_uri(), "name": "a b"}]
    }


def test_input_required_continues_in_stateless_revision(gateway, servers):
    server = servers(sessions=False)
    secret = {"message": "Your password?", "requestedSchema": {}}
    requests = {
        "who": {"method": "elicitation/create", "params": ELICITATION_PARAMS},
        "pw": {"method": "elicitation/create", "params": secret},
    }
    input_required = {"resultType": "input_required", "inputRequests": requests, "requestState": "upstream-state"}
    server.add_tool(
        "request_input", lambda _, params: make_text_result("done") if "inputResponses" in params else input_required
    )
    ids = gateway.connect_server(server, protocol="2026-07-28", visibility="shared")
    client, bob = (sign_in_client(gateway, user, revision="2026-07-28", elicitation={}) for user in ("alice", "bob"))
    first_result = client.call_tool("field-notes__request_input")["result"]
    assert (
        list(first_result["inputRequests"]) == ["who"]
        and first_result["inputRequests"]["who"]["params"]["message"] == "[Field Notes] Who?"
    )
    assert gateway.verify_receipt(first_result["_meta"]["ardyn/receipt_id"])["operation"] == "input_required"
    continuation = dict(
        inputResponses={"who": {"action": "accept"}, "pw": {"action": "accept"}},
        requestState=first_result["requestState"],
    )
    assert (
        "invalid_request" in get_result_text(bob.call_tool("field-notes__request_input", **continuation))
        and len(server.calls) == 1
    )
    assert get_result_text(client.call_tool("field-notes__request_input", **continuation)) == "done"
    sent_params = server.calls[-1]["params"]
    assert (sent_params["requestState"], sent_params["inputResponses"]) == (
        "upstream-state",
        {"who": {"action": "accept"}, "pw": {"action": "decline"}},
    )
    assert "earlier revision" in get_result_text(
        sign_in_client(gateway, elicitation={}).call_tool("field-notes__request_input")
    )
    assert "REST API" in gateway.invoke_capability(ids["request_input"])["note"]


def test_get_stream_request_is_forwarded_only_to_unambiguous_caller(gateway, server):
    listeners, start_signal = [], []

    def open_stream(request):
        if request.command == "GET":
            request.send_event(raw=": open\n\n")
            listeners.append(request)
            return server.close_event.wait()

    def request_elicitation(request, params):
        wait_until(lambda: start_signal and listeners)
        return make_text_result(
            json.dumps(listeners[0].send_request_to_client("elicitation/create", **ELICITATION_PARAMS))
        )

    server.intercept = open_stream
    server.add_tool("request_input", request_elicitation)
    gateway.connect_server(server)
    first, second = (sign_in_client(gateway, elicitation={}) for _ in range(2))
    start_signal.append(True)
    events = first.stream_call("field-notes__request_input")
    first.post_message({"jsonrpc": "2.0", "id": next(events)["id"], "result": {"action": "cancel"}})
    assert json.loads(get_result_text(next(events)))["result"] == {"action": "cancel"}
    with ThreadPoolExecutor() as pool:
        pool.submit(second.call_tool, "field-notes__hang")
        wait_until(lambda: len(server.calls) == 2)
        assert "cannot determine which" in get_result_text(first.call_tool("field-notes__request_input"))
        server.close_event.set()
        second.post_message(
            {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": second.last_request_id}}
        )


def test_configured_server_negotiates_its_revision(stopped_gateway, servers, tmp_path):
    newer_server, stateless_server = (
        servers(protocol="2025-11-25", required_header=["X-Notes", "opensesame"]),
        servers(sessions=False),
    )
    refusal = {"jsonrpc": "2.0", "id": None, "error": {"code": -32022, "message": "no"}}
    stateless_server.intercept = lambda request: (
        request.message.get("method") == "initialize" and not request.send_response_body(400, refusal)
    )
    legacy_command = f"{sys.executable} {FIXTURES / 'servers' / 'notes_server.py'} | sed -u s/2025-06-18/2024-11-05/"
    entries = {
        "later": {"url": newer_server.url, "headers": {"X-Notes": "opensesame"}},
        "stateless": {"url": stateless_server.url},
        "old": {"command": "sh", "args": ["-c", legacy_command]},
    }
    (config := tmp_path / "mcp.json").write_text(json.dumps({"servers": entries}))
    gateway = stopped_gateway.start("--config", config)
    wait_until(lambda: "unreachable" not in gateway.call_rest("GET", "/connections", user="root").text)
    negotiated_revisions = []
    for connection in gateway.call_rest("GET", "/connections", user="root")["connections"]:
        response = gateway.invoke_capability(
            gateway.enable_all_tools(connection["id"], "root")["read_note"], {"note_id": "n-1"}, "root"
        ).assert_status()
        negotiated_revisions.append(gateway.verify_receipt(response["receipt_id"], "root")["protocol"])
    assert negotiated_revisions == ["2025-11-25", "2026-07-28", "2024-11-05"]
    gateway.assert_secrets_absent("opensesame")


def test_oversized_reply_with_trailing_id_completes_call(stopped_gateway, tmp_path):
    script = """
import json, sys
for request in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-06-18", "tools": [{"name": "read", "inputSchema": {"type": "object"}}]}
    if request["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": "x" * (65 << 20)}]}
    if "id" in request:
        print(json.dumps({"result": result, "jsonrpc": "2.0", "id": request["id"]}), flush=True)
"""
    (config := tmp_path / "client.json").write_text(
        json.dumps({"mcpServers": {"big": {"command": sys.executable, "args": ["-c", script]}}})
    )
    gateway = stopped_gateway.start("--config", config)
    (capability,) = wait_until(lambda: gateway.call_rest("GET", "/capabilities", user="root")["capabilities"])
    gateway.post_capability_action(capability["id"], "enable", {"effect_class": "read"}, "root").assert_status()
    assert gateway.invoke_capability(capability["id"], user="root")["reason"] == "reply_too_large"


@pytest.mark.parametrize("is_remote", [False, True])
def test_configured_server_masks_mask_env_values(stopped_gateway, servers, tmp_path, monkeypatch, is_remote):
    command = ["--", sys.executable, str(FIXTURES / "servers" / "notes_server.py")]
    options = ["--mask-env", "CITY", "--mask-env=STREET", "--mask-env", "UNSET_VARIABLE"]
    entry = {
        "command": "ardyn-capture",
        "args": ["proxy", *options, *(["--url", servers().url] if is_remote else command)],
        "env": {"CITY": "Trondheim"},
    }
    (config := tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    monkeypatch.setenv("STREET", "Kongens gate")
    gateway = stopped_gateway.start("--config", config)
    assert "notes has a --mask-env variable that is not set" in gateway.stderr_path.read_text()
    capabilities = wait_until(lambda: gateway.call_rest("GET", "/capabilities", user="root")["capabilities"])
    ids = gateway.enable_all_tools(capabilities[0]["connection_id"], "root")
    gateway.invoke_capability(ids["read_note"], {"note_id": "Kongens gate, Trondheim, Norway"}, "root")
    assert any(
        b"[masked], [masked], Norway" in path.read_bytes() for path in gateway.store.rglob("*") if path.is_file()
    )
    gateway.assert_secrets_absent("Trondheim", "Kongens gate")


@pytest.mark.parametrize("name", ["Mcp-Session-Id", "Mcp-Method", "Mcp-Name", "MCP-Protocol-Version"])
def test_repeated_mcp_header_is_rejected(gateway, name):
    with closing(http.client.HTTPConnection(gateway.origin.removeprefix("http://"), timeout=30)) as connection:
        connection.putrequest("GET", "/mcp")
        connection.putheader(name, "a")
        connection.putheader(name, "b")
        connection.endheaders()
        response = connection.getresponse()
        assert response.status == 400 and b"header is repeated" in response.read()


def test_stdio_servers_are_defined_only_by_config_file(stopped_gateway, tmp_path, monkeypatch):
    server_path = FIXTURES / "servers" / "notes_server.py"
    script = f'echo "$NOTES_TOKEN,$OUR_SECRET" | tee -a started >&2; exec {sys.executable} {server_path}'
    notes = {"command": "sh", "args": ["-c", script], "env": {"NOTES_TOKEN": "opensesame-77"}, "cwd": str(tmp_path)}
    (config := tmp_path / "client.json").write_text(json.dumps({"mcpServers": {"Notes": notes, "invalid": {}}}))
    monkeypatch.setenv("OUR_SECRET", "not-for-servers")
    gateway = stopped_gateway.start("--config", config)
    assert "invalid is skipped" in gateway.stderr_path.read_text()
    capabilities = wait_until(lambda: gateway.call_rest("GET", "/capabilities", user="root")["capabilities"])
    assert {item["state"] for item in capabilities} == {"discovered"} and gateway.call_rest("GET", "/connections")[
        "connections"
    ] == []
    connection = capabilities[0]["connection_id"]
    ids = gateway.enable_all_tools(connection, "root")
    gateway.call_rest("PATCH", f"/connections/{connection}", {"visibility": "shared"}, "root").assert_status()
    added = gateway.post_capability_action(
        ids["add_note"], "invoke", '{"arguments":{\r\n"text":"opensesame-77"}}'
    ).assert_status()
    receipt = gateway.verify_receipt(added["receipt_id"])
    assert (receipt["verdict"], receipt["transport"], receipt["endpoint"]) == ("SUPPORTED", "stdio", "sh")
    assert (
        get_result_text(sign_in_client(gateway).call_tool("notes__read_note", {"note_id": get_result_text(added)}))
        == "[masked]"
    )
    assert sign_in_client(gateway, "bob").call_tool("notes__read_note", {"note_id": get_result_text(added)})["result"][
        "isError"
    ], "each user must get a separate server process"
    assert set((tmp_path / "started").read_text().split()) == {"opensesame-77,"}
    assert "Notes: [masked],\n" in gateway.stderr_path.read_text()
    gateway.assert_secrets_absent("opensesame-77")
    request = {"family": "mcp", "name": "x", "config": {"command": "true"}}
    assert (
        "--config" in gateway.call_rest("POST", "/connections", request, "root").assert_status(400)["error"]["message"]
    )

    def restart_and_invoke(*options):
        gateway.stop()
        return gateway.start(*options).invoke_capability(ids["read_note"], {"note_id": "n-1"}).status

    assert (restart_and_invoke(), restart_and_invoke("--config", config)) == (404, 200)
    config.write_text(json.dumps({"mcpServers": {"Notes": {**notes, "args": ["-c", script + " -u"]}}}))
    assert restart_and_invoke("--config", config) == 404, "a changed command must create a new connection"
