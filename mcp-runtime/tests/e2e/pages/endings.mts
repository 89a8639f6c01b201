// Each way in which a request can end has a page that says so, also after a restart and past `approvals.ttl`.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { button, expectPage, finish, page, Server, signIn, WORKSHOP } from "./stage.mts";

const KEYS = 'auth.keys = "keys.json"\napprovals.scope = "approve"\n';
const server = await new Server(WORKSHOP).start(KEYS);
const [agent, approver] = [server.newKey("billing-agent", "work").key, server.newKey("ada", "approve").key];

async function ask(tool: string, args: object, body?: object): Promise<string> {
    const link = await server.linkFor(agent, tool, args);
    const headers = { authorization: `Bearer ${approver}`, "content-type": "application/json", connection: "close" };
    if (body) assert.equal((await fetch(link, { method: "POST", headers, body: JSON.stringify(body) })).status, 200);
    return link;
}

const YES = { approve: true };
const endings = new Map<string, string>();
for (const [material, heading] of [["oak", "Approved and done"], ["iron", "Approved, but it failed"]]) {
    endings.set(heading, await ask("saw", { material }, YES));
    await server.call(agent, "saw", { material });
}
// The same call again does not take the page of the first away.
await ask("saw", { material: "oak" });

const order = { customer: "Ann", lines: [] };
endings.set("Replaced", await ask("order", order, YES));
await server.call(agent, "set_surcharge", { cents: 1 });
endings.set("Withdrawn", await ask("order", order, YES));
await server.call(agent, "set_surcharge", { cents: 2 });
assert.match(await server.call(agent, "order", order), /^preview_changed/);

const table = { name: "Ann" };
endings.set("Answered, but it was stopped", await ask("build", table, { ...YES, answer: { postcode: "1011", legs: 4, finish: "bare" } }));
endings.set("Declined", await ask("build", table, { approve: false }));
await server.call(agent, "build", table);

const stone = await ask("saw", { material: "stone" }, YES);
await page.goto(stone);
await signIn(approver);
await expectPage("Approved", "approved");
server.call(agent, "saw", { material: "stone" }).catch(() => {});

async function awaitHeading(link: string, heading: string): Promise<void> {
    for (let tries = 0; ; tries++) {
        await page.goto(link);
        await page.getByText("Signed in as").waitFor();
        if ((await page.title()) === heading) return expectPage(heading, heading);
        assert.ok(tries < 60, `"${await page.title()}" has not become "${heading}"`);
        await sleep(500);
    }
}
await awaitHeading(stone, "Approved, and under way");
endings.set("Approved, but the result is unknown", stone);

await server.start(`${KEYS}approvals.ttl = "5s"`);
endings.set("Approved, but it expired", await ask("saw", { material: "elm" }, YES));
endings.set("Expired", await ask("saw", { material: "ash" }));
await page.goto(endings.get("Expired"));
await expectPage("Approve this?");
await sleep(5500);
await button("Approve").click();
await page.getByRole("alert").getByText("came after this request had ended").waitFor();
await expectPage("Expired", "too late");

await server.start(KEYS);
for (const [heading, link] of endings) {
    await awaitHeading(link, heading);
    assert.equal(await page.locator(".notice.good").count(), Number(heading === "Approved and done"), heading);
}
await page.goto(`${endings.get("Approved and done")}/`);
await page.getByText(/Approved by ada .* UTC/).waitFor();

// Eight decisions so far, and the history has twenty on a page.
for (let number = 0; number < 15; number++) await ask("saw", { material: `board ${number}` }, { approve: false });
await page.getByRole("link", { name: "Approvals for shop" }).click();
await expectPage("Waiting for approval", "list");
assert.equal(await page.locator("a.card .badge").count(), 20);
await page.getByRole("link", { name: "Older decisions" }).click();
await expectPage("Past decisions", "history");
assert.deepEqual(await page.locator("a.card .badge").allInnerTexts(), ["Replaced", "Approved, but it failed", "Approved and done"]);

await button("Sign out").click();
await signIn(server.newKey("eve", "approve", "--tenant", "rival").key);
await page.getByText("Nothing is waiting.").waitFor();
assert.equal(await page.locator("a.card").count(), 0);
await page.goto(stone);
await expectPage("No such request", "no such request");
await finish();
