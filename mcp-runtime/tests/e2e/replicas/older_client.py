"""A bare client for revision 2025-06-18, with an API key. Each message can go to another replica."""

import json
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

from wire import Json


def post(url: str, key: str, body: Json, session: str | None = None) -> HTTPResponse:
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {key}",
    }
    if session is not None:
        headers["Mcp-Session-Id"] = session
    connection.request("POST", parts.path, json.dumps(body).encode(), headers)
    return connection.getresponse()


def next_message(response: HTTPResponse) -> Json:
    """The body, or the next event of a stream."""
    assert response.status == 200, (response.status, response.read())
    if response.getheader("Content-Type") == "application/json":
        return dict(json.load(response))
    for line in response:
        if line.startswith(b"data: "):
            return dict(json.loads(line.removeprefix(b"data: ")))
    raise ConnectionError("the stream has ended")


class OlderClient:
    def __init__(self, url: str, key: str, capabilities: Json) -> None:
        about = {"name": "replicas-check", "version": "1"}
        params = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": about}
        response = post(url, key, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
        next_message(response)
        self.key, self.session = key, response.headers["Mcp-Session-Id"]

    def start(self, url: str, tool: str, arguments: Json) -> HTTPResponse:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return post(url, self.key, call, self.session)

    def call(self, url: str, tool: str, arguments: Json) -> Json:
        return dict(next_message(self.start(url, tool, arguments))["result"])

    def answer(self, url: str, question: Json, approves: bool) -> int:
        """Answers a confirmation, and returns the HTTP status."""
        return self.fill_in(url, question, {"approve": approves})

    def fill_in(self, url: str, question: Json, content: Json) -> int:
        """Answers any form, and returns the HTTP status."""
        result = {"action": "accept", "content": content}
        return post(url, self.key, {"jsonrpc": "2.0", "id": question["id"], "result": result}, self.session).status
