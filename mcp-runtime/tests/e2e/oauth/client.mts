// client.mts ISSUER SALES_URL SUPPORT_URL: the official client, with client credentials.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [issuer, sales, support] = process.argv.slice(2);
const [opaque, lockedOut, stepping] = ["/opaque", "/opaque-locked-out", "/stepping"].map((path) => new URL(path, sales).href);
const clientSecret = process.env.CLIENT_SECRET ?? assert.fail("CLIENT_SECRET is not set");

/** The client learns the issuer and the scopes from the server; `expectedIssuer` only checks the former. */
async function connect(t: TestContext, url: string, clientId: string, firstToken?: Record<string, any>) {
  const authProvider = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: issuer });
  if (firstToken) await authProvider.saveTokens(firstToken as any);
  const client = new Client({ name: "ci", version: "1.0.0" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));
  t.after(() => client.close());
  return { client, token: (await authProvider.tokens())?.access_token ?? assert.fail("no token was fetched") };
}

/** Posts a form to the provider, as the client `billing`. */
async function post(path: string, form: Record<string, string>): Promise<Response> {
  const headers = { Authorization: `Basic ${btoa(`billing:${clientSecret}`)}` };
  const response = await fetch(issuer + path, { method: "POST", headers, body: new URLSearchParams(form) });
  assert.ok(response.ok, `${path}: ${response.status}`);
  return response;
}

async function readToken(resource: string): Promise<Record<string, any>> {
  return (await post("/token", { grant_type: "client_credentials", scope: "crm:read", resource })).json() as any;
}

async function names(client: Client): Promise<string[]> {
  return (await client.listTools()).tools.map((tool) => tool.name).sort();
}

async function call(client: Client, name: string, args: Record<string, unknown>): Promise<any> {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

function list(url: string, token: string): Promise<Response> {
  return fetch(url, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${token}`,
      Accept: "application/json, text/event-stream",
      "Content-Type": "application/json",
      "MCP-Protocol-Version": "2025-11-25",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" }),
  });
}

test("the token's subject is the caller", async (t) => {
  const { client } = await connect(t, sales, "billing");
  const added = await call(client, "clients_insert", { name: "Over OAuth" });
  const history = await call(client, "clients_history", { client_id: added.client.id });
  assert.equal(history.items[0].changed_by, "billing");
});

test("scopes decide what is listed and what can be called", async (t) => {
  const [billing, reports] = [await connect(t, sales, "billing"), await connect(t, sales, "reports")];
  assert.deepEqual(await names(billing.client), ["clients_history", "clients_insert"]);
  assert.deepEqual(await names(reports.client), ["clients_history"]);
  await assert.rejects(call(reports.client, "clients_insert", { name: "Refused" }), { code: -32602 });
});

test("a token for one deployment is refused at the other", async (t) => {
  for (const [own, other] of [[sales, support], [support, sales]]) {
    const { token } = await connect(t, own, "billing");
    assert.equal((await list(own, token)).status, 200);
    const refused = await list(other, token);
    assert.equal(refused.status, 401);
    assert.match(refused.headers.get("WWW-Authenticate") ?? "", /invalid_token.*another audience/);
  }
});

test("an opaque token is introspected, for its own deployment only", async (t) => {
  const { client, token } = await connect(t, opaque, "billing");
  assert.ok(!token.includes("."));
  const added = await call(client, "clients_insert", { name: "By introspection" });
  assert.equal((await call(client, "clients_history", { client_id: added.client.id })).items[0].changed_by, "billing");
  assert.deepEqual(await names((await connect(t, opaque, "reports")).client), ["clients_history"]);
  assert.equal((await list(sales, token)).status, 401);
  assert.equal((await list(opaque, (await readToken(lockedOut)).access_token)).status, 401);
});

test("a revoked or made-up token is refused, and one that cannot be checked is not judged", async () => {
  const token = (await readToken(opaque)).access_token;
  await post("/token/revocation", { token });
  for (const wrong of [token, "made-up"]) assert.equal((await list(opaque, wrong)).status, 401);
  assert.equal((await list(lockedOut, (await readToken(lockedOut)).access_token)).status, 503);
});

test("a client with a token to read steps up by itself when it writes", async (t) => {
  const toRead = await readToken(stepping);
  const { client, token } = await connect(t, stepping, "billing", toRead);
  assert.equal(token, toRead.access_token);
  assert.deepEqual(await names(client), ["clients_history", "clients_insert"]);
  assert.equal((await call(client, "clients_insert", { name: "Stepped up" })).client.name, "Stepped up");
});
