"""Consents, disabled managers and tool prefixes: displayed permissions match effective permissions."""

import json

import pytest

from support.gateway import Browser, Client, get_redirect_query, sign_in_client

READ_SCOPE, WRITE_SCOPE = "ardyn:tools.read", "ardyn:tools.write"
READ_DESCRIPTION, WRITE_DESCRIPTION = "Call read-only tools", "Call tools that modify data"
BOTH_SCOPES = f"{READ_SCOPE} {WRITE_SCOPE}"


def grant_both_scopes(gateway):
    """Returns a client with tokens for both scopes, and the consent page that was submitted."""
    client = Client(gateway)
    consent_page = client.browser.sign_in("alice", client.build_authorize_url(scope=BOTH_SCOPES)).page
    code = get_redirect_query(client.browser.submit_form("Allow", decision="allow"))["code"]
    return client.set_tokens(client.redeem_code(code).assert_status().json).start_session(), consent_page


@pytest.mark.parametrize(
    "scope", [BOTH_SCOPES, f"{BOTH_SCOPES} ardyn:receipts.read"], ids=["same request", "other request"]
)
def test_reduced_consent_revokes_tokens_with_removed_scopes(gateway, server, scope):
    gateway.connect_server(server, effect="write")
    client, consent_page = grant_both_scopes(gateway)
    other_user = sign_in_client(gateway, "bob")
    unredeemed_code = client.obtain_code(scope=BOTH_SCOPES)
    assert WRITE_DESCRIPTION in client.browser.get_page("/").text
    client.browser.page = (
        consent_page if scope == BOTH_SCOPES else client.browser.get_page(client.build_authorize_url(scope=scope))
    )
    code = get_redirect_query(client.browser.submit_form("Allow", decision="allow", **{WRITE_SCOPE: None}))["code"]
    assert client.call_tool("field-notes__read_note").status == 401
    assert (client.refresh_tokens().status, client.redeem_code(unredeemed_code).status) == (400, 400)
    assert WRITE_DESCRIPTION not in client.browser.get_page("/").text and READ_DESCRIPTION in client.browser.page.text
    assert WRITE_SCOPE not in client.redeem_code(code).assert_status()["scope"]
    assert client.redeem_code(client.obtain_code(scope=BOTH_SCOPES)).assert_status()["scope"] == READ_SCOPE
    assert other_user.send_rpc("tools/list").status == 200 and not server.calls


@pytest.mark.parametrize(
    "fields",
    [{"decision": "deny"}, {"decision": "allow", READ_SCOPE: None, WRITE_SCOPE: None}],
    ids=["deny", "no scope"],
)
def test_declining_granted_request_revokes_tokens(gateway, fields):
    client, client.browser.page = grant_both_scopes(gateway)
    assert get_redirect_query(client.browser.submit_form("Allow", **fields))["error"] == "access_denied"
    assert client.send_rpc("tools/list").status == 401 and "Test client" not in client.browser.get_page("/").text


def test_declining_extra_scopes_preserves_previous_consent(gateway):
    client = sign_in_client(gateway, scope=READ_SCOPE)
    client.browser.get_page(client.build_authorize_url(scope=BOTH_SCOPES))
    assert get_redirect_query(client.browser.submit_form("Allow", decision="deny"))["error"] == "access_denied"
    assert client.send_rpc("tools/list").status == 200


def test_home_page_shows_token_scopes_beyond_stored_consent(gateway):
    client, _ = grant_both_scopes(gateway)
    gateway.execute_sql("UPDATE consents SET granted = 1")  # possible in the state of release 0.2.0
    assert WRITE_DESCRIPTION in client.browser.get_page("/").text


