"""The model APIs of Anthropic, OpenAI and Google, as far as a tool call needs them."""

import json
from dataclasses import dataclass
from typing import Protocol

from web import Json

LAST_WORDS = "That is all."


@dataclass
class Tool:
    """A tool as an agent offers it to its model."""

    name: str
    schema: Json
    namespace: str = ""


@dataclass
class ToolCall:
    id: str
    tool: Tool
    arguments: Json


class Dialect(Protocol):
    def tools(self, request: Json) -> list[Tool]:
        """The tools that a request offers."""

    def results(self, request: Json) -> list[str]:
        """What the model is told of each call that it has made so far."""

    def events(self, call: ToolCall | None) -> list[Json]:
        """The stream of a reply that makes this call, or that ends the turn."""


def text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class Anthropic:
    def tools(self, request: Json) -> list[Tool]:
        return [Tool(tool["name"], tool.get("input_schema", {})) for tool in request.get("tools", [])]

    def results(self, request: Json) -> list[str]:
        contents = [message["content"] for message in request["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]

    def events(self, call: ToolCall | None) -> list[Json]:
        block: Json = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": LAST_WORDS}
        if call:
            block = {"type": "tool_use", "id": call.id, "name": call.tool.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        # Claude Code joins the replies that share an id into one message.
        message = {"id": f"msg_{call.id if call else 'last'}", "type": "message", "role": "assistant"}
        return [
            {"type": "message_start", "message": {**message, "model": "scripted", "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]


class OpenAi:
    def tools(self, request: Json) -> list[Tool]:
        """Codex puts each server's tools into a namespace, and most of its own into none."""
        offered = request.get("tools", [])
        own = [Tool(tool["name"], tool["parameters"]) for tool in offered if tool["type"] == "function"]
        return own + [
            Tool(tool["name"], tool.get("parameters", {}), namespace["name"])
            for namespace in offered
            for tool in namespace.get("tools", [])
        ]

    def results(self, request: Json) -> list[str]:
        return [text_of(item["output"]) for item in request["input"] if item.get("type") == "function_call_output"]

    def events(self, call: ToolCall | None) -> list[Json]:
        item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORDS}]}
        if call:
            function = {"namespace": call.tool.namespace or None, "name": call.tool.name}
            item = {"type": "function_call", "call_id": call.id, **function, "arguments": json.dumps(call.arguments)}
        response = {"id": f"resp_{call.id if call else 'last'}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class Google:
    def tools(self, request: Json) -> list[Tool]:
        return [
            Tool(function["name"], function.get("parametersJsonSchema", {}))
            for group in request.get("tools", [])
            for function in group.get("functionDeclarations", [])
        ]

    def results(self, request: Json) -> list[str]:
        parts = [part for content in request["contents"] for part in content["parts"]]
        responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        return ["\n".join(map(str, response.values())) for response in responses]

    def events(self, call: ToolCall | None) -> list[Json]:
        part: Json = {"text": LAST_WORDS}
        if call:
            part = {"functionCall": {"id": call.id, "name": call.tool.name, "args": call.arguments}}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]
