"""How long the target of an upstream server's 307 or 308 redirect remains in use."""

import pytest


def create_bearer(value):
    return {"kind": "bearer", "value": value}


def connect_two_users(gateway, server):
    ids = gateway.connect_server(server, credential=create_bearer("token-of-alice"), visibility="shared")
    gateway.call_rest(
        "PUT", f"/connections/{ids[None]}/credential", create_bearer("token-of-bob"), "bob"
    ).assert_status()
    return ids["read_note"]


def get_paths(server, user):
    return {request["path"] for request in server.received if request["headers"]["authorization"].endswith(user)}


@pytest.mark.parametrize("status", [307, 308])
def test_initialize_redirect_applies_to_user_session(gateway, server, status):
    def redirect_by_user(request):
        user = request.headers["Authorization"].split("-")[-1]
        return request.path == "/mcp" and not request.send_response_body(status, Location=f"/{user}")

    server.intercept = redirect_by_user
    capability = connect_two_users(gateway, server)
    for user in ("alice", "bob", "alice", "bob"):
        assert gateway.invoke_capability(capability, user=user).assert_status()["operation"] == "succeeded"
    assert [call["path"] for call in server.calls] == ["/alice", "/bob"] * 2
    assert (get_paths(server, "alice"), get_paths(server, "bob")) == ({"/mcp", "/alice"}, {"/mcp", "/bob"})


@pytest.mark.parametrize("status, expected_path", [(307, "/mcp"), (308, "/moved")])
def test_307_applies_to_request_and_308_to_session(gateway, server, status, expected_path):
    capability = connect_two_users(gateway, server)

    def redirect_listing_of_bob(request):
        is_listing = request.message.get("method") == "tools/list" and request.path == "/mcp"
        return (
            is_listing
            and request.headers["Authorization"].endswith("bob")
            and not request.send_response_body(status, Location="/moved")
        )

    server.intercept = redirect_listing_of_bob
    for user in ("bob", "alice"):
        assert gateway.invoke_capability(capability, user=user).assert_status()["operation"] == "succeeded"
    assert [call["path"] for call in server.calls] == [expected_path, "/mcp"]
    assert (get_paths(server, "alice"), get_paths(server, "bob")) == ({"/mcp"}, {"/mcp", "/moved"})


def test_expired_redirect_target_restarts_session_at_endpoint(gateway, servers):
    server = servers(sessions=False)
    server.intercept = lambda request: request.path == "/mcp" and not request.send_response_body(307, Location="/old")
    capability = gateway.connect_server(server)["read_note"]
    gateway.invoke_capability(capability).assert_status()
    server.intercept = lambda request: request.path == "/old" and not request.send_response_body(404)
    assert gateway.invoke_capability(capability).assert_status()["operation"] == "succeeded"
    assert [call["path"] for call in server.calls] == ["/old", "/mcp"]


def test_tool_call_307_applies_to_one_call(gateway, server):
    capability = connect_two_users(gateway, server)

    def redirect_call_of_bob(request):
        is_call = request.message.get("method") == "tools/call" and request.path == "/mcp"
        return (
            is_call
            and request.headers["Authorization"].endswith("bob")
            and not request.send_response_body(307, Location="/once")
        )

    server.intercept = redirect_call_of_bob
    response = gateway.invoke_capability(capability, user="bob").assert_status()
    assert (response["operation"], len(response["earlier_receipt_ids"])) == ("succeeded", 1)
    server.intercept = lambda request: False
    for user in ("alice", "bob"):
        assert gateway.invoke_capability(capability, user=user).assert_status()["operation"] == "succeeded"
    assert [call["path"] for call in server.calls] == ["/mcp", "/once", "/mcp", "/mcp"]
