"""forms.py PROGRAM: a method that takes an `Ask` completes once, whichever replicas its rounds reach.

The program is `fixture-depot`. Its tool `ship` asks a form and then a confirmation, and adds a line to a
ledger that all three replicas share. Each check kills the third replica in mid-call.
"""

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from approver import decide, new_key, request_id
from older_client import OlderClient, next_message
from processes import Redis, Server
from wire import Json, ProtocolError, answer, approve, expect, outcome, receive, send, text

PROGRAM, CONFIG = Path(sys.argv[1]), Path(__file__).with_name("forms.toml")
DELIVERY: Json = {"town": "Ely", "by": "cart", "fallbacks": []}


@dataclass
class Depot:
    replicas: list[Server]
    ledger: Path
    # The keys of two agents and of an approver.
    agent: str
    other_agent: str
    approver: str

    def shipped(self) -> list[str]:
        return self.ledger.read_text().splitlines()

    def ship(self, replica: Server, arguments: Json, answers: Json = {}, key: str | None = None) -> Json:
        """One round, as a client of revision 2026-07-28."""
        params = {"name": "ship", "arguments": arguments, **answers}
        return receive(send(replica.url, "tools/call", params, key or self.agent))[0]

    def ship_everywhere(self, replicas: list[Server], arguments: Json, answers: Json) -> list[str]:
        """Sends the same round six times at once, and returns the sorted outcomes."""
        with ThreadPoolExecutor(6) as threads:
            results = threads.map(lambda n: self.ship(replicas[n % len(replicas)], arguments, answers), range(6))
            return sorted(map(outcome, results))


def fill_in(asked: Json) -> Json:
    """What a call adds once the person has filled in the form."""
    responses = {"delivery": {"action": "accept", "content": DELIVERY}}
    return {"requestState": asked["requestState"], "inputResponses": responses}


def check_current_client(depot: Depot) -> None:
    first, second, doomed = depot.replicas
    oak = {"label": "oak"}
    form = expect(depot.ship(second, oak), "asked")
    lost = depot.ship(first, {"label": "ash"}, fill_in(depot.ship(doomed, {"label": "ash"})))
    doomed.kill()
    try:
        depot.ship(first, oak, fill_in(form), depot.other_agent)
    except ProtocolError as refusal:
        assert "requestState" in str(refusal), refusal
    else:
        raise AssertionError("another caller's state was taken")
    confirmation = depot.ship(first, oak, fill_in(form))
    assert confirmation["inputRequests"]["ship"]["params"]["message"] == 'Ship "oak" to "Ely"?', confirmation
    assert depot.shipped() == []
    assert depot.ship_everywhere([first, second], oak, approve(confirmation)) == ["ran"] + ["replayed"] * 5
    expect(depot.ship(second, oak, fill_in(form)), "replayed")
    expect(depot.ship(first, {"label": "ash"}, approve(lost)), "outcome_unknown")

    keyed = {"label": "elm", "idempotency_key": "k"}
    declined = depot.ship(second, keyed, fill_in(depot.ship(first, keyed)))
    expect(depot.ship(first, keyed, answer(declined, "decline")), "declined")
    expect(depot.ship(second, keyed, approve(declined)), "declined")
    keyed["idempotency_key"] = "another"
    confirmation = depot.ship(first, keyed, fill_in(depot.ship(second, keyed)))
    assert depot.ship_everywhere([first, second], keyed, approve(confirmation)) == ["ran"] + ["replayed"] * 5
    assert depot.shipped() == ["ship oak to Ely", "ship elm to Ely"]
    print("a current client's rounds each reach another replica, and the write completes once")


def check_older_client(depot: Depot) -> None:
    first, second, doomed = depot.replicas
    client = OlderClient(doomed.url, depot.agent, {"elicitation": {}})
    lost = client.start(doomed.url, "ship", {"label": "fir"})
    assert client.fill_in(first.url, next_message(lost), DELIVERY) == 202
    lost_confirmation = next_message(lost)
    doomed.kill()
    client.answer(second.url, lost_confirmation, True)

    stream = client.start(first.url, "ship", {"label": "oak"})
    form = next_message(stream)
    assert OlderClient(first.url, depot.other_agent, {}).fill_in(second.url, form, DELIVERY) == 400
    assert client.fill_in(second.url, form, DELIVERY) == 202
    confirmation = next_message(stream)
    assert confirmation["params"]["message"] == 'Ship "oak" to "Ely"?', confirmation
    assert depot.shipped() == [], "a yes to a killed replica's question shipped the crate"
    assert client.answer(second.url, confirmation, True) == 202
    expect(next_message(stream)["result"], "ran")
    assert client.answer(second.url, confirmation, True) == 400
    assert depot.shipped() == ["ship oak to Ely"]
    print("an older client's answers reach another replica than its call, and the write completes once")


def check_approver(depot: Depot) -> None:
    first, second, doomed = depot.replicas
    oak, elm = {"label": "oak"}, {"label": "elm"}
    confirmation = depot.ship(first, oak, fill_in(depot.ship(second, oak)))
    requests = [request_id(depot.ship(doomed, oak, answer(confirmation, "cancel")))]

    client = OlderClient(doomed.url, depot.agent, {"elicitation": {}})
    stream = client.start(first.url, "ship", elm)
    assert client.fill_in(doomed.url, next_message(stream), DELIVERY) == 202
    # A confirmation that comes back with neither a yes nor a no goes to the approvers.
    assert client.fill_in(second.url, next_message(stream), {}) == 202
    requests.append(request_id(next_message(stream)["result"]))
    doomed.kill()

    for request in requests:
        assert decide(first, depot.approver, request, True) == 200
    assert depot.shipped() == []
    # A repeat that comes after the one that has run is a new call, and is asked the form.
    outcomes = depot.ship_everywhere([first, second], oak, {})
    assert outcomes.count("ran") == 1 and set(outcomes) <= {"ran", "replayed", "asked"}, outcomes
    assert text(client.call(second.url, "ship", elm)).startswith("shipped to Ely")
    assert depot.shipped() == ["ship oak to Ely", "ship elm to Ely"]
    print("a method outlives the replica that brought its answers, and the approved write completes once")


CHECKS: list[Callable[[Depot], None]] = [check_current_client, check_older_client, check_approver]

with ExitStack() as stack:
    redis = stack.enter_context(Redis())
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    variables = {"MCP_KEYS": str(folder / "keys.json"), "DEPOT_LEDGER": str(folder / "ledger")}
    holders = [["agent"], ["other"], ["approver", "--scopes", "approve"]]
    keys = [new_key(PROGRAM, CONFIG, variables, *holder) for holder in holders]
    survivors = [stack.enter_context(Server(PROGRAM, CONFIG, "main", redis.url, variables)) for _ in range(2)]
    for check in CHECKS:
        (folder / "ledger").write_text("")
        with Server(PROGRAM, CONFIG, "main", redis.url, variables) as third:
            check(Depot([*survivors, third], folder / "ledger", *keys))
