"""The `client` fixture, which runs each test once with the proxy and once with the gateway."""

import json

import pytest

from support.gateway import accounts, gateway, stopped_gateway
from support.mock_mcp_server import server, servers
from support.proxy import Proxy, Store, make_call, make_initialize_request, make_notification

__all__ = ["accounts", "gateway", "server", "servers", "stopped_gateway"]


class ProxyClient:
    def __init__(self, directory):
        self.store, self.proxy = Store(directory), None

    def connect(self, server):
        self.proxy = Proxy(self.store, "--url", server.url)
        self.proxy.client.send(make_initialize_request(), make_notification("notifications/initialized"))
        assert "result" in self.proxy.client.receive()

    def call_tool(self, name):
        """Returns the text of the result, or the reason why there is none."""
        self.proxy.client.send(make_call(1, name))
        reply = self.proxy.client.receive()
        return reply["result"]["content"][0]["text"] if "result" in reply else reply["error"]["data"]["reason"]

    def stop(self):
        """Returns the log entries as text, and the number of recorded calls."""
        self.proxy.stop()
        return self.store.read_all_bytes().decode(), len(self.store.get_records("call"))


class GatewayClient:
    def __init__(self, gateway):
        self.gateway, self.capabilities = gateway, {}

    def connect(self, server):
        self.capabilities = self.gateway.connect_server(server, protocol="2025-11-25")

    def call_tool(self, name):
        """Returns the text of the result, or the reason why there is none."""
        response = self.gateway.invoke_capability(self.capabilities[name])
        return response["result"]["content"][0]["text"] if response.json.get("result") else response["reason"]

    def stop(self):
        """Returns the log entries as text, and the number of recorded calls."""
        self.gateway.stop()
        entries = [self.gateway.get_entries(kind) for kind in ("call", "outcome", "message")]
        return json.dumps(entries), len(entries[0])


@pytest.fixture(params=["proxy", "gateway"])
def client(request, tmp_path, server):
    if request.param == "gateway":
        yield GatewayClient(request.getfixturevalue("gateway"))
        return
    client = ProxyClient(tmp_path)
    yield client
    if client.proxy:
        client.proxy.close()
