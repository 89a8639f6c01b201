// call.mts URL TOOL JSON: calls one tool and prints the text of its result.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, name, json] = process.argv.slice(2);
const client = new Client({ name: "ci", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));
const result = await client.callTool({ name, arguments: JSON.parse(json) });
await client.close();

assert.ok(!result.isError, JSON.stringify(result));
for (const block of result.content) {
  if (block.type === "text") console.log(block.text);
}
