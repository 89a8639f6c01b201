"""long_work.py PROCESS_GROUP URL URL URL: tasks and writes in flight, when the last replica is killed."""

import os
import signal
import sys

from wire import Json, call, expect, request, send, text, wait_until

group, *replicas = sys.argv[1:]
first, second, doomed = replicas
ENDLESS = 100_000


def start(url: str, steps: int, key: str) -> str:
    return str(call(url, "jobs_work", {"steps": steps, "idempotency_key": key})["taskId"])


def get(url: str, task: str) -> Json:
    return request(url, "tasks/get", {"taskId": task})


def await_end(urls: list[str], task: str, status: str) -> None:
    wait_until("the task ends", lambda: get(urls[0], task)["status"] != "working")
    for url in urls:
        assert get(url, task)["status"] == status, get(url, task)


short = start(doomed, 3, "short")
await_end(replicas, short, "completed")
assert text(get(second, short)["result"]) == text(call(doomed, "jobs_runs", {})), get(second, short)

unwanted = start(doomed, ENDLESS, "unwanted")
assert start(first, ENDLESS, "unwanted") == unwanted, "the same key started a second task"
wait_until("another replica shows progress", lambda: f"of {ENDLESS}" in get(first, unwanted).get("statusMessage", ""))
request(second, "tasks/cancel", {"taskId": unwanted})
await_end(replicas, unwanted, "cancelled")
print("any replica answers for a task, and can cancel it")

lost = start(doomed, ENDLESS, "lost")
# This write shows that it has begun, and goes on while its client waits.
linger = {"idempotency_key": "linger"}
waiting = send(doomed, "tools/call", {"name": "notes_linger", "arguments": linger})
wait_until("the write has begun", lambda: "started" in text(call(doomed, "notes_list", {})))
os.killpg(int(group), signal.SIGKILL)
waiting.close()

await_end([first, second], lost, "failed")
print("a task whose replica was killed ended as failed")

for survivor in first, second:
    expect(call(survivor, "notes_linger", linger), "outcome_unknown")
    expect(call(survivor, "jobs_work", {"steps": ENDLESS, "idempotency_key": "lost"}), "outcome_unknown")
    assert "started" not in text(expect(call(survivor, "notes_list", {}), "ran")), "the write ran again"
print("a write whose replica was killed has an unknown outcome, and did not run again")
