"""The Python SDK equivalent of client.mjs. Usage: sdk_client.py CALLS_JSON (URL | COMMAND [ARG]...)"""

import asyncio
import json
import sys

from mcp import ClientSession, McpError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client


async def handle_sampling(context, params):
    content = types.TextContent(type="text", text="sampled")
    return types.CreateMessageResult(role="assistant", model="none", content=content)


async def handle_elicitation(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def call_tool(session, name, arguments):
    progress = []

    async def on_progress(*notification):
        progress.append(notification)

    try:
        result = await session.call_tool(name, arguments, progress_callback=on_progress)
        return {"result": result.model_dump(mode="json"), "hasProgress": bool(progress)}
    except McpError as error:
        return {"result": {"error": error.error.code}, "hasProgress": False}


async def main(calls, target, *args):
    if target.startswith("http://"):
        transport = streamable_http_client(target)
    else:
        transport = stdio_client(StdioServerParameters(command=target, args=list(args)))
    async with transport as (read, write, *_):
        async with ClientSession(
            read, write, sampling_callback=handle_sampling, elicitation_callback=handle_elicitation
        ) as session:
            await session.initialize()
            tools = (await session.list_tools()).model_dump(mode="json")["tools"]
            responses = [await call_tool(session, *call) for call in json.loads(calls)]
    print(json.dumps({"tools": tools, "responses": responses}))


asyncio.run(main(*sys.argv[1:]))
