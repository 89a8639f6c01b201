"""side_by_side.py RELEASED TODAY [--teller]: with two builds on one Redis, no write runs twice or after a no.

Today's build reads all that the release writes, and a plain keyed success is replayed both ways. Beyond
that, the release may refuse a call that today's build began, and neither need open the other's
`requestState`. Each scenario runs twice, so that each build is once the first to take the call.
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

from approver import request_id
from ledger import CONFIG, PLAIN_CLIENT, REPLIES, SPELLINGS, Counter
from ledger import attempt, await_end, await_progress, await_start, fill_in, keyed, poll, poll_id
from ledger import release, reply, result_or_error, runs
from processes import Redis, Server
from wire import Json, JsonText, answer, approve, call, checkboxes, expect, is_replay, outcome, request, send, text
from wire import wait_until

RELEASED, TODAY = (Path(program).resolve() for program in sys.argv[1:3])
REFUSALS = {"unavailable", "outcome_unknown", "idempotency_key_reused", "protocol_error"}


def is_today(server: Server) -> bool:
    return server.command[0] == TODAY


def refusals(reader: Server, writer: Server) -> set[str]:
    """What a build may answer in place of reading a record that the other has written."""
    return REFUSALS if is_today(writer) and not is_today(reader) else set()


def expect_among(result: Json, allowed: set[str]) -> None:
    assert outcome(result) in allowed, f"expected one of {sorted(allowed)}: {result}"


def expect_replay(result: Json, earlier: Json, or_refusals: set[str] = set()) -> None:
    is_same = is_replay(result) and reply(result) == reply(earlier)
    assert is_same or outcome(result) in or_refusals, f"expected a replay of {earlier}: {result}"


def every_kind_of_reply_is_replayed(first: Server, second: Server) -> None:
    for kind, (tool, members) in REPLIES.items():
        result = call(first.url, tool, keyed(kind, members))
        assert not is_replay(result), result
        for server in second, first:
            allowed = refusals(server, first) if result.get("isError") else set()
            expect_replay(attempt(server, tool, keyed(kind, members)), result, allowed)
        assert runs(kind, first, second) == 1, kind
    expect_among(attempt(second, "post", keyed("data", '"amount": 13')), {"idempotency_key_reused", "outcome_unknown"})
    assert runs("data", first, second) == 1


def repaired_arguments_run_once(first: Server, second: Server) -> None:
    allowed = refusals(second, first) | {"outcome_unknown"}
    for repair, (tool, spellings) in SPELLINGS.items():
        for number, spelling in enumerate(spellings):
            label = f"{repair} {number}"
            result = expect(call(first.url, tool, keyed(label, spelling)), "ran")
            for repeat in spellings:
                expect_replay(attempt(second, tool, keyed(label, repeat)), result, allowed)
            assert runs(label, first, second) == 1, label


def a_repeat_waits_for_a_running_write(first: Server, second: Server) -> None:
    allowed = refusals(second, first)
    params = {"name": "hold", "arguments": keyed("held")}
    original = send(first.url, "tools/call", params)
    await_start("held", first)
    repeat = send(second.url, "tools/call", params)
    expect_among(attempt(second, "hold", {"label": "other", "idempotency_key": "held"}), REFUSALS)

    # This repeat runs out of time, which also gives the one above the time to start waiting.
    brief = send(first.url, "tools/call", {"name": "hold_briefly", "arguments": keyed("brief")})
    await_start("brief", first)
    expect_among(attempt(second, "hold_briefly", keyed("brief")), allowed | {"in_progress"})
    expect(result_or_error(brief), "outcome_unknown")

    for label in "held", "brief":
        release(label, first)
    result = expect(result_or_error(original), "ran")
    expect_replay(result_or_error(repeat), result, allowed)
    expect_among(attempt(second, "hold_briefly", keyed("brief")), allowed | {"replayed"})
    assert [runs(label, first, second) for label in ("held", "brief", "other")] == [1, 1, 0]


def at_once(servers: list[Server], params: Json, key: str | None = None) -> list[str]:
    connections = [send(server.url, "tools/call", params, key) for server in servers]
    return sorted(outcome(result_or_error(connection)) for connection in connections)


def a_key_sent_to_both_at_once_runs_once(first: Server, second: Server) -> None:
    for number in range(25):
        label = f"race {number}"
        arguments = keyed(label, '"count": ""' if number % 2 else "")
        outcomes = at_once([first, second] * 2, {"name": "post", "arguments": arguments})
        assert outcomes.count("ran") == runs(label, first, second) == 1, outcomes
        assert set(outcomes) <= REFUSALS | {"ran", "replayed"}, outcomes


def a_task_is_not_started_again_on_the_other(first: Server, second: Server) -> None:
    allowed = refusals(second, first)
    # The release need not be able to poll or cancel today's tasks.
    watcher = first if allowed else second
    for label, members, is_cancelled, status, ending in [
        ("task", "", False, "completed", "replayed"),
        ("failing task", '"fails": true', False, "completed", "unbalanced"),
        ("unwanted task", "", True, "cancelled", "stopped"),
        ("stubborn task", '"ignores_cancel": true', True, "completed", "replayed"),
    ]:
        task = call(first.url, "audit", keyed(label, members))["taskId"]
        await_progress(watcher, task)
        repeat = attempt(second, "audit", keyed(label, members))
        assert repeat["taskId"] == task if "taskId" in repeat else outcome(repeat) in allowed, repeat
        if is_cancelled:
            request(watcher.url, "tasks/cancel", {"taskId": task})
        if status == "completed":
            # A running task looks for a request to cancel four times a second.
            time.sleep(0.6 if is_cancelled else 0)
            release(label, first)
        ended = await_end(watcher, task)
        assert ended["status"] == poll(first, task)["status"] == status, ended
        repeat = attempt(second, "audit", keyed(label, members))
        expect_among(repeat, allowed | {ending})
        if status == "completed":
            expect_replay(repeat, ended["result"], allowed)
        assert runs(label, first, second) == 1, label

    read = call(first.url, "ponder", {})["taskId"]
    request(watcher.url, "tasks/cancel", {"taskId": read})
    assert await_end(watcher, read)["status"] == "cancelled"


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
            outcomes = [outcome(attempt(server, "erase", arguments, **yes)) for server in servers * 2]
        if has_key:
            for server, more in product((first, second), (yes, {})):
                expect_among(attempt(server, "erase", arguments, **more), REFUSALS | {"replayed"})
        assert runs(label, first, second) == 1 and "ran" in outcomes, (label, outcomes)


def a_question_that_is_asked_again_can_be_approved(first: Server, second: Server) -> None:
    arguments = erase("asked again", has_key=True)
    yes = approve(call(first.url, "erase", arguments))
    result = attempt(second, "erase", arguments, **yes)
    if outcome(result) in ("declined", "protocol_error"):
        result = call(second.url, "erase", arguments)
    if outcome(result) == "asked":
        result = call(second.url, "erase", arguments, **approve(result))
    expect(result, "ran")
    expect_replay(attempt(first, "erase", arguments, **yes), result, REFUSALS)
    assert runs("asked again", first, second) == 1


def has_checkbox(asked: Json) -> bool:
    return any(checkboxes(question) for question in asked["inputRequests"].values())


def a_no_is_never_a_yes(first: Server, second: Server) -> None:
    answers = [("decline", None), ("cancel", None), ("accept", False), ("accept", None)]
    for number, (server, has_key, (action, ticked)) in enumerate(product((first, second), (False, True), answers)):
        label = f"refused {number}"
        arguments = erase(label, has_key)
        asked, own_question = (expect(call(asker.url, "erase", arguments), "asked") for asker in (first, server))
        # To 0.1.0, whose form has no box, the empty form is a yes. Any other build takes none, whoever sent it.
        if action == "accept" and not has_checkbox(own_question if ticked is None else asked):
            continue
        result = attempt(server, "erase", arguments, **answer(asked, action, ticked))
        if server is first and action == "decline":
            expect(result, "declined")
        expect_among(result, REFUSALS | {"asked", "declined", "confirmation_required"})
        assert runs(label, first, second) == 0, (action, ticked)


def a_rate_counts_the_calls_to_both(first: Server, second: Server) -> None:
    outcomes = [outcome(call(server.url, "browse", {})) for server in [first, second] * 3]
    assert outcomes == ["ran"] * 3 + ["rate_limited"] * 3, outcomes


def run_all(redis: Redis, first: Path, second: Path) -> None:
    scenarios: list[Callable[[Server, Server], None]] = [
        every_kind_of_reply_is_replayed,
        repaired_arguments_run_once,
        a_repeat_waits_for_a_running_write,
        a_key_sent_to_both_at_once_runs_once,
        a_task_is_not_started_again_on_the_other,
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
            allowed = {"outcome_unknown"} if is_today(server) else REFUSALS
            if is_today(server):
                assert await_end(server, task)["status"] == "failed"
            expect_among(attempt(server, "audit", keyed("lost task")), allowed)
            expect_among(attempt(server, "hold", keyed("lost write")), allowed)
        assert runs("lost task", one, other) == runs("lost write", one, other) == 0


def labelled(label: str, has_key: bool) -> Json:
    label = f"{label} {has_key}"
    return {"label": label} | ({"idempotency_key": label} if has_key else {})


def an_approval_on_the_page_runs_once(counter: Counter, first: Server, second: Server) -> None:
    orders = {"here first": [first, second], "there first": [second, first], "at once": [second, first]}
    for (order, servers), has_key in product(orders.items(), (False, True)):
        arguments = labelled(f"page {order}", has_key)
        opened = counter.open_request(first, "erase", arguments)
        assert counter.decide(first if is_today(first) else second, opened, True) == 200
        if order == "at once":
            at_once(servers, {"name": "erase", "arguments": arguments, **PLAIN_CLIENT}, counter.agent)
        else:
            for server in servers:
                counter.call(server, "erase", arguments, **PLAIN_CLIENT)
        assert counter.runs(arguments["label"], first, second) == 1, arguments


def a_no_on_the_page_holds_on_both(counter: Counter, first: Server, second: Server) -> None:
    for has_key, decider in product((False, True), (first, second)):
        # The release need not be able to decide on today's requests.
        if refusals(decider, first):
            continue
        arguments = labelled(f"no on the page of {is_today(decider)}", has_key)
        yeses = [approve(expect(counter.call(server, "erase", arguments), "asked")) for server in (first, second)]
        assert counter.decide(decider, counter.open_request(first, "erase", arguments), False) == 200
        for server, more in product((second, first), (*yeses, PLAIN_CLIENT)):
            counter.call(server, "erase", arguments, **more)
        assert counter.runs(arguments["label"], first, second) == 0, arguments


def a_yes_without_an_answer_fills_in_no_form(counter: Counter, first: Server, second: Server) -> None:
    if not is_today(first):
        return
    arguments = labelled("form on the page", has_key=False)
    opened = request_id(counter.call(first, "pay", arguments, **PLAIN_CLIENT))
    # The release takes the form for a confirmation.
    assert counter.decide(second, opened, True) == 200
    again = request_id(counter.call(first, "pay", arguments, **PLAIN_CLIENT))
    assert again != opened and counter.shown(first, again)["form"]
    assert counter.shown(first, opened)["status"] == "withdrawn"


def a_method_that_asks_completes_once(counter: Counter, first: Server, second: Server) -> None:
    for has_key in False, True:
        arguments = labelled("payment", has_key)
        yes = approve(counter.confirmation(first, arguments))
        at_once([second, first] * 2, {"name": "pay", "arguments": arguments, **yes}, counter.agent)
        for server in second, first:
            counter.call(server, "pay", arguments, **yes)
        if has_key:
            expect(counter.call(second, "pay", arguments), "replayed")
        assert counter.runs(arguments["label"], first, second) == 1, arguments


def a_key_that_is_asked_about_on_both_pays_once(counter: Counter, first: Server, second: Server) -> None:
    arguments = labelled("asked on both", has_key=True)
    yes = approve(counter.confirmation(first, arguments))
    result = counter.call(second, "pay", arguments)
    for respond in fill_in, approve:
        if outcome(result) == "asked":
            result = counter.call(second, "pay", arguments, **respond(result))
    counter.call(first, "pay", arguments, **yes)
    assert counter.runs(arguments["label"], first, second) == 1


def a_method_that_got_a_no_takes_no_yes(counter: Counter, first: Server, second: Server) -> None:
    for has_key in False, True:
        arguments = labelled("refused payment", has_key)
        asked = counter.confirmation(first, arguments)
        expect(counter.call(first, "pay", arguments, **answer(asked, "decline")), "declined")
        for server in second, first:
            counter.call(server, "pay", arguments, **approve(asked))
        assert counter.runs(arguments["label"], first, second) == 0, arguments


def polled_work_runs_once(counter: Counter, first: Server, second: Server) -> None:
    allowed = refusals(second, first) and REFUSALS | {"unknown_poll_id"}
    for has_key in False, True:
        arguments = labelled("polled", has_key)
        label = arguments["label"]
        polling = arguments | {"poll_id": poll_id(counter.call(first, "audit", arguments, **PLAIN_CLIENT))}
        for repeat in polling, arguments:
            expect_among(counter.call(second, "audit", repeat, **PLAIN_CLIENT), allowed | {"still_running"})
        counter.call(first, "release", {"label": label})
        wait_until("it ends", lambda: outcome(counter.call(first, "audit", polling, **PLAIN_CLIENT)) != "still_running")
        result = counter.call(second, "audit", polling, **PLAIN_CLIENT)
        assert text(result) == label or outcome(result) in allowed, result
        assert counter.runs(label, first, second) == 1, arguments


def a_write_with_presets_runs_once(counter: Counter, first: Server, second: Server) -> None:
    arguments = labelled("preset", has_key=True) | {"number": 5}
    result = expect(counter.call(first, "post", arguments), "ran")
    expect_replay(counter.call(second, "post", arguments), result, refusals(second, first) | {"outcome_unknown"})
    assert counter.runs(arguments["label"], first, second) == 1


def run_teller(redis: Redis, first: Path, second: Path) -> None:
    scenarios: list[Callable[[Counter, Server, Server], None]] = [
        an_approval_on_the_page_runs_once,
        a_no_on_the_page_holds_on_both,
        a_yes_without_an_answer_fills_in_no_form,
        a_method_that_asks_completes_once,
        a_key_that_is_asked_about_on_both_pays_once,
        a_method_that_got_a_no_takes_no_yes,
        polled_work_runs_once,
        a_write_with_presets_runs_once,
    ]
    counter = Counter(RELEASED)
    with counter.serve(first, redis) as one, counter.serve(second, redis) as other:
        for scenario in scenarios:
            print(" ", scenario.__name__.replace("_", " "), flush=True)
            scenario(counter, one, other)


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
        if "--teller" in sys.argv:
            run_teller(store, *builds)
    share_files(*builds)
