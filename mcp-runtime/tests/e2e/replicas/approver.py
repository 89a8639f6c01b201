"""API keys, and what an approver does with one."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.request import Request, urlopen

from older_client import post
from processes import Server
from wire import Json, expect, text


def new_key(
    program: Path, config: Path, environment: dict[str, str], subject: str, *options: str, deployment: str = "main"
) -> str:
    command = [str(program), "key", "new", deployment, "--config", str(config), "--subject", subject, *options]
    made = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=True)
    return made.stdout.strip()


def request_id(pending: Json) -> str:
    return str(re.findall(r"/approvals/(\S+)", text(expect(pending, "approval_pending")))[0])


def waiting(replica: Server, key: str) -> list[str]:
    with urlopen(Request(f"{replica.url}/approvals", headers={"Authorization": f"Bearer {key}"}), timeout=30) as listed:
        return [request["id"] for request in json.load(listed)["approvals"]]


def decide(replica: Server, key: str, request: str, approve: bool) -> int:
    return post(f"{replica.url}/approvals/{request}", key, {"approve": approve}).status
