"""Tests `login`, `logout`, and the proxy's use of a stored OAuth grant."""

import http.client
import json
import os
import sys
import threading
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from support import CAPTURE, run_process
from support.issuer import MockIssuer, fetch_page, run_login
from support.proxy import TIMEOUT_SECONDS, Proxy, Store, make_call, wait_until
from support.raw_http import ClientRequest
from support.server_process import run_server


@pytest.fixture
def issuer():
    issuer = MockIssuer()
    yield issuer
    issuer.close()


@pytest.fixture
def start_proxy(issuer, tmp_path, isolated_home):
    """Yields a function that starts a proxy. Teardown asserts that no file or stderr contains an issuer's secret."""
    store, proxies = Store(tmp_path), []

    def start_proxy(*options, url=issuer.url, **kwargs):
        proxies.append(Proxy(store, "--url", url, *options, **kwargs))
        return proxies[-1]

    yield start_proxy
    files = [*isolated_home.rglob("*"), *tmp_path.rglob("*"), *(proxy.stderr_path for proxy in proxies)]
    contents = b"".join(path.read_bytes() for path in files if path.is_file())
    for proxy in proxies:
        proxy.close()
    assert not [secret for secret in issuer.secrets if secret.encode() in contents]


def assert_login_succeeds(issuer, *options, **kwargs):
    status, output = run_login(issuer.url, *options, **kwargs)
    assert status == 0 and not any(secret in output for secret in issuer.secrets), output


def call_succeeds(proxy, request_id=1):
    proxy.client.send(make_call(request_id))
    return "result" in proxy.client.receive()


def get_http_statuses(proxy):
    return [record.get("http_status") for record in proxy.store.get_records("outcome")]


def test_proxy_uses_login_until_logout(issuer, start_proxy, isolated_home):
    proxy = start_proxy(url=issuer.url + "?team=7")
    assert not call_succeeds(proxy) and "ardyn-capture login" in proxy.stderr_path.read_text()
    assert_login_succeeds(issuer)
    assert (issuer.authorization["scope"], issuer.authorization["resource"]) == ("notes", issuer.url)
    assert all(path.stat().st_mode & 0o077 == 0 for path in (isolated_home / ".local/share/ardyn").rglob("*"))
    assert call_succeeds(proxy, 2)
    assert run_process(CAPTURE, "logout", issuer.url + "/").returncode == 0
    assert not issuer.access_tokens and not issuer.refresh_tokens and not call_succeeds(proxy, 3)
    assert run_process(CAPTURE, "logout", issuer.url).returncode == 2
    assert proxy.stop()[1] == "succeeded" and get_http_statuses(proxy)[::2] == [401, 401]


@pytest.mark.parametrize("query, expected_tenant", [("", None), ("tenant=a", "a"), ("tenant=a?", "a?")])
def test_login_preserves_query_of_authorization_endpoint(issuer, query, expected_tenant, isolated_home):
    issuer.metadata["authorization_endpoint"] += f"?{query}"
    assert_login_succeeds(issuer)
    assert (issuer.authorization.get("tenant"), issuer.authorization["response_type"]) == (expected_tenant, "code")


