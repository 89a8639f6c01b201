"""side_by_side.py RELEASED TODAY: two builds of the ledger on one Redis act as one server.

Each scenario runs twice, so that each build is once the first to take the call.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from pathlib import Path

from ledger import CONFIG, REPLIES, SPELLINGS
from ledger import await_end, await_progress, await_start, keyed, poll, release, reply, runs
from processes import Redis, Server
from wire import Json, JsonText, answer, approve, call, checkboxes, expect, is_replay, outcome, receive, request, send

RELEASED, TODAY = map(Path, sys.argv[1:])


def expect_replay(result: Json, earlier: Json) -> None:
    assert is_replay(result) and reply(result) == reply(earlier), f"expected a replay of {earlier}: {result}"


def every_kind_of_reply_is_replayed(first: Server, second: Server) -> None:
    for kind, (tool, members) in REPLIES.items():
        result = call(first.url, tool, keyed(kind, members))
        assert not is_replay(result), result
        for server in second, first:
            expect_replay(call(server.url, tool, keyed(kind, members)), result)
        assert runs(kind, first, second) == 1, kind
    expect(call(second.url, "post", keyed("data", '"amount": 13')), "idempotency_key_reused")


def repaired_arguments_are_the_same_call(first: Server, second: Server) -> None:
    for repair, (tool, spellings) in SPELLINGS.items():
        for number, spelling in enumerate(spellings):
            label = f"{repair} {number}"
            result = expect(call(first.url, tool, keyed(label, spelling)), "ran")
            for repeat in spellings:
                expect_replay(call(second.url, tool, keyed(label, repeat)), result)
            assert runs(label, first, second) == 1, label


def a_repeat_waits_for_a_running_write(first: Server, second: Server) -> None:
    params = {"name": "hold", "arguments": keyed("held")}
    original = send(first.url, "tools/call", params)
    await_start("held", first)
    repeat = send(second.url, "tools/call", params)
    expect(call(second.url, "hold", {"label": "other", "idempotency_key": "held"}), "idempotency_key_reused")

    # This repeat runs out of time, which also gives the one above the time to start waiting.
    brief = send(first.url, "tools/call", {"name": "hold_briefly", "arguments": keyed("brief")})
    await_start("brief", first)
    expect(call(second.url, "hold_briefly", keyed("brief")), "in_progress")
    expect(receive(brief)[0], "outcome_unknown")

    for label in "held", "brief":
        release(label, first)
    result = expect(receive(original)[0], "ran")
    expect_replay(receive(repeat)[0], result)
    expect(call(second.url, "hold_briefly", keyed("brief")), "replayed")
    assert (runs("held", first, second), runs("brief", first, second)) == (1, 1)


def at_once(servers: list[Server], params: Json) -> list[str]:
    connections = [send(server.url, "tools/call", params) for server in servers]
    return sorted(outcome(receive(connection)[0]) for connection in connections)


def a_key_sent_to_both_at_once_runs_once(first: Server, second: Server) -> None:
    for label in (f"race {number}" for number in range(25)):
        outcomes = at_once([first, second] * 2, {"name": "post", "arguments": keyed(label, '"count": ""')})
        assert outcomes == ["ran"] + ["replayed"] * 3 and runs(label, first, second) == 1, outcomes


def a_task_is_polled_and_cancelled_on_the_other(first: Server, second: Server) -> None:
    for label, members, is_cancelled, status, ending in [
        ("task", "", False, "completed", "replayed"),
        ("failing task", '"fails": true', False, "completed", "unbalanced"),
        ("unwanted task", "", True, "cancelled", "stopped"),
        ("stubborn task", '"ignores_cancel": true', True, "completed", "replayed"),
    ]:
        task = call(first.url, "audit", keyed(label, members))["taskId"]
        await_progress(second, task)
        assert call(second.url, "audit", keyed(label, members))["taskId"] == task, "a repeat got another task"
        if is_cancelled:
            request(second.url, "tasks/cancel", {"taskId": task})
        if status == "completed":
            # A running task looks for a request to cancel four times a second.
            time.sleep(0.6 if is_cancelled else 0)
            release(label, first)
        ended = await_end(second, task)
        assert ended["status"] == poll(first, task)["status"] == status, ended
        repeat = expect(call(second.url, "audit", keyed(label, members)), ending)
        if status == "completed":
            expect_replay(repeat, ended["result"])
        assert runs(label, first, second) == 1, label

    read = call(first.url, "ponder", {})["taskId"]
    request(second.url, "tasks/cancel", {"taskId": read})
    assert await_end(second, read)["status"] == "cancelled"


def erase(label: str, has_key: bool) -> JsonText:
    members = '"count": "", "dry_run": false'
    return keyed(label, members) if has_key else JsonText(f'{{"label": {json.dumps(label)}, {members}}}')


def an_approval_runs_once(first: Server, second: Server) -> None:
    orders = {"here first": [first, second], "there first": [second, first], "at once": [second, first] * 2}
    for (order, servers), has_key in product(orders.items(), (False, True)):
        label = f"approved {order} {has_key}"
        arguments = erase(label, has_key)
        yes = approve(expect(call(first.url, "erase", arguments), "asked"))
        if order == "at once":
            outcomes = at_once(servers, {"name": "erase", "arguments": arguments, **yes})
        else:
            outcomes = [outcome(call(server.url, "erase", arguments, **yes)) for server in servers * 2]
        allowed = {"ran", "asked", "declined", "replayed" if has_key else "approval_used"}
        assert outcomes.count("ran") == runs(label, first, second) == 1 and set(outcomes) <= allowed, (label, outcomes)
        if has_key:
            for server, more in product((first, second), (yes, {})):
                expect(call(server.url, "erase", arguments, **more), "replayed")


def a_question_that_is_asked_again_can_be_approved(first: Server, second: Server) -> None:
    arguments = erase("asked again", has_key=True)
    yes = approve(call(first.url, "erase", arguments))
    result = call(second.url, "erase", arguments, **yes)
    if outcome(result) == "declined":
        result = call(second.url, "erase", arguments)
    if outcome(result) == "asked":
        result = call(second.url, "erase", arguments, **approve(result))
    expect(result, "ran")
    expect_replay(call(first.url, "erase", arguments, **yes), result)
    assert runs("asked again", first, second) == 1


def has_checkbox(asked: Json) -> bool:
    return any(checkboxes(question) for question in asked["inputRequests"].values())


def a_no_is_never_a_yes(first: Server, second: Server) -> None:
    for server, has_key in product((first, second), (False, True)):
        arguments = erase("refused", has_key)
        asked, own_question = (expect(call(asker.url, "erase", arguments), "asked") for asker in (first, server))
        # Each answer, and what the build that asked makes of it.
        refusals = [(answer(asked, "decline"), {"declined"})]
        refusals += [(answer(asked, "cancel"), {"confirmation_required" if has_checkbox(asked) else "declined"})]
        if has_checkbox(asked):
            refusals += [(answer(asked, "accept", ticked=False), {"declined"})]
        # A build whose own form has a box never takes an empty form, whichever build sent that.
        if has_checkbox(own_question):
            refusals += [(answer(asked, "accept"), {"asked", "declined", "confirmation_required"})]
        for refusal, outcomes in refusals:
            allowed = outcomes if server is first else outcomes | {"asked", "declined", "confirmation_required"}
            result = call(server.url, "erase", arguments, **refusal)
            assert outcome(result) in allowed, f"{refusal['inputResponses']} got {result}"
            assert runs("refused", first, second) == 0


def a_rate_counts_the_calls_to_both(first: Server, second: Server) -> None:
    outcomes = [outcome(call(server.url, "browse", {})) for server in [first, second] * 3]
    assert outcomes == ["ran"] * 3 + ["rate_limited"] * 3, outcomes


def run_all(redis: Redis, first: Path, second: Path) -> None:
    scenarios: list[Callable[[Server, Server], None]] = [
        every_kind_of_reply_is_replayed,
        repaired_arguments_are_the_same_call,
        a_repeat_waits_for_a_running_write,
        a_key_sent_to_both_at_once_runs_once,
        a_task_is_polled_and_cancelled_on_the_other,
        an_approval_runs_once,
        a_question_that_is_asked_again_can_be_approved,
        a_no_is_never_a_yes,
        a_rate_counts_the_calls_to_both,
    ]
    with Server(first, CONFIG, "main", redis.url) as one, Server(second, CONFIG, "main", redis.url) as other:
        for scenario in scenarios:
            print(" ", scenario.__name__.replace("_", " "), flush=True)
            scenario(one, other)

        print("  the work of a killed replica is not run again", flush=True)
        task = call(one.url, "audit", keyed("lost task"))["taskId"]
        waiting = send(one.url, "tools/call", {"name": "hold", "arguments": keyed("lost write")})
        await_start("lost write", one)
        one.kill()
        waiting.close()
        # As they would after ten seconds.
        redis.ask("del", *redis.ask("keys", "*:lease:*"))
        # The killed build comes back, and reads whatever the other has stored about the loss.
        one.start()
        for server in other, one:
            assert await_end(server, task)["status"] == "failed"
            expect(call(server.url, "audit", keyed("lost task")), "outcome_unknown")
            expect(call(server.url, "hold", keyed("lost write")), "outcome_unknown")
        assert runs("lost task", one, other) == runs("lost write", one, other) == 0


def share_files(first: Path, second: Path) -> None:
    print("  the other build reads its key file", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        config = shutil.copy(CONFIG, folder)

        def key(program: Path, *arguments: str) -> str:
            command: list[str | Path] = [program, "key", *arguments, "--config", config]
            ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
            assert ran.returncode == 0, ran.stderr
            return ran.stdout

        key(first, "new", "guarded", "--subject", "bot", "--tenant", "acme", "--claim", "team=a")
        [listed] = json.loads(key(second, "list", "--format", "json"))
        assert (listed["tenant"], listed["claims"], listed["status"]) == ("acme", {"team": "a"}, "active"), listed
        key(second, "revoke", listed["id"])
        assert json.loads(key(first, "list", "--format", "json"))[0]["status"] == "revoked"


for name, builds in ("the released build", (RELEASED, TODAY)), ("today's build", (TODAY, RELEASED)):
    print(f"{name} is first:", flush=True)
    with Redis() as store:
        run_all(store, *builds)
    share_files(*builds)
