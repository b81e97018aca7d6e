"""Sign-in, refresh and logout against the authorization server of the official TypeScript SDK."""

import json
import socket

import pytest

from support import CAPTURE, PEERS, run_process
from support.issuer import fetch_page, run_login
from support.proxy import Proxy, Store, make_call, make_initialize_request, make_notification
from support.server_process import run_server


def call_whoami(proxy, request_id):
    proxy.client.send(make_call(request_id, "whoami"))
    return proxy.client.receive().get("result", {}).get("content", [{}])[0].get("text")


@pytest.mark.parametrize("client", ["dynamic", "preregistered"])
def test_proxy_refreshes_token_after_login_and_logout_revokes_it(tmp_path, isolated_home, client):
    # Bound but not listening, so that the port is reserved and `login` can still bind it.
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    options = (
        ["--client-id", "preregistered", "--client-secret-env", "SECRET", "--port", port]
        if client == "preregistered"
        else []
    )
    with reserved, run_server("node", PEERS / "oauth_server.mjs", port) as server:
        control_url = server.url.replace("/mcp", "/test/")
        status, output = run_login(server.url, *options, env={"SECRET": "invented-client-secret"})
        assert status == 0, output
        proxy = Proxy(Store(tmp_path), "--url", server.url)
        try:
            proxy.client.send(make_initialize_request(), make_notification("notifications/initialized"))
            assert proxy.client.receive()["result"]["serverInfo"]["name"] == "guarded"
            first_token = call_whoami(proxy, 1)
            fetch_page(control_url + "expire")
            assert first_token and call_whoami(proxy, 2) not in (first_token, None)
            process = run_process(CAPTURE, "logout", server.url)
            assert (process.returncode, process.stderr) == (0, b"") and call_whoami(proxy, 3) is None
            assert [result == "succeeded" for result in proxy.stop()][-3:] == [False, True, False]
            output += proxy.stderr_path.read_text()
        finally:
            proxy.close()
        tokens = json.loads(fetch_page(control_url + "tokens"))
    persisted_bytes = (
        output.encode()
        + proxy.store.read_all_bytes()
        + b"".join(path.read_bytes() for path in isolated_home.rglob("*") if path.is_file())
    )
    assert tokens["live"] == 0 and len(tokens["issued"]) == 4
    assert not [
        secret for secret in [*tokens["issued"], "invented-client-secret"] if secret.encode() in persisted_bytes
    ]
