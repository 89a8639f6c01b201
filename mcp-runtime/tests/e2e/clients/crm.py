"""crm.py SALES_URL SUPPORT_URL: the Python client, over HTTP."""

import asyncio
import sys
from typing import Any

from mcp import Client, MCPError
from mcp.types import PromptReference


async def call(client: Client, name: str, arguments: dict[str, Any]) -> Any:
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return result.structured_content


async def refusal(client: Client, name: str) -> tuple[int, str, Any]:
    """The protocol error for a call, with the tool's name taken out."""
    try:
        result = await client.call_tool(name, {"name": "Refused"})
    except MCPError as error:
        return error.code, error.message.replace(name, "TOOL"), error.data
    raise AssertionError(f"{name} was answered: {result}")


async def use_resources_and_prompt(support: Client) -> None:
    """Completes the prompt's arguments, gets it, and reads the resources that it names."""
    [prompt] = (await support.list_prompts()).prompts
    arguments: dict[str, str] = {}
    for name, typed in [("client", "heron"), ("topic", "ret")]:
        result = await support.complete(PromptReference(name=prompt.name), {"name": name, "value": typed})
        [arguments[name]] = result.completion.values
    rule, link, task = [message.content for message in (await support.get_prompt(prompt.name, arguments)).messages]
    assert 'our client "Blue Heron Freight (demo)"' in task.text, task

    listed = [resource.uri for resource in (await support.list_resources()).resources]
    for uri, start in [(rule.resource.uri, "# Returns"), (link.uri, "product,cents")]:
        assert uri in listed, listed
        [content] = (await support.read_resource(uri)).contents
        assert content.text.startswith(start), content


async def main(sales_url: str, support_url: str) -> None:
    async with Client(sales_url) as sales, Client(support_url) as support:
        assert sales.protocol_version == "2026-07-28", sales.protocol_version
        assert "clients_insert" in [tool.name for tool in (await sales.list_tools()).tools]
        tools = (await support.list_tools()).tools
        assert "clients_get_by_key" in [tool.name for tool in tools]
        assert all(tool.annotations and tool.annotations.read_only_hint for tool in tools), tools

        added = (await call(sales, "clients_insert", {"name": "Python over HTTP"}))["client"]
        assert added["name"] == "Python over HTTP", added
        del added["email"]
        assert await call(support, "clients_get_by_key", {"client_id": added["id"]}) == added

        write = await refusal(support, "clients_insert")
        assert write[0] == -32602, write
        assert write == await refusal(support, "clients_invent"), write
        assert (await call(support, "clients_list", {"name_contains": "Refused"}))["total"] == 0
        await use_resources_and_prompt(support)
    print("Python over HTTP: ok")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
