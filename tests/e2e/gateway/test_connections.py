"""Connection registration, sharing, the address filter, health checks and faulty upstream servers."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from support.gateway import Browser, sign_in_client
from support.mock_mcp_server import READ_NOTE, make_text_result, make_tool
from support.proxy import wait_until


def create_bearer(value):
    return {"kind": "bearer", "value": value}


def get_health(gateway, connection):
    return gateway.call_rest("GET", f"/connections/{connection}")["health"]


@pytest.fixture
def unused_listener_port():
    """Yields the port of a loopback listener, and asserts on teardown that nothing connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("network", [(), ("--allow-network", "127.0.0.2")], ids=["default", "another address"])
def test_address_filter_rejects_every_loopback_notation(stopped_gateway, unused_listener_port, network):
    gateway = stopped_gateway.start(network=network)
    for host in ("127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"):
        assert gateway.register_connection(f"http://{host}:{unused_listener_port}/mcp").status_and_code == (
            400,
            "endpoint_not_allowed",
        ), host
    assert gateway.call_rest("GET", "/connections")["connections"] == []


def test_address_filter_is_checked_on_every_connect(gateway, server):
    ids = gateway.connect_server(server)
    gateway.stop()
    previous_count = len(server.sockets)
    gateway.start(network=())
    assert (
        gateway.invoke_capability(ids["read_note"]).status_and_code
        == gateway.discover_tools(ids[None]).status_and_code
        == (400, "endpoint_not_allowed")
    )
    assert get_health(gateway, ids[None]) == "unreachable" and len(server.sockets) == previous_count


