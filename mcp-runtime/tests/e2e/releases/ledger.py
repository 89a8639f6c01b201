"""Calls to the ledger that both the stored records and the side-by-side check are made of."""

import json
import re
import tempfile
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from approver import decide, new_key, request_id
from processes import Redis, Server
from wire import Json, JsonText, ProtocolError, answer, approve, call, expect, receive, request, send, text, wait_until

CONFIG = Path("mcp-runtime/tests/released/ledger.toml")
TELLER_CONFIG = CONFIG.with_name("teller.toml")

# What a call adds if its client can neither ask nor take a task.
PLAIN_CLIENT: Json = {"_meta": {"io.modelcontextprotocol/clientCapabilities": {}}}

# A call for each kind of reply: the tool, and the members of its arguments besides the label and the key.
REPLIES = {
    "data": ("post", '"amount": 12.5, "order_lines": [{"product": "Tea", "quantity": 2}]'),
    "text": ("say", ""),
    "nothing": ("amend", ""),
    "content": ("attach", ""),
    "an error": ("fail", '"hidden": false'),
    "a hidden error": ("fail", '"hidden": true'),
    "a result that is too large": ("say", '"times": 1000'),
}

# For each repair, the tool and the spellings that are all the same call.
SPELLINGS = {
    "a filler for a number": ("post", ['"count": ""', '"count": null', '"count": "null"']),
    "a filler for a choice": ("post", ['"side": ""', '"side": null']),
    "a filler for a list": ("post", ['"order_lines": ""', '"order_lines": null']),
    "a filler for a default": ("post", ['"copies": ""', '"copies": null']),
    "a filler in a struct": (
        "post",
        [f'"order_lines": [{{"product": "Tea", "quantity": 1, "discount": {filler}}}]' for filler in ('""', "null")],
    ),
    "an empty text": ("post", ['"memo": ""']),
    "an integer": ("post", ['"count": 50', '"count": "50"', '"count": 50.0', '"count": 5e1']),
    "a long integer": ("post", ['"count": 9007199254740993', '"count": "9007199254740993"']),
    "a fraction": ("post", ['"amount": 1.50', '"amount": "1.5"', '"amount": 15E-1']),
    "a float with more digits than it holds": ("post", ['"amount": 0.1000000000000000000001']),
    "a float with a long exponent": ("post", [f'"amount": 0.{"0" * 600}5e605']),
    "a large float": ("post", ['"amount": 1e300']),
    "a negative zero": ("post", ['"amount": -0.0']),
    "a boolean": ("post", ['"urgent": true', '"urgent": "True"']),
    "a choice": ("post", ['"side": "debit"', '"side": "DEBIT"']),
    "a key's name, and JSON in a string": (
        "post",
        [
            '"order_lines": [{"product": "Tea", "quantity": 2}]',
            '"orderLines": [{"Quantity": "2", "product": "Tea"}]',
            r'"Order-Lines": "[{\"product\": \"Tea\", \"quantity\": 2}]"',
        ],
    ),
    "escapes": ("post", [r'"memo": "caf\u00e9 \/ \u2028"', '"memo": "café / \u2028"']),
    "a map's order": ("post", ['"totals": {"b": 1, "a": "2"}', '"totals": {"a": 2, "b": 1}']),
    "any JSON": ("post", ['"extra": {"z": [1.0, null, ""], "dry_run": false}']),
    "a sensitive value": ("post", ['"pin": 1234', '"pin": "1234"']),
    "an ignored argument": ("post", ["", '"client_note": "hello"']),
    "no dry run": ("post", ["", '"dry_run": false', '"dry_run": "false"']),
    # What the method gets for these may be corrected, but a repeat of the same text is the same call.
    "a filler in a patch": ("amend", ['"patch": {"due": ""}']),
    "null in a patch": ("amend", ['"patch": {"due": null}']),
    "a filler for a patch": ("amend", ['"patch": ""']),
    "null for a double option": ("amend", ['"nickname": null']),
    "a method's own dry_run, left out": ("sweep", [""]),
    "a method's own dry_run, false": ("sweep", ['"dry_run": false']),
    "a method's own dry_run, true": ("sweep", ['"dry_run": true']),
}


def keyed(label: str, members: str = "") -> JsonText:
    """Arguments whose label is their key too."""
    written = json.dumps(label)
    return JsonText(f'{{"label": {written}, {members + ", " if members else ""}"idempotency_key": {written}}}')


