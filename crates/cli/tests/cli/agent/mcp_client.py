"""Bridges a test to an MCP server through the official SDK.

usage: mcp_client.py MODE COMMAND...

Prints the server's tools, then the result of each `[name, arguments]` on standard input.
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main(mode: str, command: str, *arguments: str) -> None:
    server = StdioServerParameters(command=command, args=list(arguments))
    async with Client(server, mode=mode) as client:
        print((await client.list_tools()).model_dump_json(by_alias=True), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(*json.loads(line))
            print(result.model_dump_json(by_alias=True), flush=True)


asyncio.run(main(*sys.argv[1:]))
