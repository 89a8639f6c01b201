"""Runs the real agent programs against a server of ours, with a script in place of their model.

    trial --- model --- agent --- tap --- depot
      |                   |                 |
      +----- person ------+                 |
      +----- ledger, and approvals ---------+

| File          | Is                                                                                     |
|---------------|----------------------------------------------------------------------------------------|
| `trials.py`   | What must hold. A trial is one run of one agent, and reads as a list of calls.         |
| `session.py`  | Starts the parts below for one trial, and stops them.                                  |
| `model.py`    | The model. It makes the call that the trial names, and hands back what it is told.     |
| `dialects.py` | The three model APIs that the agents speak.                                            |
| `agents.py`   | How each agent is set up and started.                                                  |
| `person.py`   | Answers the forms that Claude Code and Codex put to their user.                        |
| `tap.py`      | A proxy, which records what the agent sends to the server.                             |
| `depot.py`    | The server, `mcp-runtime/tests/fixture/depot.rs`: its keys, and its ledger of writes.  |
| `web.py`      | What the model and the tap share as HTTP servers.                                      |

This file runs each trial as a process in new network and process namespaces. So an agent can reach
nothing but the trial's own loopback, and whatever it starts ends with the trial. An agent must never
run outside them, nor see the real environment or home folder. Where they cannot be made, the check fails.
"""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from session import STARTED
from trials import TRIALS

# An agent takes seconds of processor time to start, and then mostly waits. With more starting at once,
# they would run into their own timeouts.
starting = threading.Semaphore(2)
MOST_RUNNING = 12
TRIAL_TIME_LIMIT = "8m"


def isolated(command: list[str], scratch: str) -> list[str]:
    """The command also gets a file system of its own at `scratch`, which goes when it ends."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    namespaces = ["unshare", *as_root, "--net", "--pid", "--mount-proc", "--kill-child"]
    script = 'ip link set lo up && mount -t tmpfs tmpfs "$1" && shift && exec "$@"'
    return [*namespaces, "sh", "-c", script, "sh", scratch, *command]


def passes(name: str, program: str, tools: str, scratch: str) -> bool:
    """Runs one trial, and prints how it went."""
    trial = [sys.executable, "-u", str(Path(__file__).with_name("trials.py")), name, program, tools, scratch]
    command = ["timeout", "--foreground", "--signal=KILL", TRIAL_TIME_LIMIT, *isolated(trial, scratch)]
    with starting:
        began = time.monotonic()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert process.stdout
        first_line = process.stdout.readline()
    output = first_line.removeprefix(STARTED + "\n") + process.stdout.read()
    has_passed = process.wait() == 0
    verdict = "ok" if has_passed else "FAILED"
    print(f"{verdict}: {name} ({time.monotonic() - began:.0f} s)\n{output}", end="", flush=True)
    return has_passed


def main(program: str, tools: str, scratch: str, *words: str) -> None:
    names = [name for name in TRIALS if all(word in name for word in words)]
    if not names:
        sys.exit(f"no trial has these words in its name; there are: {', '.join(TRIALS)}")
    with ThreadPoolExecutor(MOST_RUNNING) as pool:
        results = list(pool.map(lambda name: passes(name, program, tools, scratch), names))
    if not all(results):
        sys.exit(f"{results.count(False)} of {len(results)} trials failed")


if __name__ == "__main__":
    main(*sys.argv[1:])
