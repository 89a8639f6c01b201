"""approval_race.py URL...: with no key to replay, an approval sent to all replicas at once runs once."""

import sys

from wire import approve, call, outcome, receive, send

replicas = sys.argv[1:]
arguments = {"what": "drafts"}
approved = {"name": "jobs_erase", "arguments": arguments, **approve(call(replicas[0], "jobs_erase", arguments))}
together = [send(replica, "tools/call", approved) for replica in replicas * 2]
outcomes = sorted(outcome(receive(connection)[0]) for connection in together)
assert outcomes == ["ran"] + ["replayed"] * (len(together) - 1), outcomes
assert sum(call(replica, "jobs_runs", {})["structuredContent"]["result"] for replica in replicas) == 1
print("an approval sent to all replicas at once ran the tool once")
