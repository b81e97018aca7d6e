"""Catalogue access through REST, the built-in tool and the console. Only loopback servers are installed."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.gateway import Browser, sign_in_client
from support.registry import ISSUE_TRACKERS, MockRegistry

pytestmark = pytest.mark.threads
NAME = "local/notes"


@pytest.fixture
def synced_gateway(gateway):
    registry = MockRegistry()
    for name, description in ISSUE_TRACKERS.items():
        registry.publish_server(name, description)
    registry.publish_server("com.example.bank/mcp", "Payments and invoices. <script>x</script>", title="<b>Bank</b>")
    registry.set_status("com.example.bank/mcp", "deprecated")
    assert (
        gateway.call_rest("POST", "/catalogue/sync", {"from": registry.origin}).status_and_code == (403, "forbidden")
        and not registry.requests
    )
    assert (
        gateway.call_rest("POST", "/catalogue/sync", {"from": registry.origin}, "root").assert_status()["stored"] == 4
    )
    registry.close()
    return gateway


def test_catalogue_search_works_in_rest_mcp_and_console(synced_gateway):
    search_response = synced_gateway.call_rest("GET", "/catalogue?q=something+for+tracking+bugs").assert_status()
    assert {entry["name"] for entry in search_response["entries"]} == set(ISSUE_TRACKERS)
    tool_response = sign_in_client(synced_gateway).call_tool(
        "ardyn__search_catalogue", {"q": "something for tracking bugs"}
    )
    assert json.loads(tool_response["result"]["content"][0]["text"]) == search_response.json
    assert synced_gateway.call_rest("GET", "/catalogue/summary")["entries"] == 4
    assert synced_gateway.call_rest("GET", "/catalogue/com.example.bank%2Fmcp")["status"] == "deprecated"
    assert [
        synced_gateway.call_rest("GET", f"/catalogue/{name}").status for name in ("none", "com.example.bank/mcp%00x")
    ] == [404] * 2
    assert [
        synced_gateway.call_rest("GET", f"/catalogue?{query}").status
        for query in ("category=none", "limit=0", "text=x")
    ] == [400] * 3
    browser = Browser(synced_gateway).sign_in("bob")
    page = browser.get_page("/catalogue?category=finance").assert_status().text
    assert (
        "&lt;b&gt;Bank" in page
        and "<script>" not in page
        and "deprecated" in page
        and "tracker" not in page.split("</form>", 2)[2]
    )
    assert 'href="/catalogue?offset=2"' in browser.get_page("/catalogue?limit=2").text


@pytest.mark.parametrize("interface", ["rest", "page", "command"])
def test_install_creates_connection_without_enabling_tools(gateway, servers, interface, monkeypatch):
    server = servers(required_header=["X-Notes", "opensesame"])
    entry = {"title": "Notes", "url": server.url, "credential": "header", "header": "X-Notes"}
    assert gateway.call_rest("PUT", f"/catalogue/{NAME}", entry).status_and_code == (403, "forbidden")
    gateway.call_rest("PUT", f"/catalogue/{NAME}", entry, "root").assert_status()
    assert gateway.call_rest("POST", f"/catalogue/{NAME}/install").status_and_code == (400, "invalid_request")
    if interface == "rest":
        for invalid_members in ({"oauth2": "yes"}, {"name": 7}):
            assert (
                "must be"
                in gateway.call_rest("POST", f"/catalogue/{NAME}/install", {"secret": "opensesame", **invalid_members})
                .assert_status(400)
                .text
            )
        gateway.call_rest("POST", f"/catalogue/{NAME}/install", {"secret": "opensesame"}).assert_status(201)
    elif interface == "page":
        Browser(gateway).sign_in("alice", "/catalogue").submit_form("Install", secret="opensesame").assert_status(303)
    else:
        monkeypatch.setenv("NOTES", "opensesame")
        result = gateway.run_command("catalogue", "install", NAME, "--user", "alice", "--secret-env", "NOTES")
        assert result.returncode == 0, result.stderr
    (connection,) = gateway.call_rest("GET", "/connections")["connections"]
    assert (connection["name"], connection["credential"]["kind"]) == ("Notes", "header")
    assert (
        gateway.invoke_capability(gateway.enable_all_tools(connection["id"], effect=None)["read_note"]).status == 403
        and not server.calls
    )
    assert [
        gateway.call_rest("DELETE", f"/catalogue/{NAME}", user=user).status for user in ("alice", "root", "root")
    ] == [
        403,
        200,
        404,
    ]
    gateway.assert_secrets_absent("opensesame")


def test_address_filter_applies_to_registry(stopped_gateway):
    gateway = stopped_gateway.start(network=())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        response = gateway.call_rest(
            "POST", "/catalogue/sync", {"from": f"http://127.0.0.1:{listener.getsockname()[1]}"}, "root"
        )
        assert response.status == 502 and "allow" in response["error"]["message"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("change", ["sync", "add"])
def test_blocked_catalogue_write_does_not_block_other_requests(gateway, change):
    with closing(MockRegistry()) as registry, closing(sqlite3.connect(gateway.state / "catalogue.db")) as writer:
        registry.publish_server("com.example/mcp")
        writer.execute("BEGIN IMMEDIATE")
        request = (
            ("POST", "/v1/catalogue/sync", {"from": registry.origin})
            if change == "sync"
            else ("PUT", f"/v1/catalogue/{NAME}", {"url": registry.origin})
        )
        pending_request = gateway.open_request(*request, {"Authorization": f"Bearer {gateway.tokens['root']}"})
        assert [gateway.call_rest("GET", "/receipts").status for _ in range(20)] == [200] * 20
        writer.rollback()
        assert (
            pending_request.getresponse().status == 200
            and gateway.call_rest("GET", "/catalogue/summary")["entries"] == 1
        )


def test_sync_is_exclusive_and_cancelled_by_shutdown(gateway):
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_listener, ThreadPoolExecutor() as pool:
        request = (
            "POST",
            "/catalogue/sync",
            {"from": f"http://127.0.0.1:{unresponsive_listener.getsockname()[1]}"},
            "root",
        )
        pending_request = pool.submit(gateway.call_rest, *request)
        with unresponsive_listener.accept()[0]:
            assert gateway.call_rest(*request).status_and_code == (503, "unavailable")
            gateway.stop()
            assert "is unchanged: the gateway is stopping" in pending_request.result().assert_status(502).text


def test_install_sends_templated_and_fixed_headers(gateway, servers, tmp_path):
    server = servers(required_header=["Authorization", "Token opensesame"])
    headers = [
        {"name": "X-Version", "value": "2027-01", "isRequired": True},
        {"name": "Authorization", "value": "Token {key}", "isSecret": True},
    ]
    remotes = [{"type": "streamable-http", "url": "https://mcp.example.com/", "headers": headers}]
    (page := tmp_path / "page.json").write_text(
        json.dumps({"servers": [{"server": {"name": "com.example/notes", "remotes": remotes}}]})
    )
    assert gateway.run_command("catalogue", "sync", "--from", page).returncode == 0
    assert gateway.run_command("catalogue", "edit", "com.example/notes", "--url", server.url).returncode == 0
    connection = gateway.call_rest(
        "POST", "/catalogue/com.example/notes/install", {"secret": "opensesame"}
    ).assert_status(201)["id"]
    response = gateway.invoke_capability(gateway.enable_all_tools(connection)["leak"]).assert_status()
    assert response["operation"] == "succeeded" and "2027-01" in response.text
    assert {(request["headers"]["authorization"], request["headers"]["x-version"]) for request in server.received} == {
        ("Token opensesame", "2027-01")
    }
    gateway.assert_secrets_absent("opensesame")


@pytest.mark.parametrize(
    "config, template",
    [
        ({"public_headers": {"Host": "x"}}, "{value}"),
        ({"public_headers": {"X-A": "1\r\nX-B: 2"}}, "{value}"),
        ({"public_headers": ["X-A"]}, "{value}"),
        ({}, "Token"),
        ({}, "{value}{value}"),
        ({}, "a\n{value}"),
        ({}, 7),
    ],
)
def test_invalid_headers_and_templates_are_rejected(gateway, server, config, template):
    credential = {"kind": "header", "name": "X-Key", "value": "opensesame", "template": template}
    request = {"family": "mcp", "name": "x", "config": {"endpoint": server.url, **config}, "credential": credential}
    assert (
        gateway.call_rest("POST", "/connections", request).status_and_code == (400, "invalid_request")
        and not server.received
    )
