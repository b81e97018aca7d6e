"""
Servers on the official Python SDK, with the settings of support/mock_mcp_server.py, each at /NAME/mcp.
POST /NAME/control creates the server if necessary, updates its settings and returns the requests it received.
"""

import asyncio
import json
import socket
import sys

import uvicorn
from mcp import McpError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

sdk_servers = {}


class SdkServer:
    def __init__(self, settings):
        self.settings, self.received, self.listing_unblocked = settings, [], asyncio.Event()
        self.server = Server("python")
        self.server.request_handlers[types.ListToolsRequest] = self.list_tools
        self.server.request_handlers[types.CallToolRequest] = self.call_tool

    async def restart(self):
        """Replaces the session manager, which invalidates all sessions."""
        self.manager = manager = StreamableHTTPSessionManager(
            self.server, json_response=not self.settings["stream"], stateless=not self.settings["sessions"]
        )
        started = asyncio.Event()

        async def run_manager():
            async with manager.run():
                started.set()
                await asyncio.Event().wait()

        self.task = asyncio.create_task(run_manager())
        await started.wait()

    async def list_tools(self, request):
        await self.listing_unblocked.wait()
        tools, page_size = self.settings["tools"], self.settings["page_size"]
        end = int(request.params and request.params.cursor or 0) + page_size
        cursor = str(end) if end < len(tools) else None
        return types.ServerResult(types.ListToolsResult(tools=tools[end - page_size : end], nextCursor=cursor))

    async def call_tool(self, request):
        name = request.params.name
        if name == "hang":
            await asyncio.Event().wait()
        if name == "crash":
            raise McpError(types.ErrorData(code=-32603, message="it broke"))
        if name == "malformed_result":
            return types.ServerResult(types.EmptyResult(content="no array"))
        payload = dict(self.server.request_context.request.headers) if name == "leak" else request.params.arguments
        content = [types.TextContent(type="text", text=json.dumps(payload))]
        return types.ServerResult(types.CallToolResult(content=content, isError=name == "fail"))


async def handle_control_request(name, changes):
    sdk_server = sdk_servers.get(name) or sdk_servers.setdefault(name, SdkServer({}))
    sdk_server.settings.update(changes)
    sdk_server.listing_unblocked.clear() if sdk_server.settings["block_listing"] else sdk_server.listing_unblocked.set()
    if "generation" in changes:
        await sdk_server.restart()
    return JSONResponse(sdk_server.received)


async def handle_asgi_request(scope, receive, send):
    request = Request(scope, receive)
    _, name, endpoint = scope["path"].split("/")
    body = await request.body()
    if endpoint == "control":
        return await (await handle_control_request(name, json.loads(body)))(scope, receive, send)
    sdk_server = sdk_servers[name]
    sdk_server.received.append({"verb": request.method, "text": body.decode(), "headers": dict(request.headers)})
    required_header = sdk_server.settings["required_header"]
    if required_header and request.headers.get(required_header[0]) != required_header[1]:
        return await Response(status_code=401)(scope, receive, send)
    # The SDK accepts the requested protocol version, so rewrite the request to make it select another.
    if sdk_server.settings["protocol"] and b'"initialize"' in body:
        body = body.replace(b"2025-06-18", sdk_server.settings["protocol"].encode())
    pending_events = [{"type": "http.request", "body": body}]

    async def replay_body():
        return pending_events.pop() if pending_events else await receive()

    await sdk_server.manager.handle_request(scope, replay_body, send)


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
config = uvicorn.Config(handle_asgi_request, log_level="critical", lifespan="off", timeout_graceful_shutdown=1)
uvicorn.Server(config).run([listener])
