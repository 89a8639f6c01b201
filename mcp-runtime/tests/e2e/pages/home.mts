// The deployment's own URL shows what a caller's agent would get, and runs it.
import assert from "node:assert/strict";
import { audit } from "./audit.mts";
import { button, context, expectPage, finish, HOSTILE, page, Server, WORKSHOP } from "./stage.mts";

const server = await new Server(WORKSHOP).start('auth.keys = "keys.json"\napprovals.scope = "approve"\nallowed_origins = []');
const dialog = page.getByRole("dialog");
const field = (name: string) => dialog.getByLabel(name).last();
const outcome = dialog.getByRole("region", { name: "Outcome" });
const names = () => page.locator(".entry:visible th button").allTextContents();

async function useKey(key: string): Promise<void> {
    await page.getByLabel("A key or an access token").fill(key);
    await page.keyboard.press("Enter");
    await page.getByText("Loading…").waitFor({ state: "detached" });
}

async function open(name: string): Promise<void> {
    await page.keyboard.press("Escape");
    await button(name).click();
}

const run = () => dialog.getByRole("button", { name: /^Run/ }).click();

await page.goto(new URL("/", server.url).href);
await page.getByText("Enter a key").waitFor();
assert.equal(page.url(), server.url);
await page.getByText("What to add to a client's settings").click();
await expectPage("workshop · shop", "home");
assert.ok((await page.locator("h3:text('Codex') ~ pre").first().innerText()).includes(`url = "${server.url}"`));
await page.getByText("What to add to a client's settings").click();

// Each caller sees exactly its agent's lists, and no cookie is sent.
await context.addCookies([{ name: "session", value: "of the host", url: server.url }]);
const worker = server.newKey("ann", "work").key;
for (const key of [server.newKey("bob", "work,audit").key, worker]) {
    await useKey(key);
    const lists = await Promise.all(["tools/list", "resources/templates/list", "prompts/list"].map((method) => server.request(key, method)));
    const expected = lists.flatMap((list) => list.tools ?? list.resourceTemplates ?? list.prompts).map(({ name }) => name);
    assert.deepEqual([await names(), expected.includes("audit")], [expected, key !== worker]);
}
await page.getByText("Instructions").click();
assert.ok(await page.getByText("Furniture, made to order.").isVisible());
await audit(page, "home with a key");
await page.setViewportSize({ width: 1100, height: 800 });
await audit(page, "home, wide");
await page.setViewportSize({ width: 360, height: 740 });

// A tool, by the keyboard, with a number that JavaScript would round.
await page.getByRole("searchbox").fill("surcharge");
for (const key of ["Tab", "Tab", "Enter", "Tab"]) await page.keyboard.press(key);
await page.keyboard.type("9007199254740993");
await page.keyboard.press("Enter");
await outcome.getByText('"result": 9007199254740993').waitFor();
await field("cents").fill("much");
await run();
await outcome.getByText("invalid_arguments").waitFor();
await audit(page, "an error");
await field("cents").fill("0");
await run();
await outcome.getByText("Done.").waitFor();
await page.keyboard.press("Escape");
await page.getByRole("searchbox").clear();

// A confirmation, of arguments with a list.
await open("order");
await field("customer").fill("Ann");
for (const [product, price] of [["wrong", "1"], ["stool", "4900"]]) {
    await button("Add to lines").click();
    await field("product").fill(product);
    await field("quantity").fill("2");
    await field("price").fill(price);
}
await button("Remove").first().click();
await audit(page, "arguments");
await run();
await outcome.getByText("at 9800 cents?").waitFor();
await audit(page, "a confirmation");
await button("Decline").click();
await outcome.getByText("declined:").waitFor();
await run();
await button("Approve").click();
await outcome.getByText('"total_cents": 9800').waitFor();

// A form, which comes again with what was typed.
await open("build");
await field("name").fill("Ann");
await run();
await field("Postcode").fill("1011");
await field("legs").fill("3");
await field("finish").selectOption("With linseed oil");
await button("Send").click();
await outcome.getByText("legs come in pairs").waitFor();
await field("legs").fill("4");
await button("Send").click();
await button("Approve").click();
await outcome.getByText("1011 4 Oiled").waitFor();

await open("plan");
await field("piece").fill("café table?");
await field("scale").fill("5");
await run();
await outcome.getByText("A café table?, at 1:5").waitFor();
await audit(page, "a resource");

await open("advise");
await field("wood").fill(HOSTILE);
await run();
await outcome.getByText("<script>alert(1)</script>").waitFor();
assert.equal(await page.locator("img, body style").count(), 0);
await page.keyboard.press("Escape");

// With a thousand tools, no form is made in advance, and no row is made again by a filter.
await page.route(server.url, async (route) => {
    if (route.request().headers()["mcp-method"] !== "tools/list") return route.continue();
    const { tools } = await server.request(worker, "tools/list");
    const many = Array.from({ length: 1000 }, (_, at) => ({ ...tools[at % tools.length], name: `tool_${at}_` }));
    await route.fulfill({ json: { result: { tools: many } } });
});
await useKey(worker);
assert.equal(await page.locator("#count").innerText(), "1002 of 1002");
assert.ok((await page.locator("table *").count()) < 10_000);
const row = await button("tool_999_").elementHandle();
await page.getByRole("searchbox").pressSequentially("tool_999_");
assert.deepEqual([await names(), await row.isVisible()], [["tool_999_"], true]);
await finish();
