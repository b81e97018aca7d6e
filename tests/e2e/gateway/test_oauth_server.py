"""The OAuth authorization server, and the limits of the access that its tokens grant."""

import base64
import re

import pytest

from support.gateway import PASSWORD, REDIRECT, Browser, Client, get_redirect_query, sign_in_client
from support.proxy import wait_until

PAST_TIMESTAMP = "2001-01-01T00:00:00.000000Z"


def assert_token_rejected(client, server):
    previous_count = len(server.received)
    response = client.call_tool("field-notes__read_note")
    assert response.status == 401 and 'error="invalid_token"' in response.headers["WWW-Authenticate"]
    assert len(server.received) == previous_count


@pytest.mark.parametrize("path", ["/api/mcp", "/mcp"])
def test_client_discovers_authorization_from_endpoint_url(gateway, path):
    challenge = gateway.send_request("POST", path, {}).assert_status(401).headers["WWW-Authenticate"]
    metadata_url = re.search(r'resource_metadata="(.*?)"', challenge)[1]
    assert metadata_url == f"{gateway.origin}/.well-known/oauth-protected-resource{path}" and "error=" not in challenge
    resource = gateway.send_request("GET", metadata_url.removeprefix(gateway.origin)).assert_status()
    assert (resource["resource"], resource["authorization_servers"]) == (gateway.origin + path, [gateway.origin])
    issuer = gateway.send_request("GET", "/.well-known/oauth-authorization-server").assert_status()
    assert (issuer["issuer"], issuer["code_challenge_methods_supported"]) == (gateway.origin, ["S256"])
    client = Client(gateway)
    code = client.obtain_code(resource=resource["resource"])
    assert get_redirect_query(client.browser.page) == {"code": code, "state": "s&1", "iss": gateway.origin}
    tokens = client.redeem_code(code).assert_status()
    assert (tokens["expires_in"], tokens["scope"].split()) == (3600, resource["scopes_supported"])
    assert tokens.headers["Cache-Control"] == "no-store"
    client.path = path
    assert "ardyn__search_receipts" in client.set_tokens(tokens.json).start_session().list_tools()
    gateway.response_texts.clear()
    gateway.assert_secrets_absent(
        code, tokens["access_token"], tokens["refresh_token"], PASSWORD, client.browser.cookie.split("=")[1]
    )


def test_token_kinds_are_not_interchangeable(gateway, server):
    gateway.connect_server(server)
    client = sign_in_client(gateway)
    access, refresh = client.tokens["access_token"], client.tokens["refresh_token"]
    for token in (
        gateway.tokens["alice"],
        refresh,
        client.obtain_code(),
        client.browser.cookie.split("=")[1],
        access[:-1],
    ):
        assert_token_rejected(client.set_tokens({"access_token": token}), server)
    assert gateway.send_request(
        "GET", "/v1/connections", None, {"Authorization": f"Bearer {access}"}
    ).status_and_code == (
        401,
        "unauthorized",
    )


@pytest.mark.parametrize(
    "scenario",
    ["expired", "revoked by the client", "revoked by an admin", "withdrawn", "user disabled", "new password"],
)
def test_expired_or_revoked_token_is_rejected(gateway, server, scenario):
    gateway.connect_server(server)
    client = sign_in_client(gateway)
    if scenario == "expired":
        gateway.execute_sql("UPDATE tokens SET expires_at = ? WHERE kind IN ('access', 'refresh')", PAST_TIMESTAMP)
    elif scenario == "revoked by the client":
        Client(gateway).post_form("/oauth/revoke", token=client.tokens["refresh_token"]).assert_status()
        assert client.list_tools(), "another client must not be able to revoke the token"
        client.post_form("/oauth/revoke", token=client.tokens["refresh_token"]).assert_status()
    elif scenario == "revoked by an admin":
        (token,) = [t for t in gateway.call_rest("GET", "/tokens", user="root")["tokens"] if t["kind"] == "oauth"]
        assert gateway.call_rest("POST", f"/tokens/{token['id']}/revoke", user="bob").status == 404
        gateway.call_rest("POST", f"/tokens/{token['id']}/revoke", user="root").assert_status()
    elif scenario == "withdrawn":
        client.browser.get_page("/")
        client.browser.submit_form("Withdraw").assert_status(303)
        assert "Allow" in client.browser.get_page(client.build_authorize_url()).assert_status().text
    elif scenario == "user disabled":
        assert gateway.run_command("user", "disable", "alice").returncode == 0
    else:
        assert (
            gateway.run_command("user", "password", "alice", "--password-stdin", input=b"another one").returncode == 0
        )
    assert_token_rejected(client, server)
    assert client.refresh_tokens().assert_status(400)["error"] == "invalid_grant"


