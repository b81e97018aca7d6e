"""Connections whose credential kind is oauth2."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.gateway import Browser, Gateway
from support.oauth_resource_server import OAuthResourceServer, approve_authorization, get_request_target
from support.proxy import wait_until


@pytest.fixture
def issuer():
    yield (resource_server := OAuthResourceServer())
    resource_server.close()


def start_login(gateway, connection, user):
    connect_url = gateway.call_rest("GET", f"/connections/{connection}", user=user)["connect_url"]
    browser = Browser(gateway).sign_in(user, get_request_target(connect_url))
    browser.submit_form("Continue")
    return browser


def complete_login(gateway, issuer, connection, user="alice"):
    browser = start_login(gateway, connection, user)
    assert browser.get_page(approve_authorization(issuer, browser)).headers["Location"] == f"/connections/{connection}"


def connect_with_oauth(gateway, issuer, **settings):
    connection = gateway.register_connection(
        issuer.url, credential={"kind": "oauth2", **settings}, visibility="shared"
    ).assert_status(201)["id"]
    assert gateway.discover_tools(connection).status_and_code == (409, "sign_in_required")
    complete_login(gateway, issuer, connection)
    return gateway.enable_all_tools(connection)


def test_oauth_tokens_are_per_user(gateway, issuer):
    ids = connect_with_oauth(gateway, issuer, scopes=["notes", "more"])
    assert (issuer.authorization["scope"], issuer.authorization["resource"]) == ("notes more", issuer.url)
    response = gateway.invoke_capability(ids["read_note"]).assert_status()
    assert (
        response["result"]["content"][0]["text"] == "[masked]"
        and gateway.verify_receipt(response["receipt_id"])["verdict"] == "SUPPORTED"
    )
    assert (
        gateway.invoke_capability(ids["read_note"], user="bob").status_and_code == (409, "sign_in_required")
        and len(issuer.calls) == 1
    )
    complete_login(gateway, issuer, ids[None], "bob")
    assert len(issuer.clients) == 1 and len(issuer.access_tokens) == 2
    gateway.stop()
    gateway.start().invoke_capability(ids["read_note"], user="bob").assert_status()
    gateway.call_rest("DELETE", f"/connections/{ids[None]}/credential", user="bob").assert_status()
    wait_until(lambda: len(issuer.refresh_tokens) == 1)
    assert (
        gateway.invoke_capability(ids["read_note"], user="bob").status == 409
        and gateway.invoke_capability(ids["read_note"]).status == 200
    )
    gateway.call_rest("POST", f"/connections/{ids[None]}/revoke").assert_status()
    wait_until(lambda: not issuer.refresh_tokens)
    gateway.assert_secrets_absent(*issuer.secrets)


def test_configured_client_and_endpoints_skip_discovery(gateway, issuer):
    issuer.clients["ours"] = "client-opensesame"
    issuer.documents.clear()
    ids = connect_with_oauth(
        gateway,
        issuer,
        client_id="ours",
        client_secret="client-opensesame",
        authorization_endpoint=issuer.origin + "/authorize",
        token_endpoint=issuer.origin + "/token",
    )
    assert (
        gateway.invoke_capability(ids["read_note"])["operation"] == "succeeded"
        and "/register" not in issuer.requested_paths
    )
    gateway.assert_secrets_absent("client-opensesame", *issuer.secrets)


@pytest.mark.parametrize("manager, status", [("alice", 403), ("root", 303)])
def test_shared_cross_origin_token_endpoint_requires_admin(gateway, issuer, server, manager, status):
    credential = {
        "kind": "oauth2",
        "client_id": "ours",
        "authorization_endpoint": issuer.origin + "/authorize",
        "token_endpoint": server.url,
    }
    connection = gateway.register_connection(issuer.url, user=manager, credential=credential, visibility="shared")["id"]
    assert (
        start_login(gateway, connection, manager).page.status,
        start_login(gateway, connection, "bob").page.status,
    ) == (
        303,
        status,
    )


def test_callback_is_single_use_and_bound_to_user(gateway, issuer):
    connection = gateway.register_connection(issuer.url, credential={"kind": "oauth2"}, visibility="shared")["id"]
    alice = start_login(gateway, connection, "alice")
    callback_url = approve_authorization(issuer, alice)
    assert (
        Browser(gateway).sign_in("bob").get_page(callback_url).status
        == alice.get_page(callback_url + "x").status
        == 400
    )
    assert "/token" not in issuer.requested_paths
    assert (alice.get_page(callback_url).status, alice.get_page(callback_url).status) == (302, 400)


def test_concurrent_calls_share_one_token_refresh(gateway, issuer):
    ids = connect_with_oauth(gateway, issuer)
    issuer.access_tokens.clear()
    with ThreadPoolExecutor(12) as pool:
        assert {
            result["operation"] for result in pool.map(lambda _: gateway.invoke_capability(ids["read_note"]), range(12))
        } == {"succeeded"}
    assert (issuer.refresh_count, len(issuer.calls)) == (1, 12)
    gateway.stop(9)
    issuer.access_tokens.clear()
    assert gateway.start().invoke_capability(ids["read_note"])["operation"] == "succeeded", (
        "the rotated refresh token must be persisted"
    )
    gateway.assert_secrets_absent(*issuer.secrets)


def test_call_rejected_with_401_is_recorded_and_retried(gateway, issuer):
    ids = connect_with_oauth(gateway, issuer)
    issuer.on_mcp_request = lambda method: (
        method == "tools/call" and not issuer.refresh_count and issuer.access_tokens.clear()
    )
    response = gateway.invoke_capability(ids["read_note"]).assert_status()
    first, second = (
        gateway.verify_receipt(receipt) for receipt in (*response["earlier_receipt_ids"], response["receipt_id"])
    )
    assert (first["operation"], second["verdict"], gateway.get_entries("outcome")[0]["http_status"]) == (
        "failed",
        "SUPPORTED",
        401,
    )
    gateway.assert_secrets_absent(*issuer.secrets)


def test_failed_refresh_deletes_credential_only_if_permanent(gateway, issuer):
    ids = connect_with_oauth(gateway, issuer)
    issuer.access_tokens.clear()
    for transient_error in ((503, b""), (400, {"error": "temporarily_unavailable"})):
        issuer.response_overrides["/token"] = lambda transient_error=transient_error: transient_error
        assert gateway.invoke_capability(ids["read_note"]).status_and_code == (502, "server_unreachable")
    del issuer.response_overrides["/token"]
    wait_until(lambda: gateway.invoke_capability(ids["read_note"]).status == 200)
    with issuer.lock:
        issuer.access_tokens.clear()
        issuer.refresh_tokens.clear()
    assert gateway.invoke_capability(ids["read_note"]).status_and_code == (409, "sign_in_required")
    assert gateway.call_rest("GET", f"/connections/{ids[None]}")["credential"] is None


def test_address_filter_applies_to_issuer(stopped_gateway, issuer):
    gateway = stopped_gateway.start(network=("--allow-network", "127.0.0.1"))
    with socket.create_server(("127.0.0.2", 0)) as listener:
        issuer.metadata["registration_endpoint"] = f"http://127.0.0.2:{listener.getsockname()[1]}/register"
        connection = gateway.register_connection(issuer.url, credential={"kind": "oauth2"})["id"]
        assert "endpoint_not_allowed" in start_login(gateway, connection, "alice").page.assert_status(400).text
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_gateway_authenticates_to_upstream_gateway(gateway, accounts, server, tmp_path):
    (directory := tmp_path / "inner").mkdir()
    inner = Gateway(directory, accounts).start()
    try:
        inner.connect_server(server, user="bob")
        connection = gateway.register_connection(inner.origin + "/api/mcp", "Inner", credential={"kind": "oauth2"})[
            "id"
        ]
        outer_browser = start_login(gateway, connection, "alice")
        inner_browser = Browser(inner).sign_in("bob", get_request_target(outer_browser.page.headers["Location"]))
        outer_browser.get_page(
            get_request_target(inner_browser.submit_form("Allow", decision="allow").headers["Location"])
        ).assert_status(302)
        capability = gateway.enable_all_tools(connection)["field-notes__read_note"]
        inner.execute_sql("DELETE FROM tokens WHERE kind = 'access'")
        response = gateway.invoke_capability(capability).assert_status()
        assert gateway.verify_receipt(response["receipt_id"])["actor"] == "user:alice"
        assert inner.verify_receipt(response["result"]["_meta"]["ardyn/receipt_id"], "bob")["actor"] == "user:bob"
    finally:
        inner.stop()
