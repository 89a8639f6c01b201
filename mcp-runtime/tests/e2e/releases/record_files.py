"""record_files.py PROGRAMS RUNTIME CRM: a release's programs write their files into these two folders.

Beside each file goes what the release itself read from it, which today's code must read too.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import ledger
from processes import Server
from wire import Json, ProtocolError, receive, send, wait_until

programs, runtime, crm = map(Path, sys.argv[1:])


def run(program: str, config: Path, *arguments: str | Path) -> str:
    command = [programs / program, *arguments, "--config", config]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def save(file: Path, data: Any) -> None:
    file.write_text(json.dumps(data, indent=2) + "\n")


def missing_keys(schema: Json, tables: list[Any]) -> Iterator[str]:
    """The keys that the schema has at any depth, and none of the tables."""
    tables = [table for table in tables if isinstance(table, dict)]
    for key, inner in schema.get("properties", {}).items():
        values = [table[key] for table in tables if key in table]
        yield from missing_keys(inner, values) if values else [key]
    for choice in schema.get("anyOf", []):
        yield from missing_keys(choice, tables)
    if isinstance(inner := schema.get("additionalProperties"), dict):
        yield from missing_keys(inner, [value for table in tables for value in table.values()])


def record_config(config: Path) -> None:
    shutil.copy(Path(__file__).with_name("every-key.toml"), config)
    schema = json.loads(run("fixture-server", config, "config", "schema"))
    deployments = list(tomllib.loads(config.read_text())["deployments"].values())
    missing = list(missing_keys(schema["definitions"]["deployment"], deployments))
    assert not missing, f"every-key.toml lacks {missing}"
    shown = run("fixture-server", config, "config", "show", "--format", "json")
    (runtime / "config-shown.json").write_text(shown.replace(str(runtime), "FOLDER"))


def record_keys(config: Path) -> None:
    def key(*arguments: str) -> str:
        return run("fixture-server", config, "key", *arguments).strip()

    def new(subject: str, *options: str) -> str:
        return key("new", "vault", "--subject", subject, *options)

    details = ["--tenant", "acme", "--claim", "team=billing", "--claim", "région=Île-de-France"]
    secrets = {
        "active": new("active", "--scopes", "vault,admin", "--expires", "never", *details),
        "expiring": new("expiring", "--scopes", "vault", "--expires", "200y"),
        "revoked": new("revoked", "--scopes", "vault", "--expires", "never"),
        "expired": new("expired", "--scopes", "vault", "--expires", "1s"),
    }
    key("revoke", secrets["revoked"].split("_")[1])
    wait_until("a key has expired", lambda: '"status": "expired"' in key("list", "--format", "json"))
    save(runtime / "keys-listed.json", json.loads(key("list", "--format", "json")))
    save(runtime / "keys-secrets.json", secrets)
    (runtime / "keys.json.lock").unlink()


# One line for each outcome, and for each rule about a line's members. The last call's client hangs up.
AUDITED_CALLS: list[Json] = [
    {"name": "post", "arguments": {"label": "a", "count": "5", "side": "", "pin": 1234, "idempotency_key": "a"}},
    {"name": "post", "arguments": {"label": "a", "count": 5, "side": None, "pin": 1234, "idempotency_key": "a"}},
    {"name": "post", "arguments": {"label": "b", "idempotency_key": "a"}},
    {"name": "post", "arguments": {"label": "c", "dry_run": True}},
    {"name": "post", "arguments": {"label": "d", "pni": 1234}},
    {"name": "starts", "arguments": {"label": "long " * 500}},
    {"name": "say", "arguments": {"label": "e", "times": 2000}},
    {"name": "fail", "arguments": {"label": "f", "hidden": False}},
    {"name": "fail", "arguments": {"label": "g", "hidden": True}},
    {"name": "erase", "arguments": {"label": "h"}},
    {"name": "wait"},
    {"name": "nonesuch", "arguments": {"pin": 1234}},
    {"name": "browse", "arguments": {}},
    {"name": "wait", "arguments": {"milliseconds": 50}},
    {"name": "wait", "arguments": {"milliseconds": 600_000}},
]


# The same for the members that only the teller's lines have.
AUDITED_TELLER_CALLS: list[Json] = [
    {"name": "post", "arguments": {"label": "a", "number": 5}},
    {"method": "resources/read", "uri": "teller://statements/2026"},
    {"method": "prompts/get", "name": "remind", "arguments": {"debtor": "Bob"}},
]


def record_audit_log(prefix: str, source: Path, calls: list[Json]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(shutil.copy(source, folder)), Path(folder, "audit.jsonl")
        with Server(programs / "ledger", config, "audited", "memory") as server:
            for number, params in enumerate(map(dict, calls), 1):
                connection = send(server.url, params.pop("method", "tools/call"), params)
                if params != AUDITED_CALLS[-1]:
                    with suppress(ProtocolError):
                        receive(connection)
                else:
                    time.sleep(0.5)
                    connection.close()
                wait_until("the call has its line", lambda: log.read_text().count("\n") == number)
        shutil.copy(log, runtime / f"{prefix}audit.jsonl")
    save(runtime / f"{prefix}audit-calls.json", calls)


def record_database() -> None:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "mcp.toml")
        config.write_text(
            f"[deployments.all]\napis = ['*']\ntool_names = 'qualified'\nsettings.database = '{crm}/crm.sqlite'\n"
            "default_caller = { subject = 'clerk', scopes = ['crm:read', 'crm:write'] }"
        )

        def call(tool: str, *options: str, **arguments: Any) -> Json:
            options += ("--yes", "--format", "json")
            printed = run("crm", config, "call", "all", tool, json.dumps(arguments), *options)
            return {"tool": tool, "arguments": arguments, "data": json.loads(printed)["structuredContent"]}

        lines = [{"product": "Crème brûlée", "quantity": 3, "unit_price_cents": 450}]
        call("clients_insert", name="Føn & Søn (demo)", email="post@foen.example")
        call("clients_update", client_id=6, address="1 Fjord Way")
        call("attachments_upload", client_id=6, file_name="a.pdf", mime_type="application/pdf", base64="AP8QIA==")
        for _ in range(4):
            call("orders_place", client_id=6, lines=lines)
        call("orders_ship", order_id=6)
        # The last order is purged, and its id must never be given out again.
        call("orders_cancel", order_id=9)
        call("orders_purge")
        call("orders_cancel", order_id=7)
        call("refunds_issue", '--answer=payout={"destination": "credit", "reason": "Brûlée"}', order_id=6)
        call("refunds_issue", '--answer=payout={"destination": "original_payment"}', order_id=3)

        reads = [call("clients_list"), call("orders_list"), call("handbook_search", words="refunds")]
        reads += [call("refunds_list")]
        reads += [call(tool, client_id=id) for tool in ("clients_history", "attachments_list") for id in (1, 2, 6)]
        save(crm / "reads.json", reads)


record_config(runtime / "mcp.toml")
record_keys(runtime / "mcp.toml")
for prefix, source, calls in ("", ledger.CONFIG, AUDITED_CALLS), ("teller-", ledger.TELLER_CONFIG, AUDITED_TELLER_CALLS):
    (runtime / f"{prefix}contract.json").write_text(run("ledger", source, "contract", "export"))
    record_audit_log(prefix, source, calls)
record_database()
