"""A configurable mock MCP server on loopback HTTP that records the requests it receives."""

import json
import queue
import secrets
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.proxy import TIMEOUT_SECONDS


def make_tool(name, description="Does something.", properties=None, **members):
    schema = {"type": "object", "properties": properties or {}}
    return {"name": name, "description": description, "inputSchema": schema, **members}


READ_NOTE = make_tool("read_note", "Read one note.", {"note_id": {"type": "string"}, "size": {"type": "integer"}})
TOOLS = [READ_NOTE, *map(make_tool, ("fail", "malformed_result", "hang", "leak", "crash"))]
DEFAULT_SETTINGS = dict(
    tools=TOOLS,
    page_size=1000,
    stream=False,
    sessions=True,
    protocol=None,
    required_header=None,
    block_listing=False,
    generation=0,
)


class RequestRecorder:
    """Queries for any server whose `received` attribute lists {"verb", "headers", "text"}."""

    def get_messages(self, method):
        sent = [{**json.loads(item["text"]), **item} for item in self.received if item["text"]]
        return [message for message in sent if message.get("method") == method]

    @property
    def calls(self):
        return self.get_messages("tools/call")


def make_text_result(content, **members):
    return {"content": [{"type": "text", "text": content}], **members}


class MockRequestHandler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def send_response_body(self, status, body=b"", **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **self.extra_headers,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def send_event(self, message=None, raw=""):
        if not self.is_streaming:
            self.is_streaming = self.close_connection = True
            self.send_response(200)
            for name, value in {
                "Content-Type": "text/event-stream",
                "Connection": "close",
                **self.extra_headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
        self.wfile.write((raw or f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n").encode())

    def send_request_to_client(self, method, **params):
        """Sends the request `method` to the client, and returns its response."""
        responses = self.mock.response_queues[key := secrets.token_hex(4)] = queue.Queue()
        self.send_event({"id": key, "method": method, "params": params})
        return responses.get(timeout=15 * TIMEOUT_SECONDS)

    def send_rpc_response(self, **members):
        message = {"jsonrpc": "2.0", "id": self.message["id"], **members}
        if self.is_streaming or self.mock.settings["stream"]:
            self.send_event(message)
        else:
            self.send_response_body(200, message)

    def handle_request(self):
        self.mock, self.extra_headers, self.is_streaming = self.server.mock, {}, False
        mock, settings = self.mock, self.mock.settings
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        mock.received.append(
            {
                "verb": self.command,
                "path": self.path,
                "text": body,
                "headers": {name.lower(): value for name, value in self.headers.items()},
            }
        )
        self.message = json.loads(body or "{}")
        method, session = self.message.get("method"), self.headers.get("Mcp-Session-Id")
        if mock.intercept(self):
            return
        if (
            settings["required_header"]
            and self.headers.get(settings["required_header"][0]) != settings["required_header"][1]
        ):
            return self.send_response_body(401)
        if (
            settings["sessions"]
            and method != "initialize"
            and not (session or "").startswith(f"{settings['generation']}-")
        ):
            return self.send_response_body(404 if session else 400)
        if self.command != "POST":
            return self.send_response_body(405)
        if not method:
            mock.response_queues[self.message["id"]].put(self.message)
        if not method or "id" not in self.message:
            return self.send_response_body(202)
        getattr(self, "handle_" + method.replace("/", "_"))(self.message.get("params", {}), settings)

    do_GET = do_POST = do_DELETE = handle_request

    def handle_initialize(self, params, settings):
        if settings["sessions"]:
            self.extra_headers["Mcp-Session-Id"] = f"{settings['generation']}-{secrets.token_hex(8)}"
        self.send_rpc_response(
            result={
                "protocolVersion": settings["protocol"] or params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            }
        )

    def handle_tools_list(self, params, settings):
        with self.mock.settings_changed:
            self.mock.settings_changed.wait_for(lambda: not settings["block_listing"])
        end = int(params.get("cursor", 0)) + settings["page_size"]
        pagination = {"nextCursor": str(end)} if end < len(settings["tools"]) else {}
        self.send_rpc_response(result={"tools": settings["tools"][end - settings["page_size"] : end], **pagination})

    def handle_tools_call(self, params, settings):
        name = params["name"]
        if name in self.mock.handlers:
            result = self.mock.handlers[name](self, params)
            return result and self.send_rpc_response(result=result)
        if name == "hang":
            return self.mock.close_event.wait()
        if name == "malformed_result":
            return self.send_rpc_response(result={"content": "no array"})
        if name == "crash":
            return self.send_rpc_response(error={"code": -32603, "message": "it broke"})
        echo = dict(self.headers) if name == "leak" else params.get("arguments")
        self.send_rpc_response(result=make_text_result(json.dumps(echo), isError=name == "fail"))


class MockHttpServer(ThreadingHTTPServer):
    request_queue_size, block_on_close = 512, False

    def get_request(self):
        self.mock.sockets.append((accepted := super().get_request())[0])
        return accepted

    def handle_error(self, *_):
        """Ignores connection errors, since the gateway disconnects deliberately in many tests."""


class MockMcpServer(RequestRecorder):
    def __init__(self, port=0, **settings):
        self.settings, self.received, self.sockets = DEFAULT_SETTINGS | settings, [], []
        self.handlers, self.response_queues, self.intercept = {}, {}, lambda handler: False
        self.settings_changed, self.close_event = threading.Condition(), threading.Event()
        self.server = MockHttpServer(("127.0.0.1", port), MockRequestHandler)
        self.server.mock, self.port = self, self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def update_settings(self, **settings):
        with self.settings_changed:
            self.settings.update(settings)
            self.settings_changed.notify_all()

    def add_tool(self, name, handler):
        """Adds the tool `name`. `handler(request, params)` returns the result, or None if it sent the response."""
        self.handlers[name] = handler
        self.update_settings(tools=[*self.settings["tools"], make_tool(name)])

    def close(self):
        self.update_settings(block_listing=False)
        self.close_event.set()
        self.server.shutdown()
        self.server.server_close()
        for accepted in self.sockets:
            try:
                accepted.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass


@pytest.fixture
def servers():
    created = []
    yield lambda **settings: created.append(MockMcpServer(**settings)) or created[-1]
    for server in created:
        server.close()


@pytest.fixture
def server(servers):
    return servers()
