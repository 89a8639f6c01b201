"""A person at a browser."""

import json
import shutil
import subprocess

from stage import HERE, Stage


class Lines:
    """A Node script that answers each line of JSON with one."""

    def __init__(self, script: str, *arguments: str) -> None:
        command = ["node", HERE / script, *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, question: object) -> dict:
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class Person:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.name, self.page = stage, "", {}
        self.audited: set[str] = set()
        self.browser = Lines("browser.mts", shutil.which("chromium"), stage.internet.proxy.removeprefix("http://"))

    def become(self, name: str) -> None:
        self.name = name
        self.do("forget")

    def do(self, *step: str) -> None:
        self.page = self.browser.ask(step)

    def sees(self, text: str, name: str) -> None:
        assert text in self.page["text"], self.page
        if name not in self.audited:
            self.audited.add(name)
            self.do("audit", name)

    def is_at_provider(self) -> bool:
        return self.page["url"].startswith(self.stage.provider)

    def sign_in(self) -> None:
        """At the provider, unless they have a session."""
        if self.is_at_provider():
            self.do("fill", "login", self.name)
            self.do("fill", "password", "any")
            self.do("press", "Sign-in")
            self.do("press", "Continue")

    def connect(self, link: str) -> str:
        """Returns the address at which the client is given its code."""
        self.do("open", link)
        self.sign_in()
        self.sees("in your name", "consent")
        self.do("press", "Allow")
        return self.page["url"]

    def disconnect(self) -> None:
        self.do("open", f"{self.stage.url}/account")
        self.sees("Connected assistants", "account")
        self.do("press", "Disconnect")
        self.sees("Nothing is connected", "empty account")
        self.stage.skip(minutes=0)
