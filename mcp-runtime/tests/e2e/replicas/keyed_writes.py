"""keyed_writes.py PROCESS_GROUP URL DATABASE: no write runs twice, and every acknowledged one has run.

Each write is sent several times through the proxy, while clients hang up and a replica is killed.
"""

import os
import signal
import sqlite3
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPConnection

from wire import BadGateway, Json, call, expect, outcome, receive, send

group, url, path = sys.argv[1:]
WRITES = 1000
CLIENTS = 8
KILL_AT = 400
HANG_UP_EVERY = 5


@dataclass
class Write:
    number: int
    outcomes: Counter[str] = field(default_factory=Counter)
    ids: set[int] = field(default_factory=set)
    replicas: set[str] = field(default_factory=set)

    @property
    def email(self) -> str:
        return f"{self.number}@demo.example"

    def send(self) -> HTTPConnection:
        arguments = {"name": f"Demo {self.number}", "email": self.email, "idempotency_key": self.email}
        return send(url, "tools/call", {"name": "clients_insert", "arguments": arguments})

    def receive(self, connection: HTTPConnection) -> str:
        try:
            result, replica = receive(connection)
        except BadGateway:
            self.outcomes["lost"] += 1
            return "lost"
        ending = outcome(result)
        # A store that a busy machine makes slow counts as down.
        assert ending in ("ran", "replayed", "outcome_unknown", "in_progress", "unavailable"), result
        if ending in ("ran", "replayed"):
            self.ids.add(result["structuredContent"]["client"]["id"])
        self.outcomes[ending] += 1
        self.replicas.add(replica)
        return ending


def perform(number: int) -> Write:
    write = Write(number)
    if number % HANG_UP_EVERY == 1:
        abandoned = write.send()
        # From before the call arrives to about when it ends.
        time.sleep(number % 7 * 0.003)
        abandoned.close()
        write.outcomes["hung up"] += 1
    together = [write.send() for _ in range(3)]
    if number == KILL_AT:
        os.killpg(int(group), signal.SIGKILL)
    for connection in together:
        write.receive(connection)
    for _ in range(10):
        if write.receive(write.send()) in ("ran", "replayed", "outcome_unknown"):
            return write
        time.sleep(0.5)
    raise AssertionError(f"no final answer: {write}")


database = sqlite3.connect(path, timeout=30, isolation_level=None)
# The CRM refuses a name that is taken, which would hide a second run. With this, each run leaves a row.
database.execute(
    "CREATE TRIGGER free_the_name AFTER INSERT ON clients "
    "BEGIN UPDATE clients SET name = name || ' #' || id WHERE id = NEW.id; END"
)


def rows(email: str) -> list[int]:
    return [id for (id,) in database.execute("SELECT id FROM clients WHERE email = ?", [email])]


control: Json = {"name": "Demo control", "email": "control@demo.example"}
for key in "control-1", "control-2":
    expect(call(url, "clients_insert", control | {"idempotency_key": key}), "ran")
assert len(rows(control["email"])) == 2, "a second run would not show in the database"

with ThreadPoolExecutor(CLIENTS) as clients:
    writes = list(clients.map(perform, range(WRITES)))

stored = 0
for write in writes:
    ids = rows(write.email)
    stored += len(ids)
    assert len(ids) <= 1 and write.outcomes["ran"] <= 1, f"ran twice, as {ids}: {write}"
    assert not write.ids or write.ids == set(ids), f"acknowledged, but the database has {ids}: {write}"

sends = sum((write.outcomes for write in writes), Counter[str]())
acknowledged = sum(bool(write.ids) for write in writes)
unknown = WRITES - acknowledged
spread = sum(len(write.replicas) > 1 for write in writes)
print(f"{WRITES} writes: {acknowledged} acknowledged, {unknown} of unknown outcome, {stored} in the database, none twice")
print(f"{sends.total()} sends: {dict(sends)}; {spread} writes were answered by several replicas")

assert unknown <= CLIENTS, "only the writes in flight at the kill may have an unknown outcome"
assert spread > WRITES / 2, "the proxy did not spread the retries"
for part, alive in (writes[:100], 3), (writes[-100:], 2):
    answering = {replica for write in part for replica in write.replicas}
    assert len(answering) == alive, f"expected {alive} replicas to answer: {answering}"
