"""One run of one agent, with the model, the tap and the server around it."""

import json
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from queue import Empty
from typing import Self

import depot
from agents import Agent, Setup
from dialects import Tool, ToolCall
from model import Model, Turn
from person import Form, Person
from tap import Tap
from web import Json

# A trial prints this once its agent has started, so that the next one can.
STARTED = "started"
# How long any one step may take. It is far more than a step needs, for the sake of a busy machine.
PATIENCE_SECONDS = 180


@dataclass
class Place:
    """Where a trial finds the depot's program and the installed tools, and keeps its files."""

    program: Path
    tools: Path
    folder: Path


def require_isolation() -> None:
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    names = [link["ifname"] for link in links if link]
    assert names == ["lo"], f"an agent may only run where loopback is the whole network, but there are {names}"


class Session:
    """Entering starts the agent, and leaving lets it end. After a failure, leaving prints what was said."""

    def __init__(
        self,
        place: Place,
        agent: Agent,
        *,
        config: str = "",
        over_stdio: bool = False,
        is_attended: bool = False,
        has_full_access: bool = False,
        server: type[depot.Depot] = depot.Depot,
    ) -> None:
        require_isolation()
        self.place, self.agent, self.over_stdio = place, agent, over_stdio
        self.tap = Tap(depot.ADDRESS)
        self.model = Model(agent.dialect, depot.NAME)
        self.depot = server(place.program, place.folder / "depot", self.tap.origin, config)
        home, project = place.folder / "home", place.folder / "project"
        packages = place.tools / "node_modules"
        self.setup = Setup(packages, home, project, self.model.origin, is_attended, has_full_access)
        self.turn = Turn([], [], [])
        self.output: list[str] = []
        # Each form that the person was shown, with the writes that had run before the answer.
        self.forms: list[tuple[Form, list[str]]] = []
        # What the person answers to the next forms, in order. After those, they close each form.
        self.next_answers: list[Json] = []
        self.seconds_to_answer = 0

    def __enter__(self) -> Self:
        if not self.over_stdio:
            self.depot.serve()
        self.start_agent()
        try:
            self.await_turn()
        except AssertionError:
            self.print_records()
            raise
        print(STARTED)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.print_records()
            return
        writes = self.depot.writes()
        self.model.reply(None)
        assert self.process.wait(PATIENCE_SECONDS) == 0, "".join(self.output)
        assert self.depot.writes() == writes, "a write ran after the last call"

    def start_agent(self) -> None:
        setup = self.setup
        for folder in setup.home, setup.project, setup.home / "tmp":
            folder.mkdir()
        launch = self.agent.prepare(setup)
        self.depot.connect(self.agent.name, ["--stdio"] if self.over_stdio else [], setup.project, setup.home)
        environment = {
            "HOME": str(setup.home),
            "TMPDIR": str(setup.home / "tmp"),
            "PATH": f"{self.place.tools}/conda/bin:/usr/bin:/bin",
            **(depot.VARIABLES if self.over_stdio else {self.depot.KEY_VARIABLE: self.depot.agent_key}),
            **launch.environment,
        }
        self.process = subprocess.Popen(
            launch.command,
            cwd=setup.project,
            env=environment,
            stdin=subprocess.PIPE if setup.is_attended else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        person = None
        if setup.is_attended:
            assert self.agent.person and self.process.stdin
            person = self.agent.person(self.process.stdin, self.answer_form)
            person.begin()
        threading.Thread(target=self.read_output, args=[person], daemon=True).start()

    def read_output(self, person: Person | None) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self.output.append(line)
            if person and line.startswith("{"):
                person.hear(json.loads(line))

    def answer_form(self, form: Form) -> Json:
        time.sleep(self.seconds_to_answer)
        self.forms.append((form, self.depot.writes()))
        return self.next_answers.pop(0) if self.next_answers else {"action": "cancel"}

    def await_turn(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                self.turn = self.model.next_turn(seconds=0.5)
                return
            except Empty:
                assert self.process.poll() is None, "the agent ended without offering its model the server's tools"
        raise AssertionError(f"the agent did not come back to its model in {PATIENCE_SECONDS} s")

    def tool(self, name: str) -> Tool:
        """A tool as the model is offered it. Agents put prefixes of their own before its name."""
        found = [tool for tool in self.turn.tools if tool.name.endswith(name)]
        assert len(found) == 1, f"the model has no one tool `{name}` among {self.turn.tools}"
        return found[0]

    def call(self, name: str, /, **arguments: object) -> str:
        """Has the model call a tool of the server, and returns what the model is then told."""
        return self.call_tool(self.tool(name), arguments)

    def call_own(self, name: str, **arguments: object) -> str:
        """The same for one of the agent's own tools."""
        found = [tool for tool in self.turn.own_tools if tool.name == name]
        assert found, f"the agent has no tool `{name}` among {[tool.name for tool in self.turn.own_tools]}"
        return self.call_tool(found[0], arguments)

    def call_tool(self, tool: Tool, arguments: Json) -> str:
        number = len(self.turn.results) + 1
        self.model.reply(ToolCall(f"call_{number}", tool, arguments))
        self.await_turn()
        assert len(self.turn.results) == number, self.turn.results
        return self.turn.results[-1]

    def print_records(self) -> None:
        records = {
            "The agent printed": self.output,
            "The agent sent the server": [json.dumps(message) for message in self.tap.messages],
            "The server logged": self.depot.log.read_text().splitlines(),
            "The model was told": self.turn.results,
        }
        for title, lines in records.items():
            print(f"  {title}:")
            for line in lines[-20:]:
                print(f"    {line.rstrip()[:700]}")
