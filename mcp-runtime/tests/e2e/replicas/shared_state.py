"""shared_state.py URL URL URL: the CRM's replicas share approvals and rate limits."""

import sys

from wire import Json, ProtocolError, approve, call, expect, outcome, text

first, second, third = replicas = sys.argv[1:]
ADDRESS = "1 Approved Way"


def update(url: str, key: str, **more: object) -> Json:
    return call(url, "clients_update", {"client_id": 1, "address": ADDRESS, "idempotency_key": key}, **more)


def has_moved() -> bool:
    return ADDRESS in text(expect(call(third, "clients_get_by_key", {"client_id": 1}), "ran"))


asked = update(first, "move")
assert asked["resultType"] == "input_required" and not has_moved(), asked
approval = approve(asked)
expect(update(second, "move", **approval), "ran")
assert has_moved()
for replica in replicas:
    expect(update(replica, "move", **approval), "replayed")
    try:
        answer = update(replica, "move-again", **approval)
    except ProtocolError as error:
        assert "requestState" in str(error), error
    else:
        raise AssertionError(f"the approval was taken for another key: {answer}")
print("an approval asked on one replica ran the tool on another, once")

# Each replica gets three calls, so none would reach the limit of four if it counted alone.
outcomes = [outcome(call(replica, "clients_history", {"client_id": 1})) for replica in replicas * 3]
assert outcomes == ["ran"] * 4 + ["rate_limited"] * 5, outcomes
print("a rate limit counts the calls to all replicas")
