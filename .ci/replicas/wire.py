"""A bare client for revision 2026-07-28. Unlike an official one, it can hang up in mid-call."""

import json
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]
REVISION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": {"name": "replicas-check", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {
        "elicitation": {"form": {}},
        "extensions": {"io.modelcontextprotocol/tasks": {}},
    },
}


class BadGateway(HTTPException):
    """The proxy lost the replica."""


class ProtocolError(Exception):
    """The server answered with a JSON-RPC error."""


def send(url: str, method: str, params: Json) -> HTTPConnection:
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Mcp-Protocol-Version": REVISION,
        "Mcp-Method": method,
        "Mcp-Name": params.get("name") or params["taskId"],
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
    connection.request("POST", parts.path, json.dumps(body).encode(), headers)
    return connection


def receive(connection: HTTPConnection) -> tuple[Json, str]:
    """The result, and the replica that the proxy says it came from."""
    try:
        response = connection.getresponse()
        body = response.read().decode()
    finally:
        connection.close()
    if response.status == 502:
        raise BadGateway
    assert response.status == 200, (response.status, body)
    message = json.loads(body)
    if "error" in message:
        raise ProtocolError(message["error"])
    return message["result"], response.getheader("X-Replica", "").split(", ")[-1]


def request(url: str, method: str, params: Json) -> Json:
    return receive(send(url, method, params))[0]


def call(url: str, tool: str, arguments: Json, **more: Any) -> Json:
    return request(url, "tools/call", {"name": tool, "arguments": arguments, **more})


def approve(asked: Json) -> Json:
    """What a call adds once the person has said yes."""
    answers = {name: {"action": "accept", "content": {}} for name in asked["inputRequests"]}
    return {"requestState": asked["requestState"], "inputResponses": answers}


def text(result: Json) -> str:
    return str(result["content"][0]["text"])


def outcome(result: Json) -> str:
    """`ran`, `replayed`, or the error's code."""
    if result.get("isError"):
        return text(result).partition(":")[0]
    assert "content" in result, result
    return "replayed" if result.get("_meta", {}).get("mcp-runtime/replayed") else "ran"


def expect(result: Json, expected: str) -> Json:
    assert outcome(result) == expected, f"expected {expected}: {result}"
    return result


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting until {what}")
