"""stored_records.py LEDGER REDIS_JSON: on the records that a release left, today's ledger answers as it did."""

import json
import sys
from pathlib import Path
from typing import Any

from ledger import CONFIG, keyed, reply, runs
from processes import Redis, Server
from wire import Json, JsonText, approve, call, expect, is_replay, outcome, request

program, stored = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
KINDS = {"write", "approval", "task", "cancel", "lease", "rate"}
TASK_MEMBERS = ["taskId", "status", "createdAt"]


def meaning(answer: Json) -> Json:
    """What must stay the same: all that was stored, but not the wording of the runtime's own refusals."""
    if "taskId" in answer:
        # The release stores no failure: whoever finds the lease gone reports it, in their own words.
        members = TASK_MEMBERS + ([] if answer["status"] == "failed" else ["lastUpdatedAt", "ttlMs", "statusMessage"])
        return {member: answer.get(member) for member in members} | reply(answer.get("result", {}))
    return {"outcome": outcome(answer), "is_replay": is_replay(answer)} | (reply(answer) if is_replay(answer) else {})


def load(redis: Redis) -> None:
    assert {record["key"].split(":")[3] for record in stored["records"]} >= KINDS, "a kind of record is missing"
    for record in stored["records"]:
        # Nothing renews the leases of the calls that were running, so they must outlast this check.
        redis.ask("set", record["key"], record["value"], "px", max(record["ttl_ms"], 600_000))


def differences(servers: dict[str, Server]) -> list[str]:
    found = []
    for probe in stored["requests"]:
        params: dict[str, Any] = dict(probe["params"])
        if isinstance(params.get("arguments"), str):
            params["arguments"] = JsonText(params["arguments"])
        was, now = meaning(probe["answer"]), meaning(request(servers[probe["deployment"]].url, probe["method"], params))
        if was != now:
            found.append(f"{probe['what']}: {params}\n  released: {was}\n  today:    {now}")
    return found


def check_approvals(server: Server) -> None:
    """Today's build may ask again about a release's state. If it takes one, it must know the used one."""

    def answer_with_stored_state(label: str) -> str:
        yes = approve(call(server.url, "erase", {"label": label})) | {"requestState": stored["approvals"][label]}
        return outcome(call(server.url, "erase", {"label": label}, **yes))

    outcomes = answer_with_stored_state("unused"), answer_with_stored_state("used")
    assert outcomes in [("ran", "approval_used"), ("asked", "asked"), ("asked", "approval_used")], outcomes
    assert runs("used", server) == 0, "a used approval ran again"


with Redis() as redis:
    load(redis)
    with Server(program, CONFIG, "main", redis.url) as main, Server(program, CONFIG, "anonymous", redis.url) as other:
        if found := differences({"main": main, "anonymous": other}):
            sys.exit("\n".join(found))
        for probe in stored["requests"]:
            if isinstance(arguments := probe["params"].get("arguments"), str):
                assert runs(json.loads(arguments)["label"], main) == 0, f"{probe['what']} ran again"
        check_approvals(main)
        expect(call(main.url, "say", keyed("new")), "ran")
        assert runs("new", main) == 1, "a second run would not show"
print(f"on {len(stored['records'])} stored records, {len(stored['requests'])} requests got the release's answers")
