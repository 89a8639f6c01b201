// A request is shown whole, as text, and before its buttons.
import assert from "node:assert/strict";
import { audit } from "./audit.mts";
import { button, expectPage, finish, HOSTILE, page, Server, signIn, WORKSHOP } from "./stage.mts";

const server = await new Server(WORKSHOP).start('auth.keys = "keys.json"\napprovals.scope = "approve"\nidempotency = "optional"');
const agent = server.newKey("billing-agent", "work").key;
const lines = Array.from({ length: 30 }, (_, at) => ({ product: `Oak stool, model ${at + 1}`, quantity: 2, unit_price_cents: 4900 }));
lines[24] = { product: "Gilded throne", quantity: 11, unit_price_cents: 100_000_000 };

const order = { customer: "علی\u200cرضا 👩\u200d💻", lines, idempotency_key: "order-1" };
await page.goto(await server.linkFor(agent, "order", order));
await signIn(server.newKey("ada", "approve").key);
await expectPage("Approve this?", "order");
assert.equal(await page.locator(".question").innerText(), `Order (see below) for "${order.customer}", at 1100284200 cents?`);
assert.deepEqual(await page.getByRole("columnheader").allInnerTexts(), ["Product", "Quantity", "Unit price"]);
const rows = page.locator("tbody tr");
assert.deepEqual([await rows.count(), await rows.nth(24).getByRole("cell").allTextContents()], [30, ["Gilded throne", "11", "100000000"]]);
for (const text of ["Who gets the invoice.", "The price of one unit, in euro cents.", "With the surcharge, in euro cents."]) {
    assert.ok(await page.getByText(text).isVisible(), text);
}
const lineCounts = await page.locator(".number").evaluateAll((all) => all.map((number) => new Set([...number.getClientRects()].map(({ top }) => top)).size));
assert.deepEqual(new Set(lineCounts), new Set([1]));
const [preview, approve] = await Promise.all([page.locator(".number").last().boundingBox(), button("Approve").boundingBox()]);
assert.ok(approve.y > preview.y && approve.y > 740);
await page.setViewportSize({ width: 1100, height: 800 });
await audit(page, "order, wide");
await page.setViewportSize({ width: 360, height: 740 });

// By the keyboard alone.
for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== "Approve"; presses++) {
    assert.ok(presses < 5);
    await page.keyboard.press("Tab");
}
await page.keyboard.press("Enter");
await expectPage("Approved");
assert.equal(await server.call(agent, "order", order), '{"total_cents":1100284200}');

const long = `${"A long remark. ".repeat(1000)}Its last words.`;
const parcels = [
    { label: HOSTILE, contents: lines.slice(23, 25), lock_code: "hunter2" },
    { label: "Spare parts", contents: [] },
];
const hostile = { customer: HOSTILE, lines: [{ ...lines[0], product: HOSTILE }], parcels, notes: { [HOSTILE]: long }, pin: "hunter2" };
await page.goto(await server.linkFor(server.newKey(HOSTILE, "work").key, "order", hostile));
await expectPage("Approve this?", "hostile");
const shown = await page.locator("main").innerText();
assert.equal(shown.split("<script>alert(1)</script><img src=/x").length - 1, 5);
assert.ok(shown.includes(long) && shown.includes("\\u{202e}desrever"));
assert.deepEqual([await page.getByText("(hidden)").count(), (await page.content()).includes("hunter2")], [2, false]);
assert.ok(await page.locator("table table").getByText("Gilded throne").isVisible());
assert.deepEqual([await page.locator("script, img, body style").count(), await button("Approve").count()], [0, 1]);
await page.getByRole("link", { name: "Approvals for shop" }).click();
await expectPage("Waiting for approval", "hostile list");
await finish();
