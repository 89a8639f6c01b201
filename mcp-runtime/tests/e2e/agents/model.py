"""A model that says what the trial tells it to.

An agent sends its model the conversation so far, and waits. `Model.next_turn` hands that request to
the trial, and `Model.reply` answers it.
"""

import json
from dataclasses import dataclass
from queue import Queue

from dialects import Dialect, Tool, ToolCall
from web import Handler, Json, serve


@dataclass
class Turn:
    """What the model knows when it is asked to go on."""

    # The server's tools, and the agent's own.
    tools: list[Tool]
    own_tools: list[Tool]
    results: list[str]


class Model:
    def __init__(self, dialect: Dialect, server_name: str) -> None:
        self.turns: Queue[Turn] = Queue()
        self.replies: Queue[ToolCall | None] = Queue()
        turns, replies = self.turns, self.replies

        def decide(request: Json) -> ToolCall | None:
            offered = dialect.tools(request)
            tools = [tool for tool in offered if server_name in tool.namespace + tool.name]
            if not tools:
                # Agents also ask for other things, such as a title for the conversation.
                return None
            turns.put(Turn(tools, [tool for tool in offered if tool not in tools], dialect.results(request)))
            return replies.get()

        class Api(Handler):
            def do_POST(self) -> None:
                request = json.loads(self.read_body())
                if not (request.get("stream") or "alt=sse" in self.path):
                    # This is a count of tokens or the like, which agents can do without.
                    self.send_error(404)
                    return
                events = dialect.events(decide(request))
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        self.origin = serve(Api)

    def next_turn(self, seconds: float) -> Turn:
        """Raises `queue.Empty` if the agent has not come back by then."""
        return self.turns.get(timeout=seconds)

    def reply(self, call: ToolCall | None) -> None:
        """Makes a call or, given none, ends the conversation."""
        self.replies.put(call)
