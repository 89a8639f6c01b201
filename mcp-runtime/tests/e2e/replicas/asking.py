"""asking.py PROGRAM: older clients' questions and approvals hold across three replicas, one of which is killed."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from approver import decide, new_key, request_id, waiting
from older_client import OlderClient, next_message
from processes import Redis, Server
from wire import Json, expect, outcome

PROGRAM, CONFIG = Path(sys.argv[1]), Path(__file__).with_name("asking.toml")


def runs(client: OlderClient, replicas: list[Server]) -> int:
    return sum(client.call(replica.url, "runs", {})["structuredContent"]["result"] for replica in replicas)


def check_questions(replicas: list[Server], key: str, other_key: str) -> None:
    first, second, doomed = replicas
    client = OlderClient(doomed.url, key, {"elicitation": {}})
    for approves, expected in [(False, "declined"), (True, "ran")]:
        stream = client.start(first.url, "erase", {"what": "drafts"})
        question = next_message(stream)
        assert OlderClient(first.url, other_key, {}).answer(second.url, question, True) == 400
        assert client.answer(second.url, question, approves) == 202
        expect(next_message(stream)["result"], expected)
    assert runs(client, replicas) == 1
    print("an older client is asked on one replica, and answers on another")

    lost = client.start(doomed.url, "erase", {"what": "lost"})
    lost_question = next_message(lost)
    surviving = client.start(first.url, "erase", {"what": "kept"})
    question = next_message(surviving)
    assert runs(client, [doomed]) == 0
    doomed.kill()
    client.answer(second.url, lost_question, True)
    assert client.answer(second.url, question, True) == 202
    expect(next_message(surviving)["result"], "ran")
    assert runs(client, [first, second]) == 2, "a yes to a killed replica's question ran the tool"

    stream = client.start(second.url, "erase", {"what": "lost"})
    assert client.answer(first.url, next_message(stream), True) == 202
    expect(next_message(stream)["result"], "ran")
    assert runs(client, [first, second]) == 3
    print("the session of a killed replica holds on the others, and its question is asked again")


def check_approvals(replicas: list[Server], key: str, approver: str) -> None:
    first, second, doomed = replicas
    client = OlderClient(first.url, key, {})
    runs_before = runs(client, replicas)

    def erase(replica: Server, what: str) -> Json:
        return client.call(replica.url, "erase", {"what": what})

    with ThreadPoolExecutor(30) as threads:
        opened = list(threads.map(lambda n: request_id(erase(replicas[n % 3], f"shelf {n}")), range(30)))
    assert sorted(waiting(second, approver)) == sorted(opened), "the replicas lost each other's requests"

    asked_there, decided_there, declined = opened[2], opened[0], opened[5]
    assert decide(doomed, approver, decided_there, True) == 200
    assert decide(doomed, approver, declined, False) == 200
    # Each has had its first sign of life, and so is waiting for the decision.
    with ThreadPoolExecutor(6) as threads:
        repeats = list(threads.map(lambda replica: client.start(replica.url, "erase", {"what": "shelf 2"}), replicas * 2))
    assert runs(client, replicas) == runs_before
    doomed.kill()

    assert decide(first, approver, asked_there, True) == 200
    outcomes = sorted(outcome(next_message(repeats[n])["result"]) for n in (0, 1, 3, 4))
    assert outcomes == ["approval_used"] * 3 + ["ran"], outcomes
    expect(erase(second, "shelf 0"), "ran")
    expect(erase(first, "shelf 5"), "declined")
    assert runs(client, [first, second]) == runs_before + 2
    assert len(waiting(first, approver)) == len(opened) - 3
    print("what a killed replica has asked or decided holds on the others, and an approval runs once")


with ExitStack() as stack:
    redis = stack.enter_context(Redis())
    variables = {"MCP_KEYS": f"{stack.enter_context(tempfile.TemporaryDirectory())}/keys.json"}
    agent, other_agent = new_key(PROGRAM, CONFIG, variables, "agent"), new_key(PROGRAM, CONFIG, variables, "other")
    person = new_key(PROGRAM, CONFIG, variables, "approver", "--scopes", "approve")
    servers = [stack.enter_context(Server(PROGRAM, CONFIG, "main", redis.url, variables)) for _ in range(3)]
    check_questions(servers, agent, other_agent)
    servers[-1].start()
    check_approvals(servers, agent, person)
