// The CRM's docs page saves a file byte for byte, and sends nothing that was not typed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { gzipSync } from "node:zlib";
import { audit } from "./audit.mts";
import { button, expectPage, finish, page, SCRATCH, Server } from "./stage.mts";

const keys = 'tool_names = "qualified"\nrest_path = "/api"\nauth.keys = "keys.json"\nmax_result_size = "64KiB"';
const server = await new Server(["crm"]).start(`${keys}\nsettings.database = "${SCRATCH}/crm.sqlite"`);
const writer = server.newKey("program", "crm:read,crm:write").key;
const dialog = page.getByRole("dialog");
const outcome = dialog.getByRole("region", { name: "Outcome" });
const run = () => dialog.getByRole("button", { name: /^Run/ }).click();

async function useKey(key: string): Promise<void> {
    await page.getByLabel("A key or an access token").fill(key);
    await button("Use it").click();
    await page.getByText("Loading…").waitFor({ state: "detached" });
}

await page.goto(server.url);
await page.getByRole("link", { name: "REST API" }).click();
await expectPage("crm · shop: REST API");
for (const [key, words] of [["mcp_wrong", "unknown here"], ["ключ", "This is no key"], [server.newKey("idle", "none").key, "lacks the scopes"]]) {
    await useKey(key);
    assert.ok(await page.getByText(words).isVisible(), words);
}
await useKey(` Bearer ${writer} `);
assert.ok(await button("POST /orders").isVisible());
await useKey(`Authorization: Bearer ${server.newKey("reader", "crm:read").key}`);
assert.deepEqual([await button("GET /orders").count(), await button("POST /orders").count()], [1, 0]);
await useKey(writer);
await audit(page, "docs");

await button("PATCH /clients/{client_id}").click();
assert.deepEqual(new Set(await dialog.locator(".field > :is(input, textarea)").evaluateAll((all: HTMLInputElement[]) => all.map(({ value }) => value))), new Set([""]));
await dialog.getByLabel("client_id").fill("1");
await dialog.getByLabel("address").fill("1 New Street");
const sent = page.waitForRequest(/clients\/1$/);
await run();
assert.equal((await sent).postData(), '{"address":"1 New Street"}');
await outcome.getByText("Client 1 was updated.").waitFor();
await audit(page, "a route");
await page.keyboard.press("Escape");

await button("GET /orders").click();
await dialog.getByLabel("status").selectOption("shipped");
await button("Add to fields").click();
await dialog.getByLabel("Item of fields").selectOption("status");
await run();
await outcome.getByText('"status": "shipped"').first().waitFor();
assert.doesNotMatch(await outcome.innerText(), /"open"|placed_on/);
await page.keyboard.press("Escape");

const csv = "name;price\r\nCafé Müller;5\r\n";
const zip = "import sys, zipfile\nwith zipfile.ZipFile(sys.stdout.buffer, 'w', 8) as file: file.writestr('content.xml', 'é' * 999)";
const zipped = execFileSync("python3", ["-c", zip]);
const files: [string, string, Buffer][] = [
    ["text/csv", "csv", Buffer.from(csv)],
    ["text/csv", "csv", Buffer.from(`\ufeff${csv}`)],
    ["text/csv", "csv", Buffer.concat([Buffer.from(csv, "latin1"), Buffer.from([0x80])])],
    ["text/csv", "csv", Buffer.from(`\ufeff${csv}`, "utf16le")],
    ["text/plain", "txt", Buffer.from([0x93, 0xfa, 0x96, 0x7b, 0x8c, 0xea])],
    ["text/csv", "csv", Buffer.from(csv.repeat(3000))],
    ["application/json", "json", Buffer.from('\ufeff{ "id":9007199254740993 }')],
    ["application/vnd.oasis.opendocument.text", "odt", zipped],
    ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx", zipped],
    ["application/zip", "zip", zipped],
    ["application/gzip", "gz", gzipSync(csv)],
];
await button("GET /attachments/{attachment_id}").click();
for (const [mime_type, extension, bytes] of files) {
    const upload = { client_id: 1, file_name: `file.${extension}`, mime_type, base64: bytes.toString("base64") };
    const { id } = JSON.parse(await server.call(writer, "attachments_upload", upload));
    await dialog.getByLabel("attachment_id").fill(String(id));
    await run();
    const [download] = await Promise.all([page.waitForEvent("download"), outcome.getByRole("link", { name: `Save ${id}.` }).click()]);
    assert.equal(download.suggestedFilename(), `${id}.${extension}`);
    assert.ok(readFileSync(await download.path()).equals(bytes), `${mime_type}, ${bytes.length} bytes`);
}
await audit(page, "a download");
await finish();
