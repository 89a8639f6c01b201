// compare.mts PLAIN_CRM TOON_CRM FOLDER REDIS_PORT URL: the CRM without the feature `toon`, and with it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { decode } from "@toon-format/toon";

const [plain, withToon, folder, redisPort, url] = process.argv.slice(2);
const config = `${folder}/mcp.toml`;
const more = `store = "redis://127.0.0.1:${redisPort}"\nsecret = "${"s".repeat(32)}"\nauth.keys = "keys.json"`;
writeFileSync(config, readFileSync("examples/crm/mcp.toml", "utf8").replace("[defaults]", `[defaults]\n${more}`));

function run(program: string, args: string[]): string {
  const ran = spawnSync(program, ["--config", config, ...args], { encoding: "utf8", maxBuffer: 1 << 26 });
  assert.ok(ran.stdout, `${args.join(" ")} printed nothing: ${ran.stderr}`);
  return ran.stdout;
}

const contract = run(plain, ["contract", "export"]);
assert.equal(run(withToon, ["contract", "export"]), contract);
assert.equal(run(withToon, ["tools", "backoffice", "--format", "json"]), run(plain, ["tools", "backoffice", "--format", "json"]));
writeFileSync(`${folder}/earlier.json`, contract.replaceAll("clients_list", "clients_all"));

// Each text is one that TOON has to quote or to escape.
const names = ["a, b: [c]", '"q" \\ \t#', "- 1", "true", "007", "é 請求書"];
const writers = [[plain, withToon], [withToon, plain]];
names.forEach((name: string, number: number) => {
  const [first, second] = writers[number % 2];
  const insert = (program: string, members: [string, unknown][]) =>
    JSON.parse(run(program, ["call", "sales", "clients_insert", JSON.stringify(Object.fromEntries(members)), "--format", "json"]));
  const members: [string, unknown][] = [["name", name], ["idempotency_key", `key-${number}`]];
  const [written, repeated] = [insert(first, members), insert(second, members.toReversed())];
  assert.equal(written.isError, false, JSON.stringify(written));
  assert.deepEqual(repeated, { ...written, _meta: { "mcp-runtime/replayed": true } });
});

const key = decode(run(withToon, ["key", "new", "sales", "--subject", "bot", "--format", "toon"])) as { key: string };
assert.match(key.key, /^mcp_/);

const commands = [
  ["check"],
  ["tools"],
  ["tools", "backoffice"],
  ["tools", "backoffice", "--query", "refund an order"],
  ["catalog"],
  ["openapi", "backoffice"],
  ["call", "support", "clients_list"],
  ["call", "support", "orders_list"],
  ["call", "support", "clients_get_by_key", '{"client_id": "x"}'],
  ["read", "support", "crm://handbook/Returns"],
  ["prompt", "support", "letters_explain", '{"client": "Driftwood Cycles (demo)", "topic": "Returns"}'],
  ["doctor", url],
  ["connect", "codex", "sales", "--stdio"],
  ["contract", "export"],
  ["contract", "diff", `${folder}/earlier.json`],
  ["config", "show"],
  ["config", "schema"],
  ["key", "list"],
];
for (const command of commands) {
  const [json, toon] = ["json", "toon"].map((format: string) => run(withToon, [...command, "--format", format]));
  assert.deepEqual(decode(toon), JSON.parse(json), command.join(" "));
}
console.log(`${commands.length} commands read back, and ${names.length} keyed writes replayed across the two builds`);
