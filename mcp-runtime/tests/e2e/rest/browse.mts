// Usage: browse.mts CHROMIUM URL KEY, where URL is the CRM's `rest_path` in a deployment that needs the key.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [executablePath, api, key] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();

const surprises: string[] = [];
page.on("pageerror", (error) => surprises.push(error.message));
page.on("console", (message) => message.text().includes("Content Security Policy") && surprises.push(message.text()));
page.on("request", (request) => /^(data|blob):/.test(request.url()) || request.url().startsWith(api) || surprises.push(request.url()));
await page.goto(`${api}/docs`);

async function signIn(text: string) {
    await page.getByLabel("needs a key").fill(text);
    await page.getByRole("button", { name: "Show the API" }).click();
}
await signIn("wrong");
await page.getByRole("alert").waitFor();
await signIn(key);

const insert = page.locator(".opblock[id$=clients_insert]");
await insert.locator(".opblock-summary-control").click();
await insert.locator("textarea").fill('{"name": "From the docs (demo)"}');
const answered = page.waitForResponse(`${api}/clients`);
await insert.getByRole("button", { name: "Execute" }).click();
assert.equal((await (await answered).json()).client.name, "From the docs (demo)");
await insert.locator(".live-responses-table").getByText("From the docs (demo)").first().waitFor();

assert.deepEqual(surprises, []);
await browser.close();
console.log("the docs page asks for a key, and makes a call");