def test_token_is_bound_to_public_url(gateway, server):
    gateway.connect_server(server)
    client = sign_in_client(gateway)
    gateway.stop()
    gateway.start("--public-url", "http://localhost:1")
    wait_until(lambda: "probed_at" in gateway.call_rest("GET", "/connections").text)
    assert_token_rejected(client, server)
    assert client.refresh_tokens().status == 400


def test_code_reuse_revokes_token_family(gateway, server):
    gateway.connect_server(server)
    client = Client(gateway)
    client.set_tokens(client.redeem_code(code := client.obtain_code()).assert_status().json).start_session()
    assert client.redeem_code(code).assert_status(400)["error"] == "invalid_grant"
    assert_token_rejected(client, server)


def test_refresh_token_rotates_and_reuse_revokes_family(gateway, server):
    gateway.connect_server(server)
    client, other_client = sign_in_client(gateway), sign_in_client(gateway)
    first_refresh_token = client.tokens["refresh_token"]
    assert Client(gateway).refresh_tokens(first_refresh_token).assert_status(400)["error"] == "invalid_grant"
    client.set_tokens(client.refresh_tokens().assert_status().json)
    assert client.tokens["refresh_token"] != first_refresh_token and client.list_tools()
    assert client.refresh_tokens(first_refresh_token).assert_status(400)["error"] == "invalid_grant"
    assert_token_rejected(client, server)
    assert client.refresh_tokens().status == 400 and other_client.list_tools()
    assert "revoke_token" in [event["action"] for event in gateway.get_entries("event")]


def test_refresh_can_reduce_but_not_extend_scope(gateway):
    client = sign_in_client(gateway, scope="ardyn:tools.read ardyn:receipts.read")
    assert client.refresh_tokens(scope="ardyn:tools.write").assert_status(400)["error"] == "invalid_scope"
    assert (
        client.set_tokens(client.refresh_tokens(scope="ardyn:tools.read").assert_status().json).tokens["scope"]
        == "ardyn:tools.read"
    )
    assert client.refresh_tokens().assert_status()["scope"] == "ardyn:tools.read ardyn:receipts.read"


