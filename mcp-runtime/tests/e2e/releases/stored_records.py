"""stored_records.py LEDGER FOLDER [--teller]: today's build reads the records that a release left in Redis.

It gives the release's answers, and runs no write again and none after a no. It need not open the
release's `requestState`, and answers `outcome_unknown` where it cannot compare a record with a request.
"""

import json
import sys
from pathlib import Path
from typing import Any

from approver import waiting
from ledger import CONFIG, PLAIN_CLIENT, Counter, attempt, keyed, poll_id, reply, result_or_error, runs
from older_client import OlderClient
from processes import Redis, Server
from wire import Json, JsonText, approve, call, expect, is_replay, outcome, send, text

program, folder = map(Path, sys.argv[1:3])
KINDS = {"write", "approval", "task", "cancel", "lease", "rate"}
TELLER_KINDS = {"write", "approval", "task", "lease", "request", "waiting", "answers", "question", "poll"}
TASK_MEMBERS = ["taskId", "status", "createdAt"]


def meaning(answer: Json) -> Json:
    """What must stay the same: all that was stored, but not the wording of the runtime's own refusals."""
    if "taskId" in answer:
        # The release stores no failure: whoever finds the lease gone reports it, in their own words.
        members = TASK_MEMBERS + ([] if answer["status"] == "failed" else ["lastUpdatedAt", "ttlMs", "statusMessage"])
        return {member: answer.get(member) for member in members} | reply(answer.get("result", {}))
    return {"outcome": outcome(answer), "is_replay": is_replay(answer)} | (reply(answer) if is_replay(answer) else {})


def load(redis: Redis, name: str, kinds: set[str]) -> Json:
    stored: Json = json.loads((folder / name).read_text())
    missing = kinds - {record["key"].split(":")[3] for record in stored["records"]}
    assert not missing, f"{name} has no record of the kinds {missing}"
    for record in stored["records"]:
        # Nothing renews the leases of the calls that were running, so they must outlast this check.
        redis.ask("set", record["key"], record["value"], "px", max(record["ttl_ms"], 600_000))
    return stored


def allowed_refusals(probe: Json) -> set[str]:
    if "requestState" in probe["params"]:
        return {"protocol_error"}
    # A record of 0.1.0 has only a hash of the arguments as that release repaired them.
    has_repairs = folder.name == "0.1.0" and probe["what"].startswith("a write with ")
    return {"outcome_unknown"} if has_repairs or probe["what"] == "a key with other arguments" else set()


def differences(probes: list[Json], servers: dict[str, Server]) -> list[str]:
    found = []
    for probe in probes:
        params: dict[str, Any] = dict(probe["params"])
        if isinstance(params.get("arguments"), str):
            params["arguments"] = JsonText(params["arguments"])
        was = meaning(probe["answer"])
        now = meaning(result_or_error(send(servers[probe["deployment"]].url, probe["method"], params)))
        if was != now and now.get("outcome") not in allowed_refusals(probe):
            found.append(f"{probe['what']}: {params}\n  released: {was}\n  today:    {now}")
    return found


def check_approvals(states: Json, server: Server) -> None:
    """Today's build need not take a release's state. If it does, it must know the used one."""
    for label, most_runs in ("unused", 1), ("used", 0):
        yes = approve(call(server.url, "erase", {"label": label})) | {"requestState": states[label]}
        for _ in range(2):
            attempt(server, "erase", {"label": label}, **yes)
        assert runs(label, server) <= most_runs, f"the {label} approval ran again"


def check_ledger(redis: Redis) -> None:
    stored = load(redis, "redis.json", KINDS)
    with Server(program, CONFIG, "main", redis.url) as main, Server(program, CONFIG, "anonymous", redis.url) as other:
        if found := differences(stored["requests"], {"main": main, "anonymous": other}):
            sys.exit("\n".join(found))
        for probe in stored["requests"]:
            if isinstance(arguments := probe["params"].get("arguments"), str):
                assert runs(json.loads(arguments)["label"], main) == 0, f"{probe['what']} ran again"
        check_approvals(stored["approvals"], main)
        expect(call(main.url, "say", keyed("new")), "ran")
        assert runs("new", main) == 1, "a second run would not show"
    print(f"the ledger's {len(stored['records'])} stored records answer {len(stored['requests'])} requests")


