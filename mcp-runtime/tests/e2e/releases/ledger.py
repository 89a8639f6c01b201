"""Calls to the ledger that both the stored records and the side-by-side check are made of."""

import json
from pathlib import Path

from processes import Server
from wire import Json, JsonText, call, expect, request, wait_until

CONFIG = Path("mcp-runtime/tests/released/ledger.toml")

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