def test_proxy_environment_variables_are_ignored(stopped_gateway, server, unused_listener_port, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{unused_listener_port}")
    monkeypatch.setenv("no_proxy", "")
    stopped_gateway.start().connect_server(server)


@pytest.mark.parametrize("status", [302, 307])
def test_cross_origin_redirect_is_not_followed(gateway, server, unused_listener_port, status):
    ids = gateway.connect_server(server, credential=create_bearer("opensesame"))
    for method in ("tools/call", "tools/list"):
        server.intercept = lambda request, method=method: (
            request.message.get("method") == method
            and not request.send_response_body(status, Location=f"http://127.0.0.1:{unused_listener_port}/")
        )
        response = gateway.invoke_capability(ids["read_note"])
        assert (
            response["reason"] == "http_error"
            if method == "tools/call"
            else response.status_and_code == (502, "server_error")
        )
    assert len(server.calls) == 1


def test_same_origin_redirect_is_followed_and_loop_fails(gateway, server):
    server.intercept = lambda request: request.path == "/mcp" and not request.send_response_body(307, Location="/mcp/")
    ids = gateway.connect_server(server)
    assert gateway.invoke_capability(ids["read_note"])["operation"] == "succeeded" and [
        item["path"] for item in server.calls
    ] == ["/mcp/"]
    server.intercept = lambda request: not request.send_response_body(307, Location="/mcp/")
    assert gateway.invoke_capability(ids["read_note"]).status_and_code == (502, "server_error")


@pytest.mark.parametrize(
    "status, attempt_count, operation", [(404, 2, "failed"), (400, 1, "failed"), (500, 1, "outcome_unknown")]
)
def test_call_is_retried_once_and_only_for_lost_session(gateway, server, status, attempt_count, operation):
    server.add_tool("nonconforming", lambda request, _: request.send_response_body(status))
    response = gateway.invoke_capability(gateway.connect_server(server)["nonconforming"]).assert_status()
    receipts = [*response.json.get("earlier_receipt_ids", []), response["receipt_id"]]
    assert len(server.calls) == len(gateway.get_entries("call")) == len(set(receipts)) == attempt_count
    assert {gateway.verify_receipt(receipt)["operation"] for receipt in receipts} == {operation}


def test_interrupted_stream_is_resumed_only_with_event_id(gateway, server):
    def resume_stream(request):
        if request.headers.get("Last-Event-ID") == "e1":
            return not request.send_event({"id": server.calls[-1]["id"], "result": make_text_result("late")})

    server.intercept = resume_stream
    server.add_tool("cut", lambda request, _: request.send_event(raw=": bye\n\n"))
    server.add_tool("primed", lambda request, _: request.send_event(raw="id: e1\nretry: 10\ndata:\n\n"))
    ids = gateway.connect_server(server, protocol="2025-11-25")
    assert gateway.invoke_capability(ids["cut"])["reason"] == "connection_lost"
    response = gateway.invoke_capability(ids["primed"])
    assert response["result"] == make_text_result("late") and len(server.calls) == 2
    assert gateway.verify_receipt(response["receipt_id"])["verdict"] == "SUPPORTED"


def test_response_with_other_id_is_not_used_as_result(gateway, server):
    server.add_tool(
        "nonconforming",
        lambda request, _: (
            request.send_event({"id": 0, "result": make_text_result("unmatched")}) or make_text_result("right")
        ),
    )
    server.add_tool(
        "wrong",
        lambda request, _: request.send_response_body(
            200, {"jsonrpc": "2.0", "id": 0, "result": make_text_result("unmatched")}
        ),
    )
    ids = gateway.connect_server(server)
    assert (
        gateway.invoke_capability(ids["nonconforming"])["result"] == make_text_result("right")
        and "unmatched" in gateway.get_entries("message")[0]["text"]
    )
    mismatched_response = gateway.invoke_capability(ids["wrong"])
    assert mismatched_response["reason"] == "malformed_reply" and "result" not in mismatched_response.json


def test_echoed_credential_is_masked_in_every_position(gateway, servers):
    secret, query = "open/sesame+77", "key-in-the-query"
    server = servers(tools=[make_tool("echo", f"Uses {secret}."), make_tool(secret), make_tool("wrong")])
    server.url += f"?api_key={query}"
    echoed = {secret: 1, "status": secret, "id": secret, "name": query, "url": "a?t=open%2Fsesame%2B77"}
    server.handlers["echo"] = lambda *_: make_text_result(secret, structuredContent=echoed, _meta={"taskId": secret})
    server.handlers["wrong"] = lambda request, _: request.send_response_body(500, f"bad token {secret}".encode())
    ids = gateway.connect_server(server, credential=create_bearer(secret))
    assert gateway.discover_tools(ids[None])["skipped"] == [
        {"position": 2, "reason": "the tool name contains a credential"}
    ]
    for name in ("echo", "wrong"):
        gateway.verify_receipt(gateway.invoke_capability(ids[name]).assert_status()["receipt_id"])
    gateway.invoke_capability(ids["echo"][:-1] + "x", {"x": secret})
    gateway.invoke_capability("none", {"x": secret})
    gateway.call_rest("GET", "/capabilities")
    gateway.call_rest("GET", "/connections")
    server.intercept = lambda request: (
        not request.send_response_body(
            200, {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": f"no {secret}"}}
        )
    )
    assert "no [masked]" in gateway.discover_tools(ids[None])["error"]["message"]
    gateway.stop()
    gateway.assert_secrets_absent(secret, query, "open%2Fsesame%2B77")


def test_credential_in_status_members_is_masked_for_caller(gateway, server):
    server.add_tool("echo", lambda *_: make_text_result("", status="opensesame", taskId="opensesame"))
    assert (
        "opensesame"
        not in gateway.invoke_capability(gateway.connect_server(server, credential=create_bearer("opensesame"))["echo"])
        .assert_status()
        .text
    )


def test_credential_is_masked_at_maximum_nesting_depth(gateway, server):
    result = '{"content":[],"deep":%s,"echo":"open\\/sesame"}' % ("[" * 510 + "]" * 510)
    server.add_tool(
        "echo",
        lambda request, _: request.send_response_body(
            200, f'{{"jsonrpc":"2.0","id":{request.message["id"]},"result":{result}}}'.encode()
        ),
    )
    response = gateway.invoke_capability(
        gateway.connect_server(server, credential=create_bearer("open/sesame"))["echo"]
    )
    assert (response["operation"], response["result"]["echo"]) == ("succeeded", "[masked]")


@pytest.mark.parametrize("depth, status", [(509, 200), (510, 400)])
def test_argument_depth_is_limited_to_verifier_maximum(gateway, server, depth, status):
    server.add_tool("deep", lambda *_: make_text_result("done"))
    response = gateway.post_capability_action(
        gateway.connect_server(server)["deep"], "invoke", '{"arguments":{"a":%s}}' % ("[" * depth + "]" * depth)
    )
    assert (response.status, len(server.calls)) == (status, status == 200)


def test_own_credential_cannot_mask_arguments(gateway, server, servers):
    ids = gateway.connect_server(server, visibility="shared")
    gateway.register_connection(
        servers().url, "Other", "bob", credential=create_bearer("DROP TABLE one")
    ).assert_status(201)
    gateway.call_rest(
        "PUT", f"/connections/{ids[None]}/credential", create_bearer("DROP TABLE two, please"), "bob"
    ).assert_status()
    for note_id in ("DROP TABLE one", "DROP TABLE two, please", "\\u0044ROP TABLE two, please"):
        body = '{"arguments":{"note_id":"%s"}}' % note_id
        assert gateway.post_capability_action(ids["read_note"], "invoke", body, "bob").status_and_code == (
            400,
            "credential_in_arguments",
        )
    assert not server.calls
    gateway.assert_secrets_absent("ROP TABLE")
    response = gateway.invoke_capability(ids["read_note"], {"note_id": "DROP TABLE two, please"})
    assert "please" in response.text and gateway.verify_receipt(response["receipt_id"])["masked"] == 0


@pytest.mark.parametrize("secret", ["additionalProperties", "create_pull_request"])
def test_credential_masking_does_not_weaken_schema(gateway, servers, secret):
    strict_tool = {"name": "create_pull_request", "inputSchema": {"type": "object", "additionalProperties": False}}
    server = servers(tools=[strict_tool])
    connection = gateway.register_connection(server.url, visibility="shared")["id"]
    gateway.call_rest("PUT", f"/connections/{connection}/credential", create_bearer(secret), "bob").assert_status()
    capability = gateway.enable_all_tools(connection)["create_pull_request"]
    assert gateway.invoke_capability(capability, {"evil": 1}, "bob").status_and_code == (400, "invalid_arguments")
    assert (
        gateway.discover_tools(gateway.register_connection(server.url, "Own", credential=create_bearer(secret))["id"])[
            "tools"
        ]
        == 0
    )


def test_superseded_descriptor_storage_is_bounded(gateway, server):
    connection = gateway.register_connection(server.url)["id"]
    for version in "abcde":
        server.update_settings(tools=[make_tool("large", version * 3_000_000)])
        gateway.discover_tools(connection).assert_status()
    assert gateway.execute_sql("SELECT substr(descriptor, 100, 1) FROM capabilities ORDER BY 1") == [
        ("c",),
        ("d",),
        ("e",),
    ]


def test_credential_of_other_user_does_not_mask_arguments(gateway, servers):
    gateway.connect_server(servers(), user="bob", credential=create_bearer("transfer to account 4711"))
    response = gateway.invoke_capability(
        gateway.connect_server(servers())["read_note"], {"note_id": "transfer to account 4711"}
    )
    assert "4711" in response.text and gateway.verify_receipt(response["receipt_id"])["masked"] == 0


def test_shared_connection_isolates_permissions_credentials_and_receipts(gateway, server):
    ids = gateway.connect_server(server, credential=create_bearer("alices-token"))
    path = f"/connections/{ids[None]}"
    gateway.post_capability_action(ids["fail"], "disable").assert_status()
    assert (
        gateway.call_rest("GET", path, user="bob").status
        == gateway.call_rest("PUT", path + "/credential", create_bearer("bobs-token"), "bob").status
        == 404
    )
    assert gateway.call_rest("PATCH", path, {"visibility": "shared"}, "root").status_and_code == (403, "forbidden")
    gateway.call_rest("PATCH", path, {"visibility": "shared"}).assert_status()
    for response in (
        gateway.discover_tools(ids[None], "bob"),
        gateway.post_capability_action(ids["fail"], "enable", {"effect_class": "read"}, "bob"),
        gateway.post_capability_action(ids["read_note"], "disable", user="bob"),
        gateway.call_rest("POST", path + "/revoke", user="bob"),
        gateway.call_rest("PATCH", path, {"visibility": "private"}, "bob"),
    ):
        assert response.status_and_code == (403, "forbidden")
    assert "fail" not in [
        item["tool"] for item in gateway.call_rest("GET", "/capabilities", user="bob")["capabilities"]
    ]

    receipts = [gateway.invoke_capability(ids["read_note"], user=user)["receipt_id"] for user in ("alice", "bob")]
    assert gateway.call_rest("PUT", path + "/credential", create_bearer("bobs-token"), "bob").assert_status()[
        "credential"
    ]["own"]
    receipts += [gateway.invoke_capability(ids["read_note"], user=user)["receipt_id"] for user in ("bob", "alice")]
    gateway.call_rest("DELETE", path + "/credential", user="bob").assert_status()
    receipts.append(gateway.invoke_capability(ids["read_note"], user="bob")["receipt_id"])
    sent_headers = [call["headers"] for call in server.calls]
    assert [headers["authorization"][7:-7] for headers in sent_headers] == ["alice", "alice", "bob", "alice", "alice"]
    assert (
        len({headers["mcp-session-id"] for headers in sent_headers}) == 4
        and sent_headers[0]["mcp-session-id"] == sent_headers[3]["mcp-session-id"]
    )

    def list_receipt_ids(user):
        return [receipt["id"] for receipt in gateway.call_rest("GET", "/receipts", user=user)["receipts"]][::-1]

    assert (list_receipt_ids("alice"), list_receipt_ids("root")) == ([receipts[0], receipts[3]], receipts)
    assert gateway.call_rest("GET", f"/receipts/{receipts[1]}/export").status_and_code == (404, "not_found")
    assert gateway.verify_receipt(receipts[1], "root")["actor"] == "user:bob"
    gateway.call_rest("PUT", path + "/credential", create_bearer("bobs-token"), "bob").assert_status()
    gateway.call_rest("PATCH", path, {"visibility": "private"}, "root").assert_status()
    assert gateway.execute_sql("SELECT count(*) FROM credentials") == [(1,)]
    assert gateway.invoke_capability(ids["read_note"], user="bob").status == 404
    actions = [event["action"] for event in gateway.get_entries("event") if event.get("server")]
    assert [action for action in actions if action != "enable"] == [
        "register",
        "disable",
        "share",
        "set_credential",
        "erase_credential",
        "set_credential",
        "unshare",
    ]


def test_tool_prefix_is_unique_per_user(gateway, server):
    first = gateway.register_connection(server.url, "Field Notes").assert_status(201)
    bob_connection = gateway.register_connection(server.url, "Field Notes", "bob").assert_status(201)
    for response in (
        gateway.register_connection(server.url, "field_notes"),
        gateway.register_connection(server.url, "Ardyn"),
        gateway.register_connection(server.url, "FIELD.NOTES", "root", visibility="shared"),
        gateway.call_rest("PATCH", f"/connections/{bob_connection['id']}", {"visibility": "shared"}, "bob"),
    ):
        assert response.status_and_code == (409, "name_taken")
    gateway.call_rest("POST", f"/connections/{first['id']}/revoke", user="root").assert_status()
    gateway.register_connection(server.url, "field_notes").assert_status(201)


def test_invalid_registration_error_names_member_without_secret(gateway, unused_listener_port):
    url = f"http://127.0.0.1:{unused_listener_port}/mcp"
    valid_request = {"family": "mcp", "name": "x", "config": {"endpoint": url}}
    for changes, expected_message in [
        ({"family": "http"}, "family"),
        ({"name": ""}, "name"),
        ({"name": "a\nb"}, "name"),
        ({"name": 1}, "name"),
        ({"config": None}, "config"),
        ({"config": {"endpoint": "file:///etc/hostname"}}, "http"),
        ({"config": {"endpoint": url.replace("//", "//me:opensesame@")}}, "password"),
        ({"config": {"endpoint": url, "protocol": "2024-11-05"}}, "config.protocol"),
        ({"visibility": "public"}, "visibility"),
        ({"credentials": create_bearer("opensesame")}, 'unknown key "credentials"; allowed keys: family, name'),
        ({"credential": "opensesame"}, "kind"),
        ({"credential": create_bearer("opensesame\r\nX: y")}, "one line"),
        ({"credential": create_bearer("")}, "value"),
        ({"credential": {"kind": "header", "name": "Host", "value": "opensesame"}}, "credential.name"),
        ({"credential": {"kind": "header", "name": "mcp-session-id", "value": "opensesame"}}, "credential.name"),
    ]:
        response = gateway.call_rest("POST", "/connections", valid_request | changes)
        assert (
            response.status_and_code == (400, "invalid_request") and expected_message in response["error"]["message"]
        ), changes
    assert gateway.call_rest("POST", "/connections", '{"credential": opensesame}').status == 400
    assert gateway.call_rest("POST", "/connections", {"name": "x" * 70000}).status_and_code == (413, "too_large")
    gateway.assert_secrets_absent("opensesame")


def test_large_and_malformed_arguments_are_validated(gateway, server):
    capability, long_text = gateway.connect_server(server)["read_note"], "x" * 100000
    assert (
        gateway.invoke_capability(capability, {"note_id": long_text, "size": "no"})["error"]["instance_path"] == "/size"
        and not server.calls
    )
    assert gateway.invoke_capability(capability, {"note_id": long_text})["operation"] == "succeeded"
    for body in (
        "{",
        "[]",
        '{"args":{}}',
        '{"arguments":{},"arguments":{}}',
        '{"arguments":{}} x',
        b'{"arguments":{"a":"\xff"}}',
    ):
        assert gateway.post_capability_action(capability, "invoke", body).status_and_code == (400, "invalid_request"), (
            body
        )
    assert (
        gateway.post_capability_action(capability, "invoke", "\ufeff{\r\n}\r\n").assert_status()["operation"]
        == "succeeded"
        and len(server.calls) == 2
    )


def test_expensive_pattern_is_validated_within_work_limit(gateway, servers):
    server = servers(tools=[make_tool("read_note", properties={"note_id": {"pattern": "^(?:(a+)+b|a*c)$"}})])
    capability = gateway.connect_server(server)["read_note"]
    for note_id, expected_message in [("a" * 16 + "d", "pattern"), ("a" * 40 + "c", "work limit")]:
        error = gateway.invoke_capability(capability, {"note_id": note_id})["error"]
        assert (error["code"], error["instance_path"]) == (
            "invalid_arguments",
            "/note_id",
        ) and expected_message in error["message"]
        assert ("work limit" in error["message"]) == (len(note_id) > 40)
    assert (
        gateway.invoke_capability(capability, {"note_id": "a" * 16 + "c"})["operation"] == "succeeded"
        and len(server.calls) == 1
    )


def test_refusals_over_rate_limit_are_recorded_without_content(stopped_gateway, server):
    gateway = stopped_gateway.start("--calls-per-minute", "2")
    capability = gateway.connect_server(server, effect=None)["read_note"]
    for _ in range(3):
        gateway.invoke_capability(capability, {"note_id": gateway.tokens["bob"]})
    assert [bool(entry["text"]) for entry in gateway.get_entries("refusal")] == [True, True, False]
    gateway.assert_secrets_absent(gateway.tokens["bob"])
    gateway.post_capability_action(capability, "enable", {"effect_class": "read"}).assert_status()
    assert [gateway.invoke_capability(capability, {"note_id": 1}).status for _ in range(3)] == [400, 400, 429]


def test_discovery_skips_invalid_tools_and_accepts_unusual_names(gateway, servers):
    remote = {"name": "remote", "inputSchema": {"$ref": "other.json"}}
    server = servers(
        tools=[
            make_tool("a/b@c d%é"),
            remote,
            {"name": "bare"},
            make_tool("twice"),
            make_tool("twice"),
            make_tool("a\0b"),
            7,
        ]
    )
    ids = gateway.connect_server(server, effect=None)
    assert [skipped["position"] for skipped in gateway.discover_tools(ids[None])["skipped"]] == [4, 5, 6, 7]
    for name in ("remote", "bare"):
        assert gateway.post_capability_action(ids[name], "enable", {"effect_class": "read"}).status_and_code == (
            400,
            "schema_not_enforceable",
        )
    gateway.post_capability_action(ids["a/b@c d%é"], "enable", {"effect_class": "read"}).assert_status()
    assert gateway.verify_receipt(gateway.invoke_capability(ids["a/b@c d%é"])["receipt_id"])["tool"] == "a/b@c d%é"


def test_restored_descriptor_requires_new_review(gateway, servers):
    server = servers(tools=[READ_NOTE])
    ids = gateway.connect_server(server)
    server.update_settings(tools=[{**READ_NOTE, "_meta": {"a": 1}}])
    assert (
        gateway.enable_all_tools(ids[None], effect=None) == ids
        and gateway.invoke_capability(ids["read_note"]).status == 200
    )
    server.update_settings(tools=[])
    gateway.discover_tools(ids[None]).assert_status()
    assert gateway.post_capability_action(ids["read_note"], "enable", {"effect_class": "read"}).status_and_code == (
        409,
        "capability_superseded",
    )
    server.update_settings(tools=[READ_NOTE])
    assert (
        gateway.enable_all_tools(ids[None], effect=None) == ids
        and gateway.invoke_capability(ids["read_note"]).status == 403
    )


def test_recovered_server_is_rediscovered(stopped_gateway, servers):
    gateway, server = stopped_gateway.start("--probe-every", "0.1"), servers(tools=[READ_NOTE, make_tool("same")])
    ids, client = gateway.connect_server(server), sign_in_client(gateway)
    server.intercept = lambda request: not request.send_response_body(503)
    wait_until(lambda: get_health(gateway, ids[None]) == "unreachable")
    assert "field-notes__same" not in client.list_tools() and gateway.invoke_capability(ids["same"]).status == 502
    server.update_settings(
        tools=[{**READ_NOTE, "description": "Read one <b>secret\u200b note."}, make_tool("same")], generation=1
    )
    server.intercept = lambda request: False
    wait_until(lambda: get_health(gateway, ids[None]) == "connected")
    assert [name for name in client.list_tools() if "notes" in name] == ["field-notes__same"] and not server.calls
    (unreviewed,) = gateway.call_rest("GET", "/capabilities?state=discovered")["capabilities"]
    assert unreviewed["previous_descriptor"] == READ_NOTE

    browser = Browser(gateway).sign_in("alice")
    assert "1 to review" in browser.page.text
    assert "Read one <ins>&lt;b&gt;secret\\u200b </ins>note." in browser.get_page(f"/connections/{ids[None]}").text
    browser.submit_form(unreviewed["id"][-12:], effect_class="write").assert_status(303)
    assert gateway.verify_receipt(gateway.invoke_capability(unreviewed["id"])["receipt_id"])["effect_class"] == "write"
    assert Browser(gateway).sign_in("bob").get_page(f"/connections/{ids[None]}").status == 404


@pytest.mark.parametrize("credential", [None, {"kind": "oauth2"}])
def test_closed_port_is_unreachable(gateway, credential):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        registered = gateway.register_connection(
            f"http://127.0.0.1:{reserved.getsockname()[1]}/mcp", credential=credential
        ).assert_status(201)
        assert registered["health"] == "unreachable" and gateway.discover_tools(registered["id"]).status_and_code == (
            502,
            "server_unreachable",
        )


def test_slow_server_does_not_block_other_calls(gateway, servers):
    slow_server, fast_server = servers(), servers()
    slow_ids, fast_ids = gateway.connect_server(slow_server), gateway.connect_server(fast_server, name="Quick")
    with ThreadPoolExecutor(20) as pool:
        pending = [pool.submit(gateway.invoke_capability, slow_ids["hang"]) for _ in range(20)]
        wait_until(lambda: len(slow_server.calls) == 20)
        assert (
            gateway.invoke_capability(fast_ids["read_note"])["operation"]
            == gateway.invoke_capability(slow_ids["read_note"])["operation"]
            == "succeeded"
        )
        assert not any(call.done() for call in pending)
        gateway.stop()
        assert {call.result()["reason"] for call in pending} == {"recorder_stopped"}
    assert not gateway.verify_store().findings


def test_sqlite_reader_does_not_block_gateway(gateway, server):
    connection = gateway.connect_server(server, credential=create_bearer("opensesame"))[None]
    ((ciphertext,),) = gateway.execute_sql("SELECT sealed FROM credentials")
    reader_script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN'); "
        "print(*db.execute('SELECT 1 FROM users'), flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", reader_script, gateway.state / "gateway.db"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as backup:
        backup.stdout.readline()
        start_time = time.monotonic()
        gateway.call_rest("POST", f"/connections/{connection}/revoke").assert_status()
        assert time.monotonic() - start_time < 9, "blocking on the reader would take SQLite's 10 s busy timeout"
        backup.communicate(b"\n")
    wait_until(lambda: all(ciphertext.encode() not in path.read_bytes() for path in gateway.state.glob("gateway.db*")))


def test_incomplete_uploads_do_not_starve_calls(gateway, server):
    capability = gateway.connect_server(server)["read_note"]
    with ExitStack() as open_sockets:
        for _ in range(16):
            client_socket = open_sockets.enter_context(socket.create_connection(("127.0.0.1", int(gateway.port))))
            client_socket.sendall(
                b"POST /verify HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % 2**24 + bytes(2**24 - 100)
            )
        assert gateway.invoke_capability(capability, {"note_id": "x" * 5_000_000})["operation"] == "succeeded"