def check_list(counter: Counter, server: Server, requests: list[Json]) -> None:
    pending = [left["shown"]["id"] for left in requests if left["state"].startswith("pending")]
    assert waiting(server, counter.approver) == pending, "the list of pending requests differs"
    for left in requests:
        shown = counter.shown(server, left["shown"]["id"])
        assert shown | left["shown"] == shown, f"{left['shown']} is shown as {shown}"


def check_request(counter: Counter, server: Server, left: Json) -> None:
    state, tool, arguments, request = left["state"], left["tool"], left["arguments"], left["shown"]["id"]
    if state.startswith("pending"):
        state = "approved" if state.endswith("approve") else "declined"
        assert counter.decide(server, request, state == "approved") == 200, left
        assert counter.shown(server, request)["status"] == state, left
    assert counter.decide(server, request, state == "declined") == 409, f"the decision was changed: {left}"

    # Without a key, a call whose approval is used opens a new request, and one more repeat would wait for that.
    repeats = 1 if state == "used" else 2
    client = PLAIN_CLIENT if tool == "erase" else {}
    outcomes = [outcome(counter.call(server, tool, arguments, **client)) for _ in range(repeats)]
    count, has_key = counter.runs(arguments["label"], server), "idempotency_key" in arguments
    assert count <= (state == "approved"), f"{count} runs of {left}"
    if state == "used" and has_key:
        assert outcomes == ["replayed"], (left, outcomes)
    # A method that asks may begin anew, so only a confirmed tool has one right outcome.
    if tool == "erase" and state == "approved":
        assert (outcomes, count) == (["ran", "replayed" if has_key else "approval_pending"], 1), (left, outcomes)
    if tool == "erase" and state == "declined":
        assert outcomes == ["declined"] * 2, (left, outcomes)
        expect(counter.call(server, tool, arguments), "declined")


def check_payment(counter: Counter, server: Server, left: Json) -> None:
    arguments = left["arguments"]
    counter.call(server, "pay", arguments, **left["yes"])
    if left["state"] == "paid" and "idempotency_key" in arguments:
        assert expect(counter.call(server, "pay", arguments), "replayed")["content"][0]["text"] == "A-1"
    assert counter.runs(arguments["label"], server) == 0, f"it ran: {left}"


def check_poll(counter: Counter, server: Server, left: Json) -> None:
    state, arguments = left["state"], left["arguments"]
    result = counter.call(server, "audit", arguments, **PLAIN_CLIENT)
    assert counter.runs(arguments["label"], server) == 0, f"it ran again: {left}"
    if "poll_id" not in arguments:
        return
    if state == "completed":
        assert not result.get("isError") and text(result) == arguments["label"], result
    elif state == "running":
        assert poll_id(result) == arguments["poll_id"] and "1 of 2: halfway" in text(result), result
    else:
        expect(result, {"failed": "unbalanced", "lost": "outcome_unknown"}[state])


def check_question(counter: Counter, server: Server, left: Json) -> None:
    """The call that waited has gone with its replica, so a yes runs nothing."""
    client = OlderClient(server.url, counter.agent, {"elicitation": {}})
    client.session = left["session"]
    assert client.answer(server.url, left["message"], True) in (202, 400)
    assert counter.runs(left["label"], server) == 0


def check_preset(counter: Counter, server: Server, left: Json) -> None:
    result = counter.call(server, "post", left["arguments"])
    assert outcome(result) == "outcome_unknown" or reply(expect(result, "replayed")) == reply(left["answer"]), result
    assert counter.runs(left["arguments"]["label"], server) == 0


def check_teller(redis: Redis) -> None:
    stored, counter = load(redis, "teller-redis.json", TELLER_KINDS), Counter(program)
    with counter.serve(program, redis) as server:
        check_list(counter, server, stored["requests"])
        for member, check in ("requests", check_request), ("payments", check_payment), ("polls", check_poll):
            for left in stored[member]:
                check(counter, server, left)
        check_question(counter, server, stored["question"])
        check_preset(counter, server, stored["preset"])
        counter.pay(server, {"label": "new"})
        assert counter.runs("new", server) == 1, "a second run would not show"
    print(f"the teller's {len(stored['records'])} stored records keep its approvals, payments and polls")


with Redis() as store:
    check_ledger(store)
    if "--teller" in sys.argv:
        check_teller(store)
