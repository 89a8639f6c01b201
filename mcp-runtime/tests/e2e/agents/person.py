"""The user of an agent that shows forms.

Claude Code and Codex each have a protocol of JSON lines, on stdin and stdout, by which an editor
drives them. A form that the server sends comes out there, and this answers in the editor's place.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from web import Json

PROMPT = "Look after the depot."


@dataclass
class Form:
    message: str
    schema: Json


class Person(ABC):
    def __init__(self, to_agent: IO[str], answer: Callable[[Form], Json]) -> None:
        """`answer` gives a form's `action` and `content`."""
        self.to_agent, self.answer = to_agent, answer

    def send(self, message: Json) -> None:
        print(json.dumps(message), file=self.to_agent, flush=True)

    def leave(self) -> None:
        self.to_agent.close()

    @abstractmethod
    def begin(self) -> None:
        """Sends the first message."""

    @abstractmethod
    def hear(self, message: Json) -> None:
        """Acts on one of the agent's messages."""


class ClaudeCodePerson(Person):
    def begin(self) -> None:
        self.send({"type": "control_request", "request_id": "hello", "request": {"subtype": "initialize"}})
        self.send({"type": "user", "message": {"role": "user", "content": PROMPT}})

    def hear(self, message: Json) -> None:
        match message:
            case {"type": "control_request", "request_id": request_id, "request": {"subtype": "elicitation"} as form}:
                answer = self.answer(Form(form["message"], form["requested_schema"]))
                response = {"subtype": "success", "request_id": request_id, "response": answer}
                self.send({"type": "control_response", "response": response})
            case {"type": "result"}:
                self.leave()


class CodexPerson(Person):
    def begin(self) -> None:
        self.send({"id": "hello", "method": "initialize", "params": {"clientInfo": {"name": "check", "version": "1"}}})

    def hear(self, message: Json) -> None:
        match message:
            case {"id": "hello", "result": _}:
                self.send({"method": "initialized"})
                self.send({"id": "thread", "method": "thread/start", "params": {}})
            case {"id": "thread", "result": {"thread": {"id": thread_id}}}:
                turn = {"threadId": thread_id, "input": [{"type": "text", "text": PROMPT}]}
                self.send({"id": "turn", "method": "turn/start", "params": turn})
            case {"id": request_id, "method": "mcpServer/elicitation/request", "params": form}:
                self.send({"id": request_id, "result": self.answer(Form(form["message"], form["requestedSchema"]))})
            case {"method": "turn/completed"}:
                self.leave()