def test_401_and_retry_get_separate_receipts(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.access_tokens.clear()
    proxy = start_proxy()
    assert call_succeeds(proxy) and len(issuer.calls) == issuer.refresh_count == 1
    first, second = proxy.stop()
    assert first != "succeeded" == second and get_http_statuses(proxy)[0] == 401


def test_concurrent_proxies_share_one_refresh(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.access_tokens.clear()
    issuer.requested_paths.clear()
    issuer.response_overrides["/token"] = lambda: (
        wait_until(lambda: issuer.requested_paths.count("/mcp") >= 20) and None
    )
    proxies = [start_proxy() for _ in range(4)]
    for proxy in proxies:
        proxy.client.send(*(make_call(request_id) for request_id in range(5)))
    assert all("result" in proxy.client.receive() for proxy in proxies for _ in range(5))
    assert (issuer.refresh_count, len(issuer.calls)) == (1, 20)


def test_token_is_refreshed_before_expiry(issuer, start_proxy):
    issuer.token_lifetime = 0.001
    assert_login_succeeds(issuer)
    issuer.access_tokens.clear()
    issuer.token_lifetime = "1"
    proxy = start_proxy()
    assert call_succeeds(proxy)
    wait_until(lambda: issuer.refresh_count >= 2)
    assert proxy.stop() == ["succeeded"]


def test_proxy_exit_waits_for_pending_refresh(issuer, start_proxy):
    issuer.token_lifetime = 1
    assert_login_succeeds(issuer)
    issuer.token_lifetime, requested, release = 3600, threading.Event(), threading.Event()
    issuer.response_overrides["/token"] = lambda: requested.set() or release.wait(TIMEOUT_SECONDS) and None
    proxy = start_proxy()
    assert requested.wait(TIMEOUT_SECONDS)
    proxy.process.terminate()
    release.set()
    proxy.wait()
    issuer.access_tokens.clear()
    assert call_succeeds(start_proxy())


def test_invalid_grant_is_reported_once_and_replaced_by_login(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.access_tokens.clear()
    issuer.refresh_tokens.clear()
    proxy = start_proxy()
    assert not call_succeeds(proxy, 1) and not call_succeeds(proxy, 2) and issuer.refresh_count == 1
    assert proxy.stderr_path.read_text().count("invalid_grant") == 1
    assert_login_succeeds(issuer)
    assert call_succeeds(proxy, 3)


def test_grant_survives_transient_state_directory_error(issuer, start_proxy, isolated_home):
    assert_login_succeeds(issuer)
    proxy, key = start_proxy(), isolated_home / ".local/share/ardyn/credentials.key"
    assert call_succeeds(proxy, 1)
    moved_key = key.rename(isolated_home / "moved.key")
    issuer.response_overrides["/mcp"] = lambda: (401, b"")
    assert not call_succeeds(proxy, 2) and "credentials.key" in proxy.stderr_path.read_text()
    moved_key.rename(key)
    issuer.response_overrides.clear()
    assert call_succeeds(proxy, 3)


def test_persistent_401_is_retried_once(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.response_overrides["/mcp"] = lambda: (401, b"")
    proxy = start_proxy()
    assert not call_succeeds(proxy) and get_http_statuses(proxy) == [401, 401]


def test_grant_survives_issuer_outage(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.access_tokens.clear()
    issuer.response_overrides["/token"] = lambda: (503, b"")
    assert not call_succeeds(start_proxy())
    issuer.response_overrides.clear()
    assert call_succeeds(start_proxy())


def test_logout_removes_tokens_during_issuer_outage(issuer, start_proxy):
    assert_login_succeeds(issuer)
    issuer.response_overrides["/revoke"] = lambda: (503, b"")
    result = run_process(CAPTURE, "logout", issuer.url)
    assert result.returncode == 0 and b"stay valid" in result.stderr and not call_succeeds(start_proxy())


def test_login_file_does_not_decrypt_for_another_server(issuer, start_proxy, isolated_home):
    assert_login_succeeds(issuer)
    other_issuer = MockIssuer()
    assert_login_succeeds(other_issuer)
    other_issuer.close()
    first, second = (path for path in (isolated_home / ".local/share/ardyn/logins").iterdir() if not path.suffix)
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    proxy = start_proxy()
    proxy.client.send(make_call(1))
    assert (
        other_issuer.secrets[1] not in json.dumps(proxy.client.receive())
        and "log in again" in proxy.stderr_path.read_text()
    )


def test_explicit_authorization_header_overrides_login(issuer, start_proxy):
    assert_login_succeeds(issuer)
    assert not call_succeeds(start_proxy("--header-env", "Authorization=TOKEN", env={"TOKEN": "Bearer wrong"}))
    assert issuer.refresh_count == 0


def test_proxy_erases_url_from_cmdline(issuer, start_proxy):
    proxy = start_proxy(url=issuer.url + "?key=invented")
    call_succeeds(proxy)
    assert b"invented" not in Path(f"/proc/{proxy.process.pid}/cmdline").read_bytes()


@pytest.mark.parametrize("methods", [None, ["client_secret_post"]])
def test_login_authenticates_configured_client_with_secret(issuer, start_proxy, methods):
    issuer.clients["my app"] = secret = issuer.generate_secret() + ":+&"
    issuer.metadata["token_endpoint_auth_methods_supported"] = methods
    assert_login_succeeds(
        issuer, "--client-id", "my app", "--client-secret-env", "S", "--scope", "a b", env={"S": secret}
    )
    issuer.access_tokens.clear()
    assert (
        call_succeeds(start_proxy())
        and "/register" not in issuer.requested_paths
        and issuer.authorization["scope"] == "a b"
    )


@pytest.mark.parametrize(
    "resource_path, metadata_path",
    [
        ("/.well-known/oauth-protected-resource/mcp", "/.well-known/openid-configuration/tenant"),
        ("/.well-known/oauth-protected-resource", "/tenant/.well-known/openid-configuration"),
        (None, "/.well-known/oauth-authorization-server"),
        (None, None),
    ],
)
def test_discovery_falls_back_to_well_known_paths(issuer, start_proxy, resource_path, metadata_path):
    issuer.challenge, issuer.documents = "Bearer", {resource_path: issuer.resource, metadata_path: issuer.metadata}
    if not resource_path:
        issuer.metadata["issuer"] = issuer.origin + "/"
    assert_login_succeeds(issuer)
    assert call_succeeds(start_proxy())


# Maps the expected error text to a function that misconfigures the issuer.
ISSUER_FAULTS = {
    "issuer mismatch": lambda issuer: issuer.metadata.update(issuer=issuer.origin + "/other"),
    "resource mismatch": lambda issuer: issuer.resource.update(resource=issuer.origin + "/m"),
    "PKCE": lambda issuer: issuer.metadata.update(code_challenge_methods_supported=["plain"]),
    "authorization_endpoint": lambda issuer: issuer.metadata.update(authorization_endpoint="file:///etc/passwd"),
    "must use https": lambda issuer: issuer.metadata.update(authorization_endpoint="http://issuer.invalid/authorize"),
    "specify a client id": lambda issuer: issuer.metadata.pop("registration_endpoint"),
    "HTTP 400: \\u001b[2J": lambda issuer: issuer.response_overrides.update(
        {"/register": lambda: (400, {"error": "\x1b[2J"})}
    ),
    "HTTP 503": lambda issuer: issuer.response_overrides.update({"/about": lambda: (503, b"")}),
    "does not require OAuth": lambda issuer: (
        issuer.documents.clear(),
        issuer.response_overrides.update({"/mcp": lambda: (200, {})}),
    ),
    'incorrect "iss"': lambda issuer: issuer.redirect_params.update(iss=issuer.origin + "/other"),
    'missing or incorrect "iss"': lambda issuer: issuer.metadata.update(
        authorization_response_iss_parameter_supported=True
    ),
    "access_denied": lambda issuer: issuer.redirect_params.update(code=None, error="access_denied"),
    "bearer token": lambda issuer: issuer.response_overrides.update(
        {"/token": lambda: (200, {"access_token": "a\r\nX: y"})}
    ),
    "HTTP 307": lambda issuer: issuer.response_overrides.update(
        {"/token": lambda: (307, b"", {"Location": "/elsewhere"})}
    ),
}


@pytest.mark.parametrize("cause", ISSUER_FAULTS)
def test_failed_login_stores_nothing(issuer, isolated_home, cause):
    ISSUER_FAULTS[cause](issuer)
    status, output = run_login(
        issuer.url,
        user=lambda authorization_url, _: authorization_url.startswith(issuer.origin) and fetch_page(authorization_url),
    )
    assert status == 2 and cause in output, output
    assert not issuer.access_tokens and "/elsewhere" not in issuer.requested_paths and not list(isolated_home.iterdir())


def test_callback_listener_continues_after_wrong_state(issuer):
    def act_as_user(authorization_url, _):
        callback = dict(parse_qsl(urlsplit(authorization_url).query))["redirect_uri"]
        assert "does not match the pending" in fetch_page(callback + "?code=1&state=guess")
        assert "signed in" in fetch_page(authorization_url)

    assert_login_succeeds(issuer, user=act_as_user)


@pytest.mark.parametrize("template", ["{}", "{} \r", "\n  {}#_=_", '"{}"', "<{}>"])
def test_login_accepts_pasted_redirect_url(issuer, template):
    def act_as_user(authorization_url, process):
        connection = http.client.HTTPConnection(urlsplit(authorization_url).netloc)
        connection.request("GET", authorization_url[len(issuer.origin) :])
        print(template.format(connection.getresponse().getheader("Location")), file=process.stdin, flush=True)
        connection.close()

    assert_login_succeeds(issuer, user=act_as_user)


def test_login_launches_browser(issuer, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys\nfrom support.issuer import fetch_page\nfetch_page(sys.argv[1])\n"
    )
    browser.chmod(0o700)
    assert_login_succeeds(issuer, user=lambda *_: None, env={"BROWSER": str(browser)})


def test_wrap_prints_login_hint_and_entry_uses_login(issuer, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    config = tmp_path / "mcp.json"
    config.write_text(
        json.dumps({"mcpServers": {"crm": {"url": issuer.url + "?key=invented", "oauth": {"clientId": "a'b"}}}})
    )
    output = run_process(CAPTURE, "wrap", "--dry-run", config).stdout.decode()
    assert (
        f"login required: ardyn-capture login --client-id 'a'\\''b' {issuer.url}\n" in output
        and not issuer.requested_paths
    )
    assert_login_succeeds(issuer)
    assert b"login" not in run_process(CAPTURE, "wrap", config).stdout.replace(os.fsencode(config), b"")
    entry = json.loads(config.read_text())["mcpServers"]["crm"]
    monkeypatch.delenv("XDG_DATA_HOME")
    assert run_process(CAPTURE, "wrap", "--check", config).returncode == 0
    assert (
        b'"result"'
        in run_process(entry["command"], *entry["args"], input=json.dumps(make_call(1)).encode() + b"\n").stdout
    )


def test_http_listener_uses_login_only_with_token_env(issuer, monkeypatch):
    command = [CAPTURE, "proxy", "--listen", "127.0.0.1:0", "--url", issuer.url]

    def send_call(listener, **headers):
        with closing(ClientRequest(urlsplit(listener.url).port, make_call(1), **headers)) as client:
            return client.json()

    with run_server(*command) as listener:
        assert_login_succeeds(issuer)
        assert "result" not in send_call(listener)
    result = run_process(*command)
    assert result.returncode == 2 and b"--token-env" in result.stderr
    monkeypatch.setenv("LISTENER_TOKEN", "invented-listener-token")
    with run_server(*command, "--token-env", "LISTENER_TOKEN") as listener:
        assert "result" in send_call(listener, Authorization="Bearer invented-listener-token")
