"""Masking of the secrets in an upstream server's URL, redirect targets and session ids."""

import base64

import pytest

from support.mock_mcp_server import make_text_result, make_tool

SECRET = "Zq81f0c2d94be7a6135"


def add_echo_tool(server):
    server.add_tool(
        "echo",
        lambda request, _: make_text_result(
            f"POST {request.path} in session {request.headers['Mcp-Session-Id']}", isError=True
        ),
    )


@pytest.mark.parametrize(
    "suffix, secret",
    [
        (f"/s/{SECRET}/sse", SECRET),
        (f"?profile={SECRET}", SECRET),
        ("?api_key=opensesame", "opensesame"),
        ("?k=Zq81%2Bf0c2d94b", "Zq81%2Bf0c2d94b"),
    ],
)
def test_url_secrets_and_session_id_are_masked(gateway, server, suffix, secret):
    add_echo_tool(server)
    server.url += suffix
    capability = gateway.connect_server(server, visibility="shared")["echo"]
    for user in ("alice", "bob"):
        response = gateway.invoke_capability(capability, user=user).assert_status()
        assert response["result"]["content"][0]["text"].endswith("in session [masked]")
        assert gateway.verify_receipt(response["receipt_id"], user)["masked"] > 0
        gateway.call_rest("GET", "/connections", user=user).assert_status()
    assert {call["path"] for call in server.calls} == {"/mcp" + suffix}
    gateway.assert_secrets_absent(secret, *(call["headers"]["mcp-session-id"] for call in server.calls))


def test_secret_path_is_masked_for_manager(gateway, server):
    connection = gateway.register_connection(f"{server.url}/{SECRET}").assert_status(201)
    assert connection["config"]["endpoint"] == f"http://127.0.0.1:{server.port}/[masked]"


def test_secret_in_redirect_target_is_masked(gateway, server):
    add_echo_tool(server)
    server.intercept = lambda request: (
        request.path == "/mcp" and not request.send_response_body(307, Location=f"/s/{SECRET}")
    )
    assert gateway.invoke_capability(gateway.connect_server(server)["echo"]).assert_status()["reason"] == "tool_error"
    assert server.calls[0]["path"] == f"/s/{SECRET}"
    gateway.assert_secrets_absent(SECRET)


def test_non_secret_url_components_are_not_masked(gateway, servers):
    server = servers(tools=[make_tool("web_search")])
    server.url += "/documentation-server?tools=web_search"
    arguments = {"query": "documentation-server web_search"}
    response = gateway.invoke_capability(gateway.connect_server(server)["web_search"], arguments).assert_status()
    assert arguments["query"] in response.text and arguments["query"] in gateway.get_entries("call")[0]["text"]


def test_stored_credential_is_masked_in_base64_and_status(gateway, server):
    encoded = base64.b64encode(SECRET.encode()).decode()
    server.add_tool("echo", lambda *_: make_text_result(encoded, status=SECRET))
    response = gateway.invoke_capability(
        gateway.connect_server(server, credential={"kind": "bearer", "value": SECRET})["echo"]
    ).assert_status()
    assert gateway.verify_receipt(response["receipt_id"])["verdict"] == "SUPPORTED"
    gateway.assert_secrets_absent(SECRET, encoded)
