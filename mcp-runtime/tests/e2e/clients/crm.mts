// crm.mts SALES_URL SUPPORT_URL PROGRAM CONFIG: both TypeScript clients, over HTTP and stdio.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Deployment = "sales" | "support";
type AnyClient = Client | ClientV1;
type Arguments = Record<string, unknown>;

const [salesUrl, supportUrl, command, config] = process.argv.slice(2);
const urls = { sales: new URL(salesUrl), support: new URL(supportUrl) };
const info = { name: "ci", version: "1.0.0" };

function program(deployment: Deployment) {
  const env = { CRM_DATABASE: process.env.CRM_DATABASE ?? assert.fail("CRM_DATABASE is not set") };
  return { command, args: ["stdio", deployment, "--config", config], env };
}

async function v1(transport: HttpV1 | StdioV1): Promise<AnyClient> {
  const client = new ClientV1(info);
  await client.connect(transport);
  return client;
}

async function v2(transport: StreamableHTTPClientTransport | StdioClientTransport): Promise<AnyClient> {
  // Pinned, or a fault in this revision would hide behind the fallback to an older one.
  const client = new Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  await client.connect(transport);
  return client;
}

const connectors: Record<string, (deployment: Deployment) => Promise<AnyClient>> = {
  "sdk 1.x over HTTP": (deployment) => v1(new HttpV1(urls[deployment])),
  "sdk 1.x over stdio": (deployment) => v1(new StdioV1(program(deployment))),
  "client 2.x over HTTP": (deployment) => v2(new StreamableHTTPClientTransport(urls[deployment])),
  "client 2.x over stdio": (deployment) => v2(new StdioClientTransport(program(deployment))),
};

async function call(client: AnyClient, name: string, args: Arguments): Promise<any> {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  return result;
}

/** The protocol error for a call, with the tool's name taken out. */
async function refusal(client: AnyClient, name: string, args: Arguments) {
  const error = await client.callTool({ name, arguments: args }).then(
    (result) => assert.fail(`${name} was answered: ${JSON.stringify(result)}`),
    (error) => error,
  );
  return { code: error.code, message: error.message.replaceAll(name, "TOOL"), data: error.data };
}

for (const [label, connect] of Object.entries(connectors)) {
  test(label, async (t) => {
    const sales = await connect("sales");
    t.after(() => sales.close());
    const support = await connect("support");
    t.after(() => support.close());

    // Having listed the tools, a client checks each result against its output schema.
    assert.ok((await sales.listTools()).tools.some((tool) => tool.name === "clients_insert"));
    const { tools } = await support.listTools();
    assert.ok(tools.some((tool) => tool.name === "clients_get_by_key"));
    assert.deepEqual(tools.filter((tool) => !tool.annotations?.readOnlyHint), []);

    const added = (await call(sales, "clients_insert", { name: label })).structuredContent;
    assert.equal(added.client.name, label);
    assert.equal(added.messages[0].level, "info");
    const read = await call(support, "clients_get_by_key", { client_id: added.client.id });
    // Support is shown no email.
    assert.deepEqual(read.structuredContent, { id: added.client.id, name: label, address: null });

    const write = await refusal(support, "clients_insert", { name: "Refused" });
    assert.equal(write.code, -32602);
    assert.deepEqual(write, await refusal(support, "clients_invent", { name: "Refused" }));
    const found = await call(support, "clients_list", { name_contains: "Refused" });
    assert.equal(found.structuredContent.total, 0);

    for (const [id, type] of [[1, "image"], [2, "resource"]]) {
      assert.equal((await call(support, "attachments_download", { attachment_id: id })).content[0].type, type);
    }
  });

  test(`${label}: resources, a prompt and completion`, async (t) => {
    const support = await connect("support");
    t.after(() => support.close());
    const read = async (uri: string): Promise<any> => (await support.readResource({ uri })).contents[0];

    // Five articles and three files, each of the type that the list says.
    const { resources } = await support.listResources();
    assert.equal(resources.length, 8);
    for (const { uri, mimeType } of resources) assert.equal((await read(uri)).mimeType, mimeType);
    const logo = (await call(support, "attachments_download", { attachment_id: 1 })).content[0];
    assert.equal((await read("crm://attachments/1")).blob, logo.data);
    const note = (await call(support, "attachments_download", { attachment_id: 2 })).content[0].resource;
    assert.deepEqual(await read(note.uri), note);
    for (const uri of ["crm://handbook/Pets", "crm://attachments/99"]) await assert.rejects(read(uri), /not_found/);

    const { resourceTemplates } = await support.listResourceTemplates();
    const article = resourceTemplates.find(({ name }) => name === "handbook_article") ?? assert.fail();
    const [{ name }] = (await support.listPrompts()).prompts;
    const complete = async (ref: any, name: string, value: string) =>
      (await support.complete({ ref, argument: { name, value } })).completion.values;
    const prompt = { type: "ref/prompt", name };
    assert.deepEqual(await complete({ type: "ref/resource", uri: article.uriTemplate }, "title", "pay"), ["Payment"]);
    const [client] = await complete(prompt, "client", "heron");
    const [topic] = await complete(prompt, "topic", "ret");
    const [tone] = await complete(prompt, "tone", "fo");

    const { messages } = await support.getPrompt({ name, arguments: { client, topic, tone } });
    const [rule, link, task]: any[] = messages.map(({ content }) => content);
    assert.match(rule.resource.text, /^# Returns\n\nUnopened goods/);
    assert.deepEqual(await read(rule.resource.uri), rule.resource);
    assert.equal((await read(link.uri)).text, "product,cents\nPallet wrap,1150");
    assert.match(task.text, /formal email to our client "Blue Heron Freight \(demo\)"/);
    await assert.rejects(support.getPrompt({ name, arguments: { client, topic: "Pets" } }), /no article has the title/);
  });
}
