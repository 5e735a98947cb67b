"""Lists a server's tools and makes some calls, with the official client. It checks each result against its schema.

Usage: mcp_client.py auto|legacy SERVER_JSON CALLS_JSON
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def transport(server):
    if "url" not in server:
        return StdioServerParameters(**server)
    headers = {"Authorization": f"Bearer {server['token']}"}
    http = httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False)
    return streamable_http_client(server["url"], http_client=http)


async def call(client, name, arguments):
    for _ in range(20):
        result = await client.call_tool(name, arguments)
        if not (result.is_error and "still being read" in result.content[0].text):
            break
    return result


async def main(mode, server, calls):
    async with Client(transport(json.loads(server)), mode=mode) as client:
        tools = (await client.list_tools()).tools
        results = [await call(client, *own) for own in json.loads(calls)]
    lists = [[own.model_dump(mode="json", by_alias=True) for own in each] for each in (tools, results)]
    json.dump(lists, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
