// safe-writes.mts BACKOFFICE_URL PROGRAM CONFIG: confirmation, forms and progress, with both TypeScript clients.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Action = "accept" | "decline";
type Form = { properties: Record<string, { type?: string; oneOf?: { const: string; title: string }[] }>; required?: string[] };
type Answer = { action: Action; content?: Record<string, boolean | string> };
type Person = (request: { params: { message: string; requestedSchema?: Form } }) => Answer;

const [url, command, config] = process.argv.slice(2);
const info = { name: "ci", version: "1.0.0" };
const capabilities = { elicitation: { form: {} } };

async function overHttp(person?: Person): Promise<Client> {
  const versionNegotiation = { mode: { pin: "2026-07-28" } } as const;
  const client = new Client(info, { versionNegotiation, capabilities: person ? capabilities : {} });
  if (person) client.setRequestHandler("elicitation/create", person);
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  return client;
}

async function overStdio(person?: Person): Promise<ClientV1> {
  const client = new ClientV1(info, { capabilities: person ? capabilities : {} });
  if (person) client.setRequestHandler(ElicitRequestSchema, person);
  const env = { CRM_DATABASE: process.env.CRM_DATABASE ?? assert.fail("CRM_DATABASE is not set") };
  await client.connect(new StdioV1({ command, args: ["stdio", "backoffice", "--config", config], env }));
  return client;
}

/** A person who accepts ticks every box that the form requires. */
function answer(action: Action, form?: Form): Answer {
  if (action !== "accept") return { action };
  const boxes = form?.required?.filter((name) => form.properties[name].type === "boolean") ?? [];
  return { action, content: Object.fromEntries(boxes.map((name) => [name, true])) };
}

function call(client: Client | ClientV1, name: string, args: Record<string, unknown>): Promise<any> {
  return client.callTool({ name, arguments: args });
}

for (const [label, connect] of Object.entries({ "client 2.x over HTTP": overHttp, "sdk 1.x over stdio": overStdio })) {
  test(`${label}: a purge runs only when the person accepts`, async (t) => {
    const questions: string[] = [];
    let action: Action = "decline";
    const client = await connect((request) => {
      questions.push(request.params.message);
      return answer(action, request.params.requestedSchema);
    });
    t.after(() => client.close());
    const mute = await connect();
    t.after(() => mute.close());
    const cancelled = async () => (await call(client, "orders_list", { status: "cancelled" })).structuredContent.total;

    const lines = [{ product: "Cake box", quantity: 1, unit_price_cents: 35 }];
    const order = (await call(client, "orders_place", { client_id: 1, lines })).structuredContent;
    await call(client, "orders_cancel", { order_id: order.id });
    const count = await cancelled();
    assert.ok(count > 0);

    const tried = (await call(client, "orders_purge", { dry_run: true })).structuredContent;
    assert.equal(tried.count, count);
    assert.match(tried.dry_run_notice, /^Nothing was changed/);
    assert.deepEqual(questions, []);

    const purge = { idempotency_key: `purge-after-${order.id}` };
    assert.match((await call(mute, "orders_purge", purge)).content[0].text, /confirmation_required/);
    assert.match((await call(client, "orders_purge", purge)).content[0].text, /declined/);
    assert.equal(await cancelled(), count);

    action = "accept";
    assert.deepEqual((await call(client, "orders_purge", purge)).structuredContent, { count });
    assert.equal(await cancelled(), 0);

    // A retry gets the first result, and nobody is asked a third time.
    assert.deepEqual((await call(client, "orders_purge", purge)).structuredContent, { count });
    assert.deepEqual(questions, Array(2).fill(`Delete every cancelled order for good? That is ${count} in all.`));
  });

  test(`${label}: a refund shows its amount, and goes where the person chooses`, async (t) => {
    const questions: string[] = [];
    const client = await connect(({ params: { message, requestedSchema } }) => {
      questions.push(message);
      const credit = requestedSchema?.properties.destination?.oneOf?.find(({ title }) => title.includes("credit"));
      return credit ? { action: "accept", content: { destination: credit.const } } : answer("accept", requestedSchema);
    });
    t.after(() => client.close());

    const lines = [{ product: "Cake box", quantity: 3, unit_price_cents: 35 }];
    const order_id = (await call(client, "orders_place", { client_id: 1, lines })).structuredContent.id;
    await call(client, "orders_ship", { order_id });
    const refund = (await call(client, "refunds_issue", { order_id })).structuredContent;
    assert.deepEqual([refund.amount_cents, refund.destination], [105, "credit"]);
    assert.match((await call(client, "refunds_issue", { order_id })).content[0].text, /already_refunded/);
    assert.equal(questions.length, 2);
    assert.match(questions[0], /€1\.05 .* Where does the money go\?/);
    assert.match(questions[1], /€1\.05 .* as credit/);
  });
}

test("a client without tasks waits for a report, and gets its progress", async (t) => {
  const client = await overHttp();
  t.after(() => client.close());
  const messages: unknown[] = [];
  const report: any = await client.callTool(
    { name: "reports_revenue", arguments: { year: 2026 } },
    { onprogress: ({ message }) => messages.push(message) },
  );
  assert.equal(report.structuredContent.months.length, 12);
  assert.ok(messages.includes("2026-01"), JSON.stringify(messages));
});
