"""The Streamable HTTP client, as both the proxy and the gateway use it."""

import time

import pytest

from support.mock_mcp_server import make_text_result

SECRET = "Zq81f0c2d94be7a6135"


def redirect_first_call(server, status, location):
    def intercept(request):
        if request.message.get("method") != "tools/call" or len(server.calls) > 1:
            return False
        request.send_response_body(status, Location=location)
        return True

    server.intercept = intercept


def add_interrupted_tool(server, events, statuses=()):
    """Adds the tool "interrupted", whose stream ends after `events`.

    Resume attempts get each of `statuses`, and then the result "resumed". Returns the list of their Last-Event-ID.
    """
    event_ids = []

    def intercept(request):
        if "Last-Event-ID" not in request.headers:
            return False
        event_ids.append(request.headers["Last-Event-ID"])
        if len(event_ids) <= len(statuses):
            request.send_response_body(statuses[len(event_ids) - 1])
        else:
            request.send_event({"id": server.calls[-1]["id"], "result": make_text_result("resumed")})
        return True

    server.intercept = intercept
    server.add_tool("interrupted", lambda request, _: request.send_event(raw=events))
    return event_ids


@pytest.mark.parametrize("status, later_path", [(307, "/mcp"), (308, "/moved")])
def test_307_applies_to_one_call_and_308_to_session(client, server, status, later_path):
    client.connect(server)
    redirect_first_call(server, status, "/moved")
    assert [client.call_tool("read_note") for _ in range(2)] == ["{}", "{}"]
    assert [call["path"] for call in server.calls] == ["/mcp", "/moved", later_path]
    assert client.stop()[1] == 3


def test_initialize_redirect_applies_to_session(client, server):
    server.intercept = lambda request: request.path == "/mcp" and not request.send_response_body(307, Location="/mcp/")
    client.connect(server)
    assert client.call_tool("read_note") == "{}"
    assert [call["path"] for call in server.calls] == ["/mcp/"]
    assert client.stop()[1] == 1


@pytest.mark.parametrize(
    "status, location",
    [(307, "http://user:password@127.0.0.1:{port}/moved"), (307, "{other_url}"), (302, "/moved"), (303, "/moved")],
)
def test_unsafe_redirect_is_not_followed(client, server, servers, status, location):
    other_server = servers()
    client.connect(server)
    redirect_first_call(server, status, location.format(port=server.port, other_url=other_server.url))
    assert client.call_tool("read_note") == "http_error"
    assert {request["path"] for request in server.received} == {"/mcp"}
    assert (len(server.calls), other_server.received) == (1, [])


def test_url_path_redirect_target_and_session_id_are_masked(client, server):
    target = SECRET[::-1]
    server.add_tool("echo", lambda request, _: make_text_result(f"{server.url} {request.path} {request.headers}"))
    server.url += f"/{SECRET}"
    client.connect(server)
    redirect_first_call(server, 307, f"/{target}")
    client.call_tool("echo")
    log_text, _ = client.stop()
    assert "Mcp-Session-Id: [masked]" in log_text
    for secret in (SECRET, target, server.calls[-1]["headers"]["mcp-session-id"]):
        assert secret not in log_text


@pytest.mark.parametrize(
    "events, expected_ids",
    [
        pytest.param("id: e1\ndata:\n\n", ["e1"], id="id"),
        pytest.param("id: e1\ndata:\n\ndata:\n\n", ["e1"], id="event_without_id"),
        pytest.param(": comment\n\n", [], id="no_id"),
        pytest.param("id: e1\ndata:\n\nid:\ndata:\n\n", [], id="empty_id"),
        pytest.param(f"id: {'x' * 4096}\ndata:\n\n", ["x" * 4096], id="id_at_limit"),
        pytest.param(f"id: e1\ndata:\n\nid: {'x' * 4097}\ndata:\n\n", [], id="id_over_limit"),
    ],
)
def test_stream_is_resumed_only_from_last_event_id(client, server, events, expected_ids):
    event_ids = add_interrupted_tool(server, events)
    client.connect(server)
    assert client.call_tool("interrupted") == ("resumed" if expected_ids else "connection_lost")
    assert event_ids == expected_ids
    assert len(server.calls) == client.stop()[1] == 1


@pytest.mark.parametrize("retry_ms, minimum_seconds", [(0, 0.05), (300, 0.3)])
def test_resume_is_not_earlier_than_retry_delay(client, server, retry_ms, minimum_seconds):
    add_interrupted_tool(server, f"id: e1\nretry: {retry_ms}\ndata:\n\n")
    client.connect(server)
    start = time.monotonic()
    assert client.call_tool("interrupted") == "resumed"
    # A lower bound holds under any load. The margin is for the event loop's coarse clock.
    assert time.monotonic() - start >= minimum_seconds - 0.01


@pytest.mark.parametrize(
    "statuses, attempt_count, expected",
    [([503] * 4, 5, "resumed"), ([503] * 5, 5, "connection_lost"), ([404], 1, "connection_lost")],
)
def test_failed_resume_is_retried_without_repeating_call(client, server, statuses, attempt_count, expected):
    event_ids = add_interrupted_tool(server, "id: e1\nretry: 50\ndata:\n\n", statuses)
    client.connect(server)
    assert client.call_tool("interrupted") == expected
    assert event_ids == ["e1"] * attempt_count
    assert len(server.calls) == client.stop()[1] == 1
