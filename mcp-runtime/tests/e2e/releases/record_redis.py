"""record_redis.py LEDGER: prints every kind of record that a release's ledger leaves in Redis.

With the records go requests that depend on them, for `stored_records.py` to send, and the answers
that the release gave. The ledger's clock is set a century ahead, so that the approvals and the tasks
have not expired whenever they are read.
"""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ledger import CONFIG, REPLIES, SPELLINGS, await_end, await_progress, await_start, keyed, release
from processes import Redis, Server
from wire import Json, approve, call, expect, request, send, wait_until

stack = ExitStack()
preloaded = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True).strip()
FUTURE = {"LD_PRELOAD": preloaded, "FAKETIME": "+100y", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
probes: list[Json] = []


def serve(redis: Redis, deployment: str = "main") -> Server:
    return stack.enter_context(Server(Path(sys.argv[1]), CONFIG, deployment, redis.url, FUTURE))


def probe_call(what: str, tool: str, arguments: Any, deployment: str = "main", **more: Any) -> None:
    params = {"name": tool, "arguments": arguments, **more}
    probes.append({"what": what, "deployment": deployment, "method": "tools/call", "params": params})


def probe_task(what: str, task: str) -> None:
    probes.append({"what": what, "deployment": "main", "method": "tasks/get", "params": {"taskId": task}})


def finish_writes(server: Server) -> None:
    for kind, (tool, members) in REPLIES.items():
        call(server.url, tool, keyed(kind, members))
        probe_call(f"a write that returned {kind}", tool, keyed(kind, members))
    probe_call("a key with other arguments", "post", keyed("data", '"amount": 13'))
    for repair, (tool, spellings) in SPELLINGS.items():
        expect(call(server.url, tool, keyed(repair, spellings[0])), "ran")
        for spelling in spellings:
            expect(call(server.url, tool, keyed(repair, spelling)), "replayed")
            probe_call(f"a write with {repair}", tool, keyed(repair, spelling))


def start_task(server: Server, label: str, members: str = "") -> str:
    task = str(call(server.url, "audit", keyed(label, members))["taskId"])
    await_progress(server, task)
    probe_task(f"a task that is {label}", task)
    probe_call(f"the key of a task that is {label}", "audit", keyed(label, members))
    return task


def finish_tasks(server: Server) -> None:
    for label, members in ("completed", ""), ("completed with an error", '"fails": true'):
        task = start_task(server, label, members)
        release(label, server)
        await_end(server, task)
    write, read = start_task(server, "cancelled"), call(server.url, "ponder", {})["taskId"]
    probe_task("a read's task that is cancelled", read)
    for task in write, read:
        request(server.url, "tasks/cancel", {"taskId": task})
        await_end(server, task)


def leave_running(server: Server, state: str) -> None:
    stack.callback(send(server.url, "tools/call", {"name": "hold_briefly", "arguments": keyed(state)}).close)
    await_start(state, server)
    probe_call(f"a write that is {state}", "hold_briefly", keyed(state))
    start_task(server, f"{state} too")


def use_approvals(server: Server) -> Json:
    used, unused = (call(server.url, "erase", {"label": label}) for label in ("used", "unused"))
    expect(call(server.url, "erase", {"label": "used"}, **approve(used)), "ran")
    approval = approve(call(server.url, "erase", keyed("approved")))
    expect(call(server.url, "erase", keyed("approved"), **approval), "ran")
    probe_call("an approved write", "erase", keyed("approved"))
    probe_call("an approved write, with its approval", "erase", keyed("approved"), **approval)
    return {"used": used["requestState"], "unused": unused["requestState"]}


def count_calls(server: Server, anonymous: Server) -> None:
    """Each count is left so that the last of the requests is the first one over the limit."""
    for _ in range(2):
        expect(call(server.url, "browse", {}), "ran")
        expect(call(anonymous.url, "ledger_runs", {"label": ""}), "ran")
        probe_call("a tool's rate", "browse", {})
    expect(call(anonymous.url, "ledger_say", keyed("anonymous")), "ran")
    probe_call("a write by a caller without a tenant", "ledger_say", keyed("anonymous"), "anonymous")
    probe_call("a deployment's rate", "ledger_runs", {"label": ""}, "anonymous")


with stack:
    redis = stack.enter_context(Redis())
    server, doomed = serve(redis), serve(redis)
    leave_running(doomed, "lost")
    doomed.kill()
    finish_writes(server)
    finish_tasks(server)
    approvals = use_approvals(server)
    count_calls(server, serve(redis, "anonymous"))
    wait_until("the leases have lapsed", lambda: not redis.ask("keys", "*:lease:*"))
    leave_running(server, "running")
    server.process.send_signal(signal.SIGSTOP)

    keys = sorted(redis.ask("keys", "*"))
    records = [{"key": key, "value": redis.ask("get", key), "ttl_ms": redis.ask("pttl", key)} for key in keys]
    for lease in redis.ask("keys", "*:lease:*"):
        redis.ask("persist", lease)
    readers = {deployment: serve(redis, deployment) for deployment in ("main", "anonymous")}
    for probe in probes:
        probe["answer"] = request(readers[probe["deployment"]].url, probe["method"], probe["params"])


def one_on_each_line(items: list[Json]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, items)) + "\n]"


print(f'{{"approvals": {json.dumps(approvals)},')
print(f'"records": {one_on_each_line(records)},')
print(f'"requests": {one_on_each_line(probes)}}}')