def test_code_redemption_must_match_authorization_request(gateway):
    client = Client(gateway)
    for changes, expected_error in [
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_grant"),
        ({"redirect_uri": REDIRECT + "x"}, "invalid_grant"),
        ({"client_id": Client(gateway).id}, "invalid_grant"),
        ({"resource": "http://127.0.0.1:1/api/mcp"}, "invalid_target"),
        ({"resource": gateway.origin + "0/api/mcp"}, "invalid_target"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
    ]:
        assert client.redeem_code(client.obtain_code(), **changes).assert_status(400)["error"] == expected_error, (
            changes
        )
    client.redeem_code(code := client.obtain_code(), code_verifier="x" * 43)
    assert client.redeem_code(code).status == 400, "a failed attempt must consume the code"
    code = client.obtain_code()
    lifetimes = gateway.execute_sql(
        "SELECT DISTINCT unixepoch(expires_at) - unixepoch(created_at) FROM tokens WHERE kind = 'code'"
    )
    assert lifetimes == [(60,)]
    gateway.execute_sql("UPDATE tokens SET expires_at = ? WHERE kind = 'code'", PAST_TIMESTAMP)
    assert client.redeem_code(code).status == 400


def test_redirect_uri_must_match_registration(gateway):
    client = Client(gateway, redirect_uris=[REDIRECT, "https://app.invalid/back?x=1"])
    client.obtain_code()
    for invalid_uri in (
        REDIRECT + "/",
        REDIRECT + "?x",
        "http://127.0.0.1:1/back",
        "http://localhost:1@app.invalid/back",
        "https://app.invalid:444/back?x=1",
        "https://app.invalid/back",
        "https://APP.invalid/back?x=1",
        None,
    ):
        assert (
            "Location"
            not in client.browser.get_page(client.build_authorize_url(redirect_uri=invalid_uri))
            .assert_status(400)
            .headers
        ), invalid_uri
    assert client.browser.get_page(client.build_authorize_url(client_id="nobody")).status == 400
    assert client.browser.get_page(client.build_authorize_url() + "&state=again").status == 400
    for valid_uri, expected_prefix in [
        ("http://localhost:2/back", "http://localhost:2/back?code="),
        ("https://app.invalid/back?x=1", "https://app.invalid/back?x=1&code="),
    ]:
        assert (
            client.browser.get_page(client.build_authorize_url(redirect_uri=valid_uri))
            .headers["Location"]
            .startswith(expected_prefix)
        )


def test_invalid_authorization_request_redirects_with_error(gateway):
    client = Client(gateway)
    for changes, expected_error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "http://127.0.0.1:1/api/mcp"}, "invalid_target"),
        ({"resource": gateway.origin + "/v1"}, "invalid_target"),
        ({"scope": "ardyn:admin"}, "invalid_scope"),
    ]:
        query = get_redirect_query(client.browser.get_page(client.build_authorize_url(**changes)))
        assert (query["error"], query["state"], query["iss"], "code" in query) == (
            expected_error,
            "s&1",
            gateway.origin,
            False,
        )
    unused_client = Client(gateway, redirect_uris=["https://app.invalid/"])
    assert (
        unused_client.browser.get_page(
            unused_client.build_authorize_url(redirect_uri=None, response_type="token")
        ).status
        == 400
    )


def test_consent_is_stored_per_client_user_and_scope_set(gateway):
    client = Client(gateway)
    client.obtain_code(scope="ardyn:tools.read")
    assert client.browser.get_page(client.build_authorize_url(scope="ardyn:tools.read")).status == 302
    assert client.browser.get_page(Client(gateway).build_authorize_url(scope="ardyn:tools.read")).status == 200
    assert Browser(gateway).sign_in("bob", client.build_authorize_url(scope="ardyn:tools.read")).page.status == 200
    page = client.browser.get_page(
        client.build_authorize_url(scope="ardyn:tools.read ardyn:tools.write")
    ).assert_status()
    assert "ardyn:tools.write" in page.text and "ardyn:prompts.read" not in page.text
    assert get_redirect_query(client.browser.submit_form("Allow", decision="deny"))["error"] == "access_denied"
    client.browser.get_page(client.build_authorize_url(scope="ardyn:tools.read ardyn:tools.write")).assert_status()
    checkboxes = {"ardyn:tools.write": None, "ardyn:prompts.read": "on"}
    code = get_redirect_query(client.browser.submit_form("Allow", decision="allow", **checkboxes))["code"]
    assert client.redeem_code(code).assert_status()["scope"] == "ardyn:tools.read"


def test_pages_prevent_csrf_framing_and_html_injection(gateway):
    client = Client(gateway, client_name='<img src=x>"\u202e')
    sign_in_page = client.browser.get_page(client.build_authorize_url())
    assert client.browser.submit_form("Password", username="alice", password=PASSWORD, csrf=None).status == 403
    previous_cookie = client.browser.cookie
    consent_page = client.browser.sign_in("alice", client.build_authorize_url()).page
    assert client.browser.cookie != previous_cookie
    assert "&lt;img src=x&gt;&quot;\\u202e" in consent_page.text and "<img" not in consent_page.text
    for page in (sign_in_page, consent_page):
        assert (
            "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
            and page.headers["X-Frame-Options"] == "DENY"
        )
    assert "HttpOnly; SameSite=Lax" in sign_in_page.headers["Set-Cookie"]
    foreign_csrf_token = re.search(r'name=csrf value="(\w+)"', Browser(gateway).get_page("/").text)[1]
    for token in (None, foreign_csrf_token):
        client.browser.page = consent_page
        assert client.browser.submit_form("Allow", decision="allow", csrf=token).status == 403
    valid_fields = {
        "csrf": re.search(r'name=csrf value="(\w+)"', consent_page.text)[1],
        "decision": "allow",
        "ardyn:tools.read": "on",
    }
    assert (
        client.browser.send_request(
            "POST", client.build_authorize_url(), valid_fields, Origin="http://127.0.0.1:1"
        ).status
        == 403
    )
    assert gateway.execute_sql("SELECT * FROM consents") == []


