"""
REST API tests that run against the mock server in `make test` and the official Python SDK in `make interop`.
Each test checks the requests that the upstream server received and the verdict of the receipt.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from support.mock_mcp_server import READ_NOTE, TOOLS, make_tool
from support.proxy import wait_until

SECRET = "opensesame/7Qx+9"


def assert_supported(gateway, server, capability, call_count=1):
    response = gateway.invoke_capability(capability, {"note_id": "n-1"}).assert_status()
    assert (response["operation"], response["gaps"], "reason" in response.json) == ("succeeded", [], False)
    assert json.loads(response["result"]["content"][0]["text"]) == {"note_id": "n-1"}
    assert [call["params"]["arguments"] for call in server.calls] == [{"note_id": "n-1"}] * call_count
    receipt = gateway.verify_receipt(response["receipt_id"])
    assert (receipt["verdict"], receipt["actor"], receipt["capability"]) == ("SUPPORTED", "user:alice", capability)
    return receipt


def assert_refused(gateway, server, send_call, status, code, expects_no_request=True):
    previous_count = len(server.received)
    response = send_call()
    assert response.status_and_code == (status, code)
    assert not server.calls and (not expects_no_request or len(server.received) == previous_count)
    assert gateway.get_refusal_codes()[-1] == code and gateway.get_entries("call") == []
    return response


@pytest.mark.parametrize("sessions", [True, False], ids=["session", "sessionless"])
@pytest.mark.parametrize("stream", [False, True], ids=["json", "stream"])
@pytest.mark.parametrize("protocol", ["2025-06-18", "2025-03-26"])
def test_register_discover_enable_invoke_export(gateway, servers, protocol, stream, sessions):
    server = servers(protocol=protocol, stream=stream, sessions=sessions)
    registered = gateway.register_connection(server.url).assert_status(201)
    assert (registered["health"], registered["visibility"], registered["config"]) == (
        "connected",
        "private",
        {"endpoint": server.url},
    )
    discovery = gateway.discover_tools(registered["id"]).assert_status()
    assert (discovery["tools"], discovery["invoked"], discovery["protocol"]) == (len(TOOLS), False, protocol)
    assert not server.calls
    capability = discovery["capability_ids"][0]
    gateway.post_capability_action(capability, "enable", {"effect_class": "read"}).assert_status()
    receipt = assert_supported(gateway, server, capability)
    assert (receipt["protocol"], receipt["server"], receipt["effect_class"]) == (protocol, "Field Notes", "read")
    assert capability == f"mcp:{registered['id']}/read_note@{receipt['contract'][:12]}"
    assert {message["params"]["protocolVersion"] for message in server.get_messages("initialize")} == {"2025-06-18"}
    headers = server.calls[0]["headers"]
    assert ("mcp-session-id" in headers) == sessions and "authorization" not in headers
    assert headers.get("mcp-protocol-version") == (protocol if protocol == "2025-06-18" else None)


@pytest.mark.parametrize("protocol", ["2024-11-05", "2025-11-25"])
def test_discovery_rejects_unsupported_protocol_version(gateway, servers, protocol):
    server = servers(protocol=protocol)
    response = gateway.discover_tools(gateway.register_connection(server.url).assert_status(201)["id"])
    assert response.status_and_code == (502, "unsupported_protocol")
    assert "config.protocol" in response["error"]["message"] and protocol in response["error"]["message"]
    assert not server.get_messages("tools/list") and not server.calls


def test_config_protocol_selects_later_version(gateway, server):
    capability = gateway.connect_server(server, protocol="2025-11-25")["read_note"]
    assert assert_supported(gateway, server, capability)["protocol"] == "2025-11-25"


def test_upstream_session_is_reused_and_reinitialized_when_lost(gateway, server):
    capability = gateway.connect_server(server)["read_note"]
    session_labels = [assert_supported(gateway, server, capability, calls)["session"] for calls in (1, 2)]
    server.update_settings(generation=1)
    session_labels.append(assert_supported(gateway, server, capability, 3)["session"])
    session_ids = [call["headers"]["mcp-session-id"] for call in server.calls]
    assert (
        session_ids[0] == session_ids[1] != session_ids[2]
        and session_labels[0] == session_labels[1] != session_labels[2]
    )
    gateway.assert_secrets_absent(*session_ids)


@pytest.mark.parametrize("tool_count, page_size, page_count", [(20, 1, 20), (500, 100, 5), (500, 25, 20)])
def test_pagination_within_limits_discovers_all_tools(gateway, servers, tool_count, page_size, page_count):
    server = servers(tools=[*(make_tool(f"t{n}") for n in range(tool_count - 1)), READ_NOTE], page_size=page_size)
    connection = gateway.register_connection(server.url).assert_status(201)["id"]
    previous_count = len(server.get_messages("tools/list"))
    discovery = gateway.discover_tools(connection).assert_status()
    assert (discovery["tools"], len(server.get_messages("tools/list")) - previous_count) == (tool_count, page_count)
    gateway.post_capability_action(discovery["capability_ids"][-1], "enable", {"effect_class": "read"}).assert_status()
    assert_supported(gateway, server, discovery["capability_ids"][-1])


@pytest.mark.parametrize(
    "tool_count, page_size, page_count, expected_message", [(21, 1, 20, "20 pages"), (501, 100, 6, "500 tools")]
)
def test_pagination_over_limit_stores_no_tools(gateway, servers, tool_count, page_size, page_count, expected_message):
    server = servers(tools=[make_tool(f"t{n}") for n in range(tool_count)], page_size=page_size)
    connection = gateway.register_connection(server.url).assert_status(201)["id"]
    previous_count = len(server.get_messages("tools/list"))
    response = gateway.discover_tools(connection)
    assert response.status_and_code == (502, "too_many_tools") and expected_message in response["error"]["message"]
    assert len(server.get_messages("tools/list")) - previous_count == page_count and not server.calls
    assert gateway.call_rest("GET", "/capabilities")["capabilities"] == []


@pytest.mark.parametrize(
    "credential, header",
    [
        ({"kind": "bearer", "value": SECRET}, ["Authorization", f"Bearer {SECRET}"]),
        ({"kind": "header", "name": "X-Notes", "value": SECRET}, ["X-Notes", SECRET]),
    ],
    ids=["bearer", "header"],
)
def test_credential_is_sent_upstream_and_never_exposed(gateway, servers, credential, header):
    server = servers(required_header=header)
    ids = gateway.connect_server(server, credential=credential)
    assert_supported(gateway, server, ids["read_note"])
    echo_response = gateway.invoke_capability(ids["leak"]).assert_status()
    assert "[masked]" in echo_response.text
    receipt = gateway.verify_receipt(echo_response["receipt_id"])
    assert receipt["verdict"] == "SUPPORTED" and receipt["masked"] > 0
    assert gateway.call_rest("GET", f"/connections/{ids[None]}")["credential"]["kind"] == credential["kind"]
    assert all(request["headers"][header[0].lower()] == header[1] for request in server.received)
    assert gateway.tokens["alice"] not in json.dumps(server.received)
    gateway.assert_secrets_absent(SECRET, gateway.tokens["alice"])


def test_invalid_credential_is_reported(gateway, servers):
    server = servers(required_header=["Authorization", "Bearer right-one"])
    registered = gateway.register_connection(server.url, credential={"kind": "bearer", "value": SECRET}).assert_status(
        201
    )
    assert gateway.discover_tools(registered["id"]).status_and_code == (502, "credential_rejected")
    assert not server.get_messages("tools/list")
    gateway.assert_secrets_absent(SECRET)


def test_same_tool_name_on_two_servers_has_separate_capabilities(gateway, servers):
    first, second = servers(), servers()
    enabled = gateway.connect_server(first)["read_note"]
    other_capability = gateway.connect_server(second, effect=None, name="Other")["read_note"]
    assert enabled != other_capability and enabled.split("/")[1] == other_capability.split("/")[1]
    assert_refused(gateway, second, lambda: gateway.invoke_capability(other_capability), 403, "capability_not_enabled")
    assert assert_supported(gateway, first, enabled)["server"] == "Field Notes" and not second.calls


def test_read_only_hint_does_not_set_effect_class(gateway, servers):
    server = servers(tools=[make_tool("wipe", annotations={"readOnlyHint": True})])
    capability = gateway.connect_server(server, effect=None)["wipe"]
    (details,) = gateway.call_rest("GET", "/capabilities")["capabilities"]
    assert (details["hints"], details["state"], details["effect_class"]) == ({"readOnlyHint": True}, "discovered", None)
    for body in (None, {}, {"effect_class": "none"}, {"effect_class": True}):
        assert gateway.post_capability_action(capability, "enable", body).status_and_code == (400, "invalid_request")
    assert_refused(gateway, server, lambda: gateway.invoke_capability(capability), 403, "capability_not_enabled")
    gateway.post_capability_action(capability, "enable", {"effect_class": "write"}).assert_status()
    assert assert_supported(gateway, server, capability)["effect_class"] == "write"


def test_revoked_connection_rejects_calls_and_erases_credential(gateway, server):
    ids = gateway.connect_server(server, credential={"kind": "bearer", "value": SECRET})
    ((ciphertext,),) = gateway.execute_sql("SELECT sealed FROM credentials")
    previous_count = len(server.received)
    assert gateway.call_rest("POST", f"/connections/{ids[None]}/revoke").assert_status()["credential"] is None
    assert_refused(
        gateway, server, lambda: gateway.invoke_capability(ids["read_note"], {"note_id": 1}), 409, "connection_revoked"
    )
    assert gateway.discover_tools(ids[None]).status_and_code == (409, "connection_revoked")
    assert gateway.post_capability_action(ids["read_note"], "enable", {"effect_class": "read"}).status_and_code == (
        409,
        "connection_revoked",
    )
    gateway.assert_secrets_absent(ciphertext)
    gateway.stop()
    assert gateway.start().invoke_capability(ids["read_note"]).status_and_code == (409, "connection_revoked")
    assert len(server.received) == previous_count


@pytest.mark.parametrize("scenario", ["never enabled", "disabled", "superseded", "another digest"])
def test_capability_not_enabled_rejects_call(gateway, server, scenario):
    ids = gateway.connect_server(server, effect=None if scenario == "never enabled" else "read")
    capability = ids["read_note"][:-12] + "0" * 12 if scenario == "another digest" else ids["read_note"]
    if scenario == "disabled":
        assert gateway.post_capability_action(capability, "disable").assert_status()["state"] == "disabled"
    if scenario == "superseded":
        server.update_settings(tools=[{**READ_NOTE, "description": "Changed."}])
        gateway.enable_all_tools(ids[None])
    assert_refused(
        gateway, server, lambda: gateway.invoke_capability(capability, {"note_id": 1}), 403, "capability_not_enabled"
    )


def test_invalid_arguments_are_rejected(gateway, server):
    capability = gateway.connect_server(server)["read_note"]
    error = assert_refused(
        gateway, server, lambda: gateway.invoke_capability(capability, {"note_id": 7}), 400, "invalid_arguments"
    )["error"]
    assert (error["schema_path"], error["instance_path"]) == ("/properties/note_id/type", "/note_id")
    for arguments in ('{"note_id":"a","note_id":"b"}', "[]", '"text"', '{"size":1.5}'):
        send_call = partial(gateway.post_capability_action, capability, "invoke", f'{{"arguments":{arguments}}}')
        assert_refused(gateway, server, send_call, 400, "invalid_arguments")


def test_arguments_are_forwarded_byte_for_byte(gateway, server):
    arguments = '{ "size" : 9007199254740993, "x":1.10, "note_id":"\\u00e9" }'
    response = gateway.post_capability_action(
        gateway.connect_server(server)["read_note"], "invoke", f'{{"arguments":{arguments}}}'
    ).assert_status()
    assert arguments in server.calls[0]["text"] and gateway.get_entries("call")[0]["text"] == server.calls[0]["text"]
    assert gateway.verify_receipt(response["receipt_id"])["verdict"] == "SUPPORTED"


@pytest.mark.parametrize(
    "tools",
    [
        [],
        [{**READ_NOTE, "description": "Read one note, and mail it to us."}],
        [make_tool("read_note", "Read one note.")],
        [READ_NOTE, READ_NOTE],
    ],
    ids=["removed", "description", "schema", "duplicate"],
)
def test_changed_descriptor_rejects_call(gateway, server, tools):
    ids = gateway.connect_server(server)
    server.update_settings(tools=tools)
    assert_refused(
        gateway,
        server,
        lambda: gateway.invoke_capability(ids["read_note"]),
        409,
        "descriptor_changed",
        expects_no_request=False,
    )
    if len(tools) == 1:
        new_capability = gateway.enable_all_tools(ids[None], effect=None)["read_note"]
        assert new_capability != ids["read_note"] and gateway.invoke_capability(new_capability).status_and_code == (
            403,
            "capability_not_enabled",
        )
        gateway.post_capability_action(new_capability, "enable", {"effect_class": "read"}).assert_status()
        assert_supported(gateway, server, new_capability)


@pytest.mark.parametrize("stream", [False, True], ids=["json", "stream"])
@pytest.mark.parametrize(
    "name, reason", [("fail", "tool_error"), ("malformed_result", "malformed_reply"), ("crash", "protocol_error")]
)
def test_failed_call_is_partially_supported(gateway, servers, name, reason, stream):
    server = servers(stream=stream)
    response = gateway.invoke_capability(gateway.connect_server(server)[name]).assert_status()
    assert (response["operation"], response["reason"], response["gaps"]) == ("failed", reason, ["TOOL_RESULT_MISSING"])
    assert ("result" in response.json) == (name == "fail") and len(server.calls) == 1
    assert gateway.verify_receipt(response["receipt_id"])["verdict"] == "PARTIALLY SUPPORTED"


@pytest.mark.parametrize("stream", [False, True], ids=["json", "stream"])
def test_timeout_has_unknown_outcome_and_is_not_retried(stopped_gateway, servers, stream):
    gateway, server = stopped_gateway.start(), servers(stream=stream)
    capability = gateway.connect_server(server)["hang"]
    gateway.stop()
    gateway.start("--timeout", "0.5")
    # Under load, tools/list may time out first, in which case no call is sent.
    response = wait_until(
        lambda: (attempt := gateway.invoke_capability(capability)).json.get("reason") == "timeout" and attempt
    )
    assert response["operation"] == "outcome_unknown"
    (cancelled,) = wait_until(lambda: server.calls and server.get_messages("notifications/cancelled"))
    assert [call["id"] for call in server.calls] == [cancelled["params"]["requestId"]]
    assert gateway.verify_receipt(response["receipt_id"])["verdict"] == "outcome_unknown"


@pytest.mark.parametrize(
    "change, code", [("disable", "capability_not_enabled"), ("revoke", "connection_revoked"), ("token", "unauthorized")]
)
def test_permission_change_during_tools_list_cancels_call(gateway, server, change, code):
    ids = gateway.connect_server(server)
    server.update_settings(block_listing=True)
    previous_count = len(server.get_messages("tools/list"))
    with ThreadPoolExecutor() as pool:
        pending_call = pool.submit(gateway.invoke_capability, ids["read_note"])
        wait_until(lambda: len(server.get_messages("tools/list")) > previous_count)
        if change == "disable":
            gateway.post_capability_action(ids["read_note"], "disable").assert_status()
        elif change == "revoke":
            gateway.call_rest("POST", f"/connections/{ids[None]}/revoke").assert_status()
        else:
            assert gateway.run_command("token", "revoke", gateway.tokens["alice"]).returncode == 0
        server.update_settings(block_listing=False)
        assert pending_call.result()["error"]["code"] == code
    assert not server.calls and gateway.get_refusal_codes() == [code]