def test_disabled_manager_credential_is_not_used(gateway, server):
    ids = gateway.connect_server(server, credential={"kind": "bearer", "value": "token-of-alice"}, visibility="shared")
    gateway.invoke_capability(ids["read_note"], user="bob").assert_status()
    assert gateway.run_command("user", "disable", "alice").returncode == 0
    request_count = len(server.received)
    assert gateway.invoke_capability(ids["read_note"], user="bob").status_and_code == (403, "forbidden")
    assert gateway.discover_tools(ids[None], "root").status_and_code == (403, "forbidden")
    gateway.call_rest(
        "PUT", f"/connections/{ids[None]}/credential", {"kind": "bearer", "value": "token-of-bob"}, "bob"
    ).assert_status()
    assert (
        not sign_in_client(gateway, "bob").call_tool("field-notes__read_note").assert_status()["result"].get("isError")
    )
    assert {request["headers"]["authorization"] for request in server.received[request_count:]} == {
        "Bearer token-of-bob"
    }
    assert gateway.run_command("user", "enable", "alice").returncode == 0
    assert gateway.invoke_capability(ids["read_note"], user="root").assert_status()["operation"] == "succeeded"
    assert server.calls[-1]["headers"]["authorization"] == "Bearer token-of-alice"


@pytest.mark.parametrize("query, expected_status", [("", 200), ("?api_key=opensesame", 403)])
def test_disabled_manager_url_is_used_only_without_credential(gateway, server, query, expected_status):
    server.url += query
    capability = gateway.connect_server(server, visibility="shared")["read_note"]
    assert gateway.run_command("user", "disable", "alice").returncode == 0
    assert gateway.invoke_capability(capability, user="bob").status == expected_status
    assert len(server.calls) == (expected_status == 200)


@pytest.mark.parametrize("visibility", ["private", "shared"])
@pytest.mark.parametrize("was_configured", [False, True])
def test_configured_server_retains_tool_prefix(stopped_gateway, servers, tmp_path, visibility, was_configured):
    configured_server, user_server = servers(), servers()
    (config := tmp_path / "client.json").write_text(
        json.dumps({"mcpServers": {"notes": {"url": configured_server.url}}})
    )
    if was_configured:
        stopped_gateway.start("--config", config).stop()
    gateway = stopped_gateway.start()
    user_connection = gateway.connect_server(user_server, name="Notes", visibility=visibility)[None]
    gateway.stop()
    connections = {
        item["prefix"]: item["id"]
        for item in gateway.start("--config", config).call_rest("GET", "/connections", user="root")["connections"]
    }
    assert (
        set(connections) == {"notes", f"notes-{user_connection}"}
        and f"notes-{user_connection}__" in gateway.stderr_path.read_text()
    )
    gateway.enable_all_tools(connections["notes"], "root")
    gateway.call_rest("PATCH", f"/connections/{connections['notes']}", {"visibility": "shared"}, "root").assert_status()
    gateway.call_rest("PATCH", f"/connections/{user_connection}", {"visibility": "shared"}).assert_status()
    client = sign_in_client(gateway, "bob")
    client.call_tool("notes__read_note").assert_status()
    assert (len(configured_server.calls), len(user_server.calls)) == (1, 0)
    client.call_tool(f"notes-{user_connection}__read_note").assert_status()
    assert (len(configured_server.calls), len(user_server.calls)) == (1, 1)


def test_form_submission_is_idempotent(gateway, server):
    ids = gateway.connect_server(server, visibility="shared")
    browser = Browser(gateway).sign_in("alice")
    for _ in range(2):
        browser.get_page(f"/connections/{ids[None]}")
        browser.submit_form("Make private", visibility="private").assert_status(303)
        browser.get_page(f"/connections/{ids[None]}")
        browser.submit_form("read_note", effect_class="none").assert_status(303)
    assert gateway.call_rest("GET", f"/connections/{ids[None]}")["visibility"] == "private"
    assert gateway.invoke_capability(ids["read_note"]).status_and_code == (403, "capability_not_enabled")


@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_session_cookie_expires_before_same_host_redirect(gateway, decision):
    redirect_uri = "http://127.0.0.1:1/back"
    client = Client(gateway, redirect_uris=[redirect_uri])
    client.browser.sign_in("alice", client.build_authorize_url(redirect_uri=redirect_uri))
    headers = client.browser.submit_form("Allow", decision=decision).headers
    assert headers["Location"].startswith(redirect_uri) and "Max-Age=0" in headers["Set-Cookie"]
    assert "type=password" in client.browser.get_page("/").text
