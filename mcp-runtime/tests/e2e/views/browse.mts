// browse.mts CHROMIUM BACKOFFICE_URL [FOLDER]: does what a host does for a tool with a view. The
// official client talks to the CRM from here, and `host.mts` talks to the view in the browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test, type TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { getToolUiResourceUri, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import { build } from "esbuild";
import { chromium } from "playwright-core";

const EXTENSION = "io.modelcontextprotocol/ui";
/** What the extension has a host enforce on a view that declares no origins. */
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; " +
  "img-src 'self' data:; media-src 'self' data:; connect-src 'none'";

const [executablePath, url, screenshots] = process.argv.slice(2);
const bundle = await build({ entryPoints: [`${import.meta.dirname}/host.mts`], bundle: true, write: false });
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** Draws the page as a view. The test fails if the view breaks the policy or the protocol, or loads anything. */
async function draw(t: TestContext, html: string) {
  const server = createServer((request, response) => {
    const isView = request.url === "/view";
    response.setHeader("content-type", "text/html; charset=utf-8");
    if (isView) response.setHeader("content-security-policy", POLICY);
    response.end(isView ? html : '<!doctype html><body style="margin: 0">');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const page = await browser.newPage({ viewport: { width: 640, height: 480 } });
  const surprises: string[] = [];
  t.after(async () => {
    await page.close();
    server.close().closeAllConnections();
    assert.deepEqual(surprises, []);
  });

  await page.goto(origin);
  page.on("console", (message) => message.type() === "debug" || surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("request", (request) => request.url() === `${origin}/view` || surprises.push(request.url()));
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  const bridge = await page.evaluateHandle(() => (globalThis as any).openView("/view"));
  return {
    page,
    view: page.frameLocator("iframe"),
    /** Calls a method of the SDK's bridge. */
    tell: (method: string, params: unknown) =>
      bridge.evaluate((bridge, { method, params }) => bridge[method](params), { method, params }),
    shoot: async (name: string) => screenshots && page.locator("iframe").screenshot({ path: `${screenshots}/${name}.png` }),
  };
}

/** Goes from the list of tools to the report's view, and draws that. */
async function drawReport(t: TestContext, mode: "legacy" | { pin: "2026-07-28" } = { pin: "2026-07-28" }) {
  const capabilities = { extensions: { [EXTENSION]: { mimeTypes: [RESOURCE_MIME_TYPE] } } };
  const client = new Client({ name: "ci", version: "1.0.0" }, { capabilities, versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  t.after(() => client.close());
  assert.ok(client.getServerCapabilities()?.extensions?.[EXTENSION]);

  const tool = (await client.listTools()).tools.find(({ name }) => name === "reports_revenue") ?? assert.fail();
  const uri = getToolUiResourceUri(tool) ?? assert.fail("the tool names no view");
  const [file]: any[] = (await client.readResource({ uri })).contents;
  assert.equal(file.mimeType, RESOURCE_MIME_TYPE);
  const host = await draw(t, file.text);
  const report = async (year: number) => {
    await host.tell("sendToolInput", { arguments: { year } });
    await host.tell("sendToolResult", await client.callTool({ name: tool.name, arguments: { year } }));
  };
  return { ...host, report };
}

for (const [label, mode] of [["2026-07-28", undefined], ["an older revision", "legacy"]] as const) {
  test(`the chart has the report's data, with a client of ${label}`, async (t) => {
    const { view, report } = await drawReport(t, mode);
    await view.getByText("Waiting for the report").waitFor();
    await report(2026);
    await view.getByText("€605.00 from 2 orders").waitFor();
    const rows = (await view.locator("tbody tr").allInnerTexts()).map((row) => row.trim().split(/\s+/).join(" "));
    assert.deepEqual(rows.slice(0, 3), ["2026-01 €260.00 1", "2026-02 €345.00 1", "2026-03 €0.00 0"]);
    assert.equal(rows.length, 12);
    const widths = await view.locator(".bar").evaluateAll((bars) => bars.map((bar) => bar.clientWidth));
    assert.ok(widths[1] > 300 && Math.abs(widths[0] - (widths[1] * 260) / 345) <= 1, String(widths));
    assert.deepEqual(widths.slice(2), Array(10).fill(0));
  });
}

test("the chart fits its frame, and follows the host's theme", async (t) => {
  const { page, view, report, tell, shoot } = await drawReport(t);
  await report(2026);
  await view.getByRole("table").waitFor();
  const frame = page.frames()[1];
  const fits = () =>
    frame.waitForFunction(() => {
      const root = document.documentElement;
      return root.scrollWidth <= root.clientWidth && root.scrollHeight <= root.clientHeight;
    });
  await fits();
  await shoot("light");

  await page.setViewportSize({ width: 320, height: 480 });
  await tell("setHostContext", { theme: "dark", styles: { variables: { "--color-background-primary": "#102030" } } });
  await frame.waitForFunction(() => {
    const { color, backgroundColor } = getComputedStyle(document.body);
    return color === "rgb(255, 255, 255)" && backgroundColor === "rgb(16, 32, 48)";
  });
  await fits();
  await shoot("dark");
  assert.deepEqual(await tell("teardownResource", {}), {});
});

test("an empty year, a refusal and a cancelled call are said in words", async (t) => {
  const { view, report, tell, shoot } = await drawReport(t);
  await report(2001);
  await view.getByText("€0.00 from 0 orders").waitFor();
  await report(1999);
  await view.getByText("invalid_arguments").waitFor();
  assert.ok(await view.locator("table").isHidden());
  await shoot("refusal");
  await tell("sendToolCancelled", {});
  await view.getByText("The report was cancelled.").waitFor();
});

test("markup in a result stays text", async (t) => {
  const { view, tell } = await drawReport(t);
  const markup = "<b>May</b>";
  const months = [{ month: markup, orders: 1, total_cents: 1 }];
  await tell("sendToolResult", { content: [], structuredContent: { months } });
  await view.getByRole("rowheader", { name: markup }).waitFor();
  await tell("sendToolResult", { content: [{ type: "text", text: markup }], isError: true });
  await view.getByRole("status").getByText(markup).waitFor();
  assert.equal(await view.locator("b").count(), 0);
});

test("the book's sample draws its tool's result", async (t) => {
  const book = readFileSync(`${import.meta.dirname}/../../../../book/src/views.md`, "utf8");
  const { view, tell } = await draw(t, book.match(/r#"(.*?)"#/s)?.[1] ?? assert.fail("the page has no sample"));
  await tell("sendToolResult", { content: [], structuredContent: { percent: 70 } });
  await view.locator('meter[value="70"]').waitFor();
});