@pytest.mark.parametrize("target", ["//app.invalid/", "https://app.invalid/", "/\\app.invalid", "/\t/app.invalid"])
def test_sign_in_prevents_open_redirect(gateway, target):
    browser = Browser(gateway)
    browser.get_page("/")
    assert browser.submit_form("Password", username=" Alice", password=PASSWORD, next=target).headers["Location"] == "/"


def test_sign_out_invalidates_cookie(gateway):
    browser = Browser(gateway).sign_in("alice")
    cookie = browser.cookie
    browser.submit_form("Sign out").assert_status(303)
    browser.cookie = cookie
    assert "type=password" in browser.get_page("/").text


@pytest.mark.parametrize("name", ["alice", "nobody"])
def test_sign_in_backoff_applies_to_known_and_unknown_users(gateway, name):
    browser = Browser(gateway)
    browser.get_page("/")
    statuses = []
    while 429 not in statuses:
        statuses.append(
            browser.submit_form(
                "Password", username=name.upper() if len(statuses) % 2 else name, password="guess"
            ).status
        )
        assert len(statuses) < 12
    assert statuses[:5] == [401] * 5 and int(browser.page.headers["Retry-After"]) >= 1
    assert "Connections" in Browser(gateway).sign_in("bob").page.text


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic"])
def test_confidential_client_must_authenticate(gateway, method):
    client = Client(gateway, token_endpoint_auth_method=method)
    secret = client.registration["client_secret"]
    assert client.redeem_code(client.obtain_code()).assert_status(401)["error"] == "invalid_client"
    assert client.redeem_code(client.obtain_code(), client_secret="wrong").status == 401
    client.set_tokens(client.redeem_code(client.obtain_code(), client_secret=secret).assert_status().json)
    basic = "Basic " + base64.b64encode(f"{client.id}:{secret}".encode()).decode()
    fields = {"grant_type": "refresh_token", "refresh_token": client.tokens["refresh_token"]}
    Browser(gateway).send_request("POST", "/oauth/token", fields, Authorization=basic).assert_status()


def test_registration_rejects_unsafe_redirect_uris(gateway):
    for uris in (
        [],
        "x",
        [1],
        ["javascript:alert(1)"],
        ["JavaScript:alert(1)"],
        ["data:text/html,x"],
        ["http://app.invalid/"],
        ["https://app.invalid/#x"],
        ["https://a@app.invalid/"],
        ["https:///x"],
        ["/back"],
        ["https://app.invalid/\r\nX: y"],
        [REDIRECT] * 11,
    ):
        assert (
            gateway.send_request("POST", "/oauth/register", {"redirect_uris": uris}).assert_status(400)["error"]
            == "invalid_redirect_uri"
        ), uris
    Client(
        gateway,
        redirect_uris=["vscode://a.b/back", "com.example.app:/back", "http://[::1]/back", "http://localhost:3/back"],
    )


def test_unused_clients_are_limited_and_evicted(gateway):
    active_client = sign_in_client(gateway)
    gateway.execute_sql(
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO clients "
        "SELECT i, 'x', '[]', NULL, strftime('%Y-%m-%dT%H:%M:%S.000000Z'), NULL FROM n"
    )
    assert gateway.send_request("POST", "/oauth/register", {"redirect_uris": [REDIRECT]}).status == 429
    gateway.execute_sql("UPDATE clients SET created_at = ?", PAST_TIMESTAMP)
    new_client = Client(gateway)
    assert sorted(gateway.execute_sql("SELECT id FROM clients")) == sorted([(active_client.id,), (new_client.id,)])