def runs(label: str, *servers: Server) -> int:
    """How often a write with this label has started, on all of these together."""
    answers = [expect(call(server.url, "runs", {"label": label}), "ran") for server in servers]
    return sum(answer["structuredContent"]["result"] for answer in answers)


def await_start(label: str, server: Server) -> None:
    wait_until(f"{label} has started", lambda: runs(label, server) > 0)


def release(label: str, server: Server) -> None:
    expect(call(server.url, "release", {"label": label}), "ran")


def poll(server: Server, task: str) -> Json:
    return request(server.url, "tasks/get", {"taskId": task})


def await_progress(server: Server, task: str) -> None:
    wait_until("the task shows progress", lambda: poll(server, task).get("statusMessage") == "1 of 2: halfway")


def await_end(server: Server, task: str) -> Json:
    wait_until("the task ends", lambda: poll(server, task)["status"] != "working")
    return poll(server, task)


def reply(result: Json) -> Json:
    """What an agent reads of a result."""
    return {member: result.get(member) for member in ("content", "structuredContent", "isError")}


def result_or_error(connection: HTTPConnection) -> Json:
    """The result. A JSON-RPC error becomes one whose outcome is `protocol_error`."""
    try:
        return receive(connection)[0]
    except ProtocolError as error:
        return {"isError": True, "content": [{"type": "text", "text": f"protocol_error: {error}"}]}


def attempt(server: Server, tool: str, arguments: Json | JsonText, **more: Any) -> Json:
    return result_or_error(send(server.url, "tools/call", {"name": tool, "arguments": arguments, **more}))


def poll_id(result: Json) -> str:
    return str(re.findall(r'"poll_id": "(\w+)"', text(expect(result, "still_running")))[0])


def fill_in(asked: Json) -> Json:
    """What a call of `pay` adds once the person has filled in its form."""
    responses = {"payee": {"action": "accept", "content": {"account": "A-1"}}}
    return {"requestState": asked["requestState"], "inputResponses": responses}


class Counter:
    """The teller's deployment `counter`, with the keys of an agent and of an approver."""

    def __init__(self, program: Path) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.variables = {"MCP_KEYS": f"{self.folder.name}/keys.json"}

        def key(subject: str, *options: str) -> str:
            options += ("--tenant", "acme", "--expires", "never")
            return new_key(program, TELLER_CONFIG, self.variables, subject, *options, deployment="counter")

        self.agent = key("clerk")
        self.approver = key("ada", "--scopes", "approve")

    def serve(self, program: Path, redis: Redis, environment: dict[str, str] = {}) -> Server:
        return Server(program, TELLER_CONFIG, "counter", redis.url, self.variables | environment)

    def send(self, server: Server, tool: str, arguments: Json, **more: Any) -> HTTPConnection:
        return send(server.url, "tools/call", {"name": tool, "arguments": arguments, **more}, self.agent)

    def call(self, server: Server, tool: str, arguments: Json, **more: Any) -> Json:
        return result_or_error(self.send(server, tool, arguments, **more))

    def runs(self, label: str, *servers: Server) -> int:
        """How often a write or a payment with this label has run, on all of these together."""
        counts = [self.call(server, tool, {"label": label}) for server in servers for tool in ("runs", "payments")]
        return sum(expect(count, "ran")["structuredContent"]["result"] for count in counts)

    def confirmation(self, server: Server, arguments: Json) -> Json:
        """Begins a call of `pay`, and takes it to its last question."""
        form = expect(self.call(server, "pay", arguments), "asked")
        return expect(self.call(server, "pay", arguments, **fill_in(form)), "asked")

    def pay(self, server: Server, arguments: Json) -> Json:
        """Takes a call of `pay` to its end, and gives the last yes."""
        yes = approve(self.confirmation(server, arguments))
        expect(self.call(server, "pay", arguments, **yes), "ran")
        return yes

    def open_request(self, server: Server, tool: str, arguments: Json) -> str:
        """Has a call go to the approvers, and gives its request's id."""
        more = answer(self.confirmation(server, arguments), "cancel") if tool == "pay" else PLAIN_CLIENT
        return request_id(self.call(server, tool, arguments, **more))

    def decide(self, server: Server, request: str, approves: bool) -> int:
        return decide(server, self.approver, request, approves)

    def shown(self, server: Server, request: str) -> Json:
        headers = {"Authorization": f"Bearer {self.approver}"}
        with urlopen(Request(f"{server.url}/approvals/{request}", headers=headers), timeout=30) as response:
            return dict(json.load(response))
