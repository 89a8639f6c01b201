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


class JsonText(str):
    """Arguments that are sent exactly as they are written, with each number's spelling."""


def send(url: str, method: str, params: Json, key: str | None = None) -> HTTPConnection:
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Mcp-Protocol-Version": REVISION,
        "Mcp-Method": method,
        "Mcp-Name": params.get("name") or params.get("uri") or params["taskId"],
    }
    if key is not None:
        headers["Authorization"] = f"Bearer {key}"
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META | params.get("_meta", {})}}
    written = json.dumps(body)
    if isinstance(arguments := params.get("arguments"), JsonText):
        written = written.replace(f'"arguments": {json.dumps(arguments)}', f'"arguments": {arguments}', 1)
    connection.request("POST", parts.path, written.encode(), headers)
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
    # Some JSON-RPC errors come with 400.
    assert response.status == 200 or (response.status == 400 and '"error"' in body), (response.status, body)
    if response.getheader("Content-Type", "").startswith("text/event-stream"):
        body = [line for line in body.split("\n") if line.startswith("data:")][-1].removeprefix("data:")
    message = json.loads(body)
    if "error" in message:
        raise ProtocolError(message["error"])
    return message["result"], response.getheader("X-Replica", "").split(", ")[-1]


def request(url: str, method: str, params: Json) -> Json:
    return receive(send(url, method, params))[0]


def call(url: str, tool: str, arguments: Json | JsonText, **more: Any) -> Json:
    return request(url, "tools/call", {"name": tool, "arguments": arguments, **more})


def checkboxes(question: Json) -> list[str]:
    """The required booleans of a question's form."""
    form = question["params"]["requestedSchema"]
    return [name for name in form.get("required", []) if form["properties"][name].get("type") == "boolean"]


def answer(asked: Json, action: str, ticked: bool | None = None) -> Json:
    """What a call adds to answer each question that came. Without `ticked`, an accepted form is empty."""
    responses: Json = {}
    for key, question in asked["inputRequests"].items():
        responses[key] = {"action": action}
        if action == "accept":
            responses[key]["content"] = {} if ticked is None else dict.fromkeys(checkboxes(question), ticked)
    return {"requestState": asked["requestState"], "inputResponses": responses}


def approve(asked: Json) -> Json:
    """What a call adds once the person has said yes."""
    return answer(asked, "accept", ticked=True)


def text(result: Json) -> str:
    return str(result["content"][0]["text"])


def is_replay(result: Json) -> bool:
    return bool(result.get("_meta", {}).get("mcp-runtime/replayed"))


def outcome(result: Json) -> str:
    """`ran`, `replayed`, `asked`, or the error's code."""
    if result.get("resultType") == "input_required":
        return "asked"
    if result.get("isError"):
        return text(result).partition(":")[0]
    assert "content" in result, result
    return "replayed" if is_replay(result) else "ran"


def expect(result: Json, expected: str) -> Json:
    assert outcome(result) == expected, f"expected {expected}: {result}"
    return result


def wait_until(what: str, condition: Callable[[], bool]) -> None:
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting until {what}")
