"""A server on the official Python SDK. Usage: sdk_server.py [--http]"""

import socket
import sys

import uvicorn
from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("python", log_level="ERROR")


class Person(BaseModel):
    name: str


@server.tool()
def echo_region(region: str) -> str:
    return f"in {region}"


@server.tool()
def fail() -> str:
    raise ValueError("no")


@server.tool()
async def report_progress(context: Context) -> str:
    # report_progress() would use the GET stream, and so race with the result.
    token = context.request_context.meta.progressToken
    await context.session.send_progress_notification(token, 1, related_request_id=context.request_id)
    return "worked"


@server.tool()
async def elicit_name(context: Context) -> str:
    return f"hello {(await context.elicit('Who?', Person)).data.name}"


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
