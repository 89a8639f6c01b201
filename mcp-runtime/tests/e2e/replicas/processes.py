"""Servers and Redis as child processes, for the checks that stop and start them. All listen on loopback."""

import json
import os
import re
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from wire import wait_until

SECRET = "a secret for tests, of more than 32 bytes"


class Process:
    """A program with a folder of its own. Leaving the `with` block kills it, and deletes the folder."""

    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str], ready: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.command, self.environment, self.ready = command, environment, ready
        self.start()

    def start(self) -> None:
        """Starts it, and waits until its log matches `ready`."""
        with Path(self.folder.name, "log").open("w") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder.name, env={**os.environ, **self.environment}, stdout=log, stderr=log
            )

        def is_ready() -> bool:
            assert self.process.poll() is None, f"{self.command[0]} ended: {self.log()}"
            return re.search(self.ready, self.log()) is not None

        try:
            wait_until(f"{self.command[0]} is ready", is_ready)
        except AssertionError:
            self.kill()
            raise

    def log(self) -> str:
        return Path(self.folder.name, "log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.folder.cleanup()


class Server(Process):
    """One deployment of a program, which gets its store and its secret through variables."""

    def __init__(
        self, program: Path, config: Path, deployment: str, store: str, environment: Mapping[str, str] = {}
    ) -> None:
        announcement = rf"(?m)^{deployment}: (http://\S+) "
        command: list[str | Path] = [program.resolve(), "serve", deployment, "--config", config.resolve()]
        super().__init__(command, {"MCP_STORE": store, "MCP_SECRET": SECRET, **environment}, announcement)

    def start(self) -> None:
        super().start()
        self.url: str = re.findall(self.ready, self.log())[0]


class Redis(Process):
    """A Redis that loses no key, and finds its data again when it is killed and started."""

    def __init__(self) -> None:
        super().__init__([], {}, "Ready to accept connections")

    def start(self) -> None:
        """On a new port each time, as another program may have taken the earlier one."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port: int = free.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        place = ["--bind", "127.0.0.1", "--port", str(self.port)]
        storage = ["--save", "", "--appendonly", "yes", "--appendfsync", "always"]
        self.command = ["redis-server", *place, *storage, "--repl-diskless-sync-delay", "0"]
        super().start()

    def ask(self, *command: str | int) -> Any:
        client = ["redis-cli", "-e", "-2", "--json", "-p", str(self.port)]
        ran = subprocess.run([*client, *map(str, command)], capture_output=True, text=True, timeout=30)
        assert ran.returncode == 0, (command, ran.stdout, ran.stderr)
        return json.loads(ran.stdout)
