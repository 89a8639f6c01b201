"""The server that the agents call, and what an operator or an approver does with it."""

import json
import shutil
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

NAME = "depot"
# Each trial has a network of its own, so this port is free.
ADDRESS = "127.0.0.1:8080"
# Gemini CLI keeps a variable with such a name from a server, unless the server's entry names it. The
# value breaks a JSON file into which it is pasted.
VARIABLES = {"DEPOT_PASSWORD": 'open "sesame" \\ 42'}


class Depot:
    # The variable in which `connect` has an agent find its key.
    KEY_VARIABLE = "MCP_TOKEN_DEPOT_DEPOT"
    APIS = '["Depot"]'
    SCOPES = "work"

    def __init__(self, program: Path, folder: Path, origin: str, more_config: str) -> None:
        """`origin` is where agents are told to call, and `more_config` has further keys of the deployment."""
        folder.mkdir()
        self.program, self.folder = program, folder
        self.ledger, self.log = folder / "ledger", folder / "log"
        self.ledger.touch()
        self.log.touch()
        config = f"""
            [deployments.{NAME}]
            apis = {self.APIS}
            listen = "{ADDRESS}"
            public_url = "{origin}/mcp"
            auth.keys = "keys.json"
            settings.ledger = {json.dumps(str(self.ledger))}
            settings.password = "${{DEPOT_PASSWORD}}"
            {more_config}
        """
        (folder / "mcp.toml").write_text(config)
        self.agent_key = self.run("key", "new", NAME, "--subject", "agent", "--scopes", self.SCOPES)
        self.approver_key = self.run("key", "new", NAME, "--subject", "keeper", "--scopes", "approve")

    def run(self, *arguments: str) -> str:
        """Runs a command of the program, and returns what it prints."""
        ran = subprocess.run([self.program, *arguments], cwd=self.folder, env=VARIABLES, capture_output=True, text=True)
        assert ran.returncode == 0, ran
        return ran.stdout.strip()

    def connect(self, client: str, flags: list[str], project: Path, home: Path) -> None:
        """Adds the server to the client's usual file, as a person in that project would."""
        command: list[str | Path] = [self.program, "--config", self.folder / "mcp.toml", "connect", client, NAME, "--write"]
        subprocess.run([*command, *flags], cwd=project, env={**VARIABLES, "HOME": str(home)}, capture_output=True, check=True)

    def serve(self) -> None:
        with self.log.open("w") as log:
            command: list[str | Path] = [self.program, "serve", NAME]
            process = subprocess.Popen(command, cwd=self.folder, env=VARIABLES, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        while f"{NAME}: http://" not in self.log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def writes(self) -> list[str]:
        """One line for each time that a write has run."""
        return self.ledger.read_text().splitlines()

    def decide(self, url: str, approve: bool) -> None:
        """Decides an approval, with a key that the agent does not have."""
        headers = {"Authorization": f"Bearer {self.approver_key}", "Content-Type": "application/json"}
        request = Request(url, json.dumps({"approve": approve}).encode(), headers)
        build_opener(ProxyHandler({})).open(request, timeout=60).close()


class Crm(Depot):
    """The example's refunds, under the depot's name."""

    KEY_VARIABLE = "MCP_TOKEN_CRM_DEPOT"
    APIS = '["Refunds"]'
    SCOPES = "crm:read,crm:write"

    def __init__(self, program: Path, folder: Path, origin: str, more_config: str) -> None:
        super().__init__(program.with_name("crm"), folder, origin, f'settings.database = "crm.sqlite"\n{more_config}')

    def answer_in_browser(self, path: str, tools: Path) -> None:
        """Fills in the form, or approves, on the page at this path."""
        script = Path(__file__).parent.parent / "pages/refund.mts"
        command = [tools / "conda/bin/node", script, f"http://{ADDRESS}{path}", self.approver_key]
        environment = {"CHROMIUM": shutil.which("chromium"), "HOME": self.folder, "PATH": "/usr/bin:/bin"}
        subprocess.run(command, env=environment, check=True)
