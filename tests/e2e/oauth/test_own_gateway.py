"""Tests login, token refresh and logout against the gateway's own authorization server."""

from support import CAPTURE, run_process
from support.gateway import Browser
from support.issuer import fetch_page, run_login
from support.proxy import Proxy, Store, make_call, make_initialize_request, make_notification


def test_proxy_logs_in_refreshes_and_logs_out_at_gateway(gateway, server, tmp_path_factory):
    tool = next(name for name in gateway.connect_server(server) if name)
    url = gateway.origin + "/api/mcp"

    def approve_login(authorization_url, _):
        browser = Browser(gateway).sign_in("alice", authorization_url.removeprefix(gateway.origin))
        assert "signed in" in fetch_page(browser.submit_form("Allow", decision="allow").headers["Location"])

    def call_succeeds(request_id):
        proxy.client.send(make_call(request_id, f"field-notes__{tool}"))
        return "result" in proxy.client.receive()

    status, output = run_login(url, user=approve_login)
    assert status == 0, output
    proxy = Proxy(Store(tmp_path_factory.mktemp("proxy")), "--url", url)
    try:
        proxy.client.send(make_initialize_request(), make_notification("notifications/initialized"))
        assert "result" in proxy.client.receive() and call_succeeds(1)
        gateway.execute_sql("UPDATE tokens SET expires_at = '2000-01-01T00:00:00.000000Z' WHERE kind = 'access'")
        assert call_succeeds(2)
        assert gateway.execute_sql("SELECT count(*) FROM tokens WHERE kind = 'refresh'") == [(2,)]
        result = run_process(CAPTURE, "logout", url)
        assert (result.returncode, result.stderr) == (0, b"") and not call_succeeds(3)
        assert gateway.execute_sql("SELECT count(*) FROM tokens WHERE kind IN ('access', 'refresh')") == [(0,)]
        assert len(server.calls) == proxy.stop().count("succeeded") == 2
    finally:
        proxy.close()
