// A person fills in a method's form on the page, for a client that cannot show it.
import assert from "node:assert/strict";
import { button, expectPage, finish, HOSTILE, page, Server, signIn, WORKSHOP } from "./stage.mts";

const server = await new Server(WORKSHOP).start('auth.keys = "keys.json"\napprovals.scope = "approve"');
const agent = server.newKey("billing-agent", "work").key;
const table = { name: "Ann" };
const field = (name: string) => page.getByRole("textbox", { name });
const choice = (group: string, name: string) => page.getByRole("group", { name: group }).getByLabel(name, { exact: true });
const helpOf = async (name: string) => page.locator(`#${await field(name).getAttribute("aria-describedby")}`).innerText();

await page.goto(await server.linkFor(agent, "build", table));
await signIn(server.newKey("ada", "approve").key);
await expectPage("Your answer is needed", "form");
await field("Postcode").fill("10");
await field("Remarks").fill(HOSTILE);
await choice("Samples", "Left as it is").check();
await choice("Is urgent", "No").check();
await field("Legs").fill("three");
await page.keyboard.press("Enter");

await page.getByRole("alert").waitFor();
await expectPage("Your answer is needed", "wrong answer");
assert.match(await helpOf("Postcode"), /Four digits[^]*as it is described/);
assert.match(await helpOf("Legs"), /a whole number/);
assert.ok(await page.getByRole("group", { name: "Finish" }).getByText("This needs an answer.").isVisible());
assert.deepEqual(await Promise.all(["Postcode", "Legs", "Remarks"].map((name) => field(name).inputValue())), ["10", "three", HOSTILE]);
assert.ok((await choice("Samples", "Left as it is").isChecked()) && (await choice("Is urgent", "No").isChecked()));
await field("Postcode").fill("1011");
await field("Legs").fill("3");
await field("Remarks").fill("Round\ncorners");
await choice("Finish", "With linseed oil").check();
await button("Send").click();
await expectPage("Answered", "answered");

// Only the form's Rust type knows that legs come in pairs.
await server.linkFor(agent, "build", table);
await page.reload();
await page.getByRole("link", { name: "Open the newer request" }).click();
await expectPage("Your answer is needed", "asked again");
assert.match(await helpOf("Legs"), /legs come in pairs/);
await field("Legs").fill("4");
await button("Send").click();
await expectPage("Answered");

await page.goto(await server.linkFor(agent, "build", table));
await expectPage("Approve this?", "after a form");
await button("Approve").click();
await expectPage("Approved");
assert.equal(await server.call(agent, "build", table), '1011 4 Oiled [Bare] Some(false) Some("Round\\ncorners")');
await finish();
