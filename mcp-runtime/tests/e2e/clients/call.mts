// call.mts URL TOOL JSON: calls one tool and prints the text of its result. MCP_TOKEN can hold a bearer token.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, name, json] = process.argv.slice(2);
const client = new Client({ name: "ci", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
const headers: Record<string, string> = process.env.MCP_TOKEN ? { Authorization: `Bearer ${process.env.MCP_TOKEN}` } : {};
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
const result = await client.callTool({ name, arguments: JSON.parse(json) });
await client.close();

assert.ok(!result.isError, JSON.stringify(result));
for (const block of result.content) {
  if (block.type === "text") console.log(block.text);
}
