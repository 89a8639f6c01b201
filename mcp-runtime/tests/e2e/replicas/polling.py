"""polling.py PROGRAM: clients without tasks poll long work on three replicas, of which two are killed."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import wire
from processes import Redis, Server
from wire import Json, call, expect, outcome, text

# This client declares no capability, and so takes no tasks.
wire.META["io.modelcontextprotocol/clientCapabilities"] = {}

CONFIG = Path(__file__).with_suffix(".toml")
# A step takes 10 ms.
SLOW = {"steps": 300}
ENDLESS = {"steps": 100_000}
RACES = 5


def poll_id(result: Json) -> str:
    return str(re.findall(r'"poll_id": "(\w+)"', text(expect(result, "still_running")))[0])


def poll_to_the_end(servers: list[Server], tool: str, arguments: Json) -> Json:
    """Calls each server in turn, until one has more to say than that the work goes on."""
    for turn in range(120):
        result = call(servers[turn % len(servers)].url, tool, arguments)
        if outcome(result) != "still_running":
            return result
    raise AssertionError(f"{tool} never ended")


def finished_runs(*servers: Server) -> int:
    """Each replica counts its own."""
    return sum(call(server.url, "runs", {})["structuredContent"]["result"] for server in servers)


def started_on_one_and_polled_on_the_others(first: Server, *others: Server) -> None:
    started = poll_id(call(first.url, "work", SLOW))
    elsewhere = call(others[0].url, "work", {**SLOW, "poll_id": started})
    assert poll_id(elsewhere) == started and " of 300: working" in text(elsewhere), elsewhere
    assert poll_id(call(others[1].url, "work", SLOW)) == started, "a call without the id did not join"
    result = poll_to_the_end(list(others), "work", {**SLOW, "poll_id": started})
    assert expect(result, "ran")["structuredContent"] == {"result": 1}, result
    assert (finished_runs(first), finished_runs(*others)) == (1, 0)
    print("work that started on one replica is polled on the others")


def identical_calls_run_once(*servers: Server) -> None:
    before = finished_runs(*servers)
    callers = servers * 3
    tasks: list[Json] = []
    with ThreadPoolExecutor(len(callers)) as pool:
        for race in range(RACES):
            arguments: Json = {"steps": 300 + race, **({"idempotency_key": f"race {race}"} if race % 2 else {})}
            ids = set(pool.map(lambda server: poll_id(call(server.url, "work", arguments)), callers))
            assert len(ids) == 1, f"identical calls started {len(ids)} runs"
            tasks.append({**arguments, "poll_id": ids.pop()})
    for task in tasks:
        expect(poll_to_the_end(list(servers), "work", task), "ran")
    assert finished_runs(*servers) == before + RACES
    print("identical calls at once on three replicas run once")


def a_polled_replica_is_killed(runner: Server, doomed: Server, survivor: Server) -> None:
    before = finished_runs(runner, survivor)
    polling = {**SLOW, "poll_id": poll_id(call(runner.url, "work", SLOW))}
    waiting = wire.send(doomed.url, "tools/call", {"name": "work", "arguments": polling})
    poll_id(call(doomed.url, "work", polling))
    doomed.kill()
    waiting.close()
    expect(poll_to_the_end([survivor], "work", polling), "ran")
    assert finished_runs(runner, survivor) == before + 1
    print("the result comes although a replica that was polled is killed")


def the_running_replica_is_killed(doomed: Server, survivor: Server, store: Redis) -> None:
    keyed = {**ENDLESS, "idempotency_key": "lost"}
    calls: list[tuple[str, Json, str]] = [
        ("work", ENDLESS, "outcome_unknown"),
        ("work", keyed, "outcome_unknown"),
        ("ponder", {}, "unavailable"),
    ]
    ids = [poll_id(call(doomed.url, tool, arguments)) for tool, arguments, _ in calls]
    tasks = set(store.ask("KEYS", "*:task:*"))
    doomed.kill()
    # A call that has forgotten the id is told too, and does not start the write again.
    expect(poll_to_the_end([survivor], "work", ENDLESS), "outcome_unknown")
    for (tool, arguments, code), lost in zip(calls, ids):
        expect(poll_to_the_end([survivor], tool, {**arguments, "poll_id": lost}), code)
    expect(call(survivor.url, "work", keyed), "outcome_unknown")
    assert set(store.ask("KEYS", "*:task:*")) == tasks, "the work was started again"
    assert poll_id(call(survivor.url, "ponder", {})) not in ids, "the read could not be started again"
    print("a poll says so when the running replica is killed, and the write does not run again")


with ExitStack() as stack:
    redis = stack.enter_context(Redis())
    a, b, c = (stack.enter_context(Server(Path(sys.argv[1]), CONFIG, "main", redis.url)) for _ in range(3))
    started_on_one_and_polled_on_the_others(a, b, c)
    identical_calls_run_once(a, b, c)
    a_polled_replica_is_killed(a, b, c)
    the_running_replica_is_killed(a, c, redis)
