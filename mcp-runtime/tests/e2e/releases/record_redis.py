"""record_redis.py LEDGER FOLDER: saves every kind of record that a release's ledger and teller leave in Redis.

With the records go requests that depend on them, for `stored_records.py` to send, and the answers
that the release gave. The ledger's clock is set a century ahead, so that the approvals and the tasks
have not expired whenever they are read.
"""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

from ledger import CONFIG, PLAIN_CLIENT, REPLIES, SPELLINGS, Counter
from ledger import await_end, await_progress, await_start, keyed, poll_id, release
from older_client import OlderClient, next_message
from processes import Redis, Server
from wire import Json, answer, approve, call, expect, request, send, wait_until

program, folder = map(Path, sys.argv[1:])
stack = ExitStack()
preloaded = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True).strip()
FUTURE = {"LD_PRELOAD": preloaded, "FAKETIME": "+100y", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
probes: list[Json] = []


def serve(redis: Redis, deployment: str = "main") -> Server:
    return stack.enter_context(Server(program, CONFIG, deployment, redis.url, FUTURE))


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


def all_records(redis: Redis) -> list[Json]:
    keys = sorted(redis.ask("keys", "*"))
    return [{"key": key, "value": redis.ask("get", key), "ttl_ms": redis.ask("pttl", key)} for key in keys]


def await_lapse(redis: Redis) -> None:
    wait_until("the leases have lapsed", lambda: not redis.ask("keys", "*:lease:*"))


def record_ledger() -> Json:
    redis = stack.enter_context(Redis())
    server, doomed = serve(redis), serve(redis)
    leave_running(doomed, "lost")
    doomed.kill()
    finish_writes(server)
    finish_tasks(server)
    approvals = use_approvals(server)
    count_calls(server, serve(redis, "anonymous"))
    await_lapse(redis)
    leave_running(server, "running")
    server.process.send_signal(signal.SIGSTOP)

    records = all_records(redis)
    for lease in redis.ask("keys", "*:lease:*"):
        redis.ask("persist", lease)
    readers = {deployment: serve(redis, deployment) for deployment in ("main", "anonymous")}
    for probe in probes:
        probe["answer"] = request(readers[probe["deployment"]].url, probe["method"], probe["params"])
    return {"approvals": approvals, "records": records, "requests": probes}


def leave_requests(counter: Counter, server: Server) -> list[Json]:
    """A request for approval in each state, of a confirmed tool and of a method that asks."""
    left = []
    states = ["pending, to approve", "pending, to decline", "approved", "declined", "used"]
    for tool, state, has_key in product(("erase", "pay"), states, (False, True)):
        label = f"{tool} {state} {has_key}"
        arguments = {"label": label} | ({"idempotency_key": label} if has_key else {})
        opened = counter.open_request(server, tool, arguments)
        if not state.startswith("pending"):
            assert counter.decide(server, opened, state != "declined") == 200
        if state == "used":
            expect(counter.call(server, tool, arguments, **PLAIN_CLIENT), "ran")
        left.append({"state": state, "tool": tool, "arguments": arguments, "shown": counter.shown(server, opened)})
    return left


def leave_payments(counter: Counter, server: Server) -> list[Json]:
    """Calls of a method that asks, which have ended at the client, each with a yes to send again."""
    left = []
    for has_key in False, True:
        paid, refused = ({"label": f"{state} {has_key}"} for state in ("paid", "refused"))
        if has_key:
            paid["idempotency_key"], refused["idempotency_key"] = "paid", "refused"
        left.append({"state": "paid", "arguments": paid, "yes": counter.pay(server, paid)})
        asked = counter.confirmation(server, refused)
        expect(counter.call(server, "pay", refused, **answer(asked, "decline")), "declined")
        left.append({"state": "refused", "arguments": refused, "yes": approve(asked)})
    return left


def leave_polls(counter: Counter, server: Server, state: str) -> list[Json]:
    """Polled writes whose ending nobody has been given: one to ask for by its id, and one without."""
    left = []
    for by_id in True, False:
        arguments = {"label": f"polled {state} {by_id}", "fails": state == "failed"}
        task = poll_id(counter.call(server, "audit", arguments, **PLAIN_CLIENT))
        if state in ("completed", "failed"):
            counter.call(server, "release", {"label": arguments["label"]})
        left.append({"state": state, "arguments": arguments | ({"poll_id": task} if by_id else {})})
    return left


def leave_question(counter: Counter, server: Server) -> Json:
    """A call that waits for an older client's answer."""
    client = OlderClient(server.url, counter.agent, {"elicitation": {}})
    stream = stack.enter_context(client.start(server.url, "erase", {"label": "questioned"}))
    return {"label": "questioned", "session": client.session, "message": next_message(stream)}


def record_teller() -> Json:
    redis, counter = stack.enter_context(Redis()), Counter(program)
    server, doomed = (stack.enter_context(counter.serve(program, redis, FUTURE)) for _ in range(2))
    polls = leave_polls(counter, doomed, "lost")
    doomed.kill()
    polls += leave_polls(counter, server, "completed") + leave_polls(counter, server, "failed")
    preset = {"label": "preset", "number": 5, "idempotency_key": "preset"}
    left = {
        "preset": {"arguments": preset, "answer": expect(counter.call(server, "post", preset), "ran")},
        "requests": leave_requests(counter, server),
        "payments": leave_payments(counter, server),
    }
    await_lapse(redis)
    polls += leave_polls(counter, server, "running")
    question = leave_question(counter, server)
    server.process.send_signal(signal.SIGSTOP)
    return left | {"polls": polls, "question": question, "records": all_records(redis)}


def written(value: Any) -> str:
    """JSON, with each item of a list on a line of its own."""
    return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]" if isinstance(value, list) else json.dumps(value)


for name, record in ("redis.json", record_ledger), ("teller-redis.json", record_teller):
    with stack:
        members = [f'"{member}": {written(value)}' for member, value in record().items()]
    (folder / name).write_text("{" + ",\n".join(members) + "}\n")
