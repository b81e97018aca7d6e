"""A mock OAuth-protected MCP server, used as an upstream of the gateway."""

import json
from urllib.parse import urlsplit

from support.gateway import get_redirect_query
from support.issuer import MockIssuer
from support.mock_mcp_server import READ_NOTE


class OAuthResourceServer(MockIssuer):
    """Extends MockIssuer with the `initialize` and `tools/list` responses that the gateway needs."""

    def handle_mcp_request(self, method, headers, body):
        message = json.loads(body or "{}")
        self.on_mcp_request(message.get("method"))
        if headers.get("Authorization", "")[7:] not in self.access_tokens or message.get("method") in (
            "tools/call",
            None,
        ):
            return super().handle_mcp_request(method, headers, body)
        result = {"protocolVersion": "2025-06-18", "tools": [READ_NOTE]}
        return (200, {"jsonrpc": "2.0", "id": message["id"], "result": result}) if "id" in message else (202, b"")

    def on_mcp_request(self, method):
        """Hook that tests replace to act before each MCP request with the JSON-RPC `method`."""


def get_request_target(url):
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def approve_authorization(issuer, browser):
    """Approves the authorization request that `browser` was redirected to. Returns the callback's request target."""
    return get_request_target(
        issuer.handle_request("GET", "/authorize", get_redirect_query(browser.page), {}, b"")[2]["Location"]
    )
