"""The gateway's private keys in messages other than a tool call and its reply."""

import json

import pytest

from support.gateway import sign_in_client
from support.mock_mcp_server import make_text_result, make_tool
from support.proxy import wait_until


@pytest.fixture(params=["key.pem", "state/credentials.key"])
def private_key(request, gateway):
    return max((gateway.directory / request.param).read_text().splitlines(), key=len)


def test_tool_list_with_private_key_is_rejected(gateway, servers, private_key):
    connection = gateway.register_connection(servers(tools=[make_tool("read", private_key)]).url).assert_status(201)[
        "id"
    ]
    assert gateway.discover_tools(connection).status_and_code == (502, "server_error")
    assert gateway.call_rest("GET", "/capabilities")["capabilities"] == []
    wait_until(lambda: "private_key" in gateway.get_refusal_codes())
    assert private_key not in "".join(gateway.response_texts) + gateway.stderr_path.read_text()


def test_client_response_with_private_key_is_not_forwarded(gateway, server, private_key):
    server.add_tool(
        "request_input",
        lambda request, _: make_text_result(
            json.dumps(request.send_request_to_client("elicitation/create", message="Who?", requestedSchema={}))
        ),
    )
    gateway.connect_server(server)
    client = sign_in_client(gateway, elicitation={})
    events = client.stream_call("field-notes__request_input")
    client.post_message(
        {"jsonrpc": "2.0", "id": next(events)["id"], "result": {"action": "accept", "content": {"name": private_key}}}
    )
    assert "contains a private key" in next(events)["result"]["content"][0]["text"]
    assert private_key not in json.dumps(server.received) and gateway.get_refusal_codes() == ["private_key"]
