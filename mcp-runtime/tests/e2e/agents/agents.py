"""How each agent is set up and started.

`connect --write` adds the server's entry to the files that are written here. Those only point the agent at
the scripted model, and let it call the server's tools without a prompt of its own.
"""

import json
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from depot import NAME
from dialects import Anthropic, Dialect, Google, OpenAi
from person import PROMPT, ClaudeCodePerson, CodexPerson, Person

MADE_UP_KEY = "made-up"
# The packages' install scripts are not run, so two programs are taken from their platform's package.
PLATFORM = {"x86_64": "linux-x64", "aarch64": "linux-arm64"}[platform.machine()]


@dataclass
class Setup:
    """What an agent is started with."""

    packages: Path
    home: Path
    project: Path
    model_origin: str
    # Whether the agent gets a user to whom it can put a form.
    is_attended: bool
    # For Codex: never ask, and use no sandbox.
    has_full_access: bool


@dataclass
class Launch:
    command: list[str | Path]
    environment: dict[str, str]


@dataclass
class Agent:
    # As `connect` names it.
    name: str
    dialect: Dialect
    # Writes the agent's files.
    prepare: Callable[[Setup], Launch]
    # The revision that it speaks over HTTP.
    revision: str
    # Its user, if it declares elicitation.
    person: type[Person] | None = None


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def prepare_claude_code(setup: Setup) -> Launch:
    program = setup.packages / f"@anthropic-ai/claude-code-{PLATFORM}/claude"
    conversation = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    return Launch(
        [program, "--print", *(conversation if setup.is_attended else [PROMPT]), "--allowedTools", f"mcp__{NAME}"],
        {
            "ANTHROPIC_BASE_URL": setup.model_origin,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Otherwise the model would have to search for a tool before it saw the tool's schema.
            "ENABLE_TOOL_SEARCH": "false",
        },
    )


def prepare_codex(setup: Setup) -> Launch:
    access = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"' if setup.has_full_access else ""
    # `connect` completes the server's table. `required` makes Codex wait for the server.
    config = f"""
        {access}
        model = "scripted"
        model_provider = "scripted"

        [model_providers.scripted]
        name = "scripted"
        base_url = "{setup.model_origin}/v1"
        env_key = "MODEL_KEY"

        [mcp_servers.{NAME}]
        required = true
        default_tools_approval_mode = "approve"
    """
    write(setup.home / ".codex/config.toml", config)
    arguments = ["app-server"] if setup.is_attended else ["exec", "--skip-git-repo-check", PROMPT]
    return Launch([setup.packages / ".bin/codex", *arguments], {"MODEL_KEY": MADE_UP_KEY})


def prepare_gemini_cli(setup: Setup) -> Launch:
    write(setup.project / ".gemini/settings.json", '// Kept by hand.\n{ "ui": { "hideTips": true } }\n')
    settings = {
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    }
    write(setup.home / ".gemini/settings.json", json.dumps(settings))
    return Launch(
        [setup.packages / ".bin/gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", PROMPT],
        {"GOOGLE_GEMINI_BASE_URL": setup.model_origin, "GEMINI_API_KEY": MADE_UP_KEY},
    )


def prepare_opencode(setup: Setup) -> Launch:
    write(setup.project / "opencode.jsonc", '{\n  // Kept by hand.\n  "share": "disabled",\n}\n')
    provider = {"options": {"baseURL": f"{setup.model_origin}/v1", "apiKey": MADE_UP_KEY}, "models": {"scripted": {}}}
    settings = {"model": "anthropic/scripted", "provider": {"anthropic": provider}, "autoupdate": False}
    write(setup.home / ".config/opencode/opencode.json", json.dumps(settings))
    return Launch(
        [setup.packages / f"opencode-{PLATFORM}/bin/opencode", "run", PROMPT],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"},
    )


CLAUDE_CODE = Agent("claude-code", Anthropic(), prepare_claude_code, "2026-07-28", ClaudeCodePerson)
CODEX = Agent("codex", OpenAi(), prepare_codex, "2025-06-18", CodexPerson)
GEMINI_CLI = Agent("gemini-cli", Google(), prepare_gemini_cli, "2025-11-25")
OPENCODE = Agent("opencode", Anthropic(), prepare_opencode, "2025-11-25")
AGENTS = [GEMINI_CLI, OPENCODE, CLAUDE_CODE, CODEX]
