// The page of the command `catalog`: wide and narrow, by keyboard, and with markup in a description.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import type { Locator } from "playwright-core";
import { audit } from "./audit.mts";
import { BIN, button, finish, page, SCRATCH } from "./stage.mts";

const addresses = [["crm", "catalog"], ["fixture-server", "offered"]].map(([program, config]) => {
    const file = `${SCRATCH}/${config}.html`;
    writeFileSync(file, execFileSync(`${BIN}/${program}`, ["catalog", "--config", `${import.meta.dirname}/${config}.toml`]));
    return `file://${file}`;
});
await page.setViewportSize({ width: 1280, height: 800 });
await page.goto(addresses[0]);

const rows = page.locator("tr.entry:visible");
const words = page.getByLabel("Filter", { exact: true });
const dialog = page.getByRole("dialog");
const methods = () => rows.getByRole("button").allTextContents();
const cell = (method: string, deployment: string) =>
    rows.filter({ has: button(method) }).locator(`[data-deployment=${deployment}]`);
const badges = (method: string, deployment: string) => cell(method, deployment).locator(".badge").allTextContents();
const fits = (part: Locator) => part.evaluate((node) => node.scrollWidth <= node.clientWidth);

// Opens every row at a phone's width, as each of these deployments serves it.
async function assertFitsPhone(deployments: string[]) {
    await page.setViewportSize({ width: 360, height: 740 });
    await audit(page, `catalog of ${deployments[0]}`);
    for (const method of await rows.getByRole("button").all()) {
        await method.click();
        for (const deployment of deployments) {
            await button(deployment).click();
            assert.ok(await fits(dialog), `${await method.textContent()} in ${deployment}`);
            assert.doesNotMatch(await dialog.innerText(), /\[object |undefined|"type":/);
        }
        await page.keyboard.press("Escape");
    }
    await page.setViewportSize({ width: 1280, height: 800 });
}

// The matrix.
assert.deepEqual(await badges("Clients.list", "reader"), ["read", "crm:read", "hides email"]);
assert.deepEqual(await badges("Orders.purge", "trusting"), ["write", "left to the client", "crm:read and crm:write", "out of reach"]);
await page.getByText("trusting: It is open to anybody on its machine").click();
assert.ok(await page.getByText("Be brief.").isVisible());
await audit(page, "catalog");
assert.deepEqual(await badges("Clients.list", "strict"), ["read", "confirm", "audit and crm:read"]);
assert.deepEqual(await badges("Orders.purge", "writer"), ["write", "confirm", "crm:read and crm:write"]);
assert.equal(await cell("Orders.purge", "reader").count(), 0);

// The filters.
const all = await methods();
await page.getByLabel("Kind").selectOption("confirm");
const asking = await methods();
assert.ok(asking.includes("Clients.list") && asking.includes("Orders.purge"), `${asking}`);
assert.equal(await rows.filter({ hasNot: page.locator(".badge.confirm") }).count(), 0);
await page.getByLabel("Deployment", { exact: true }).selectOption("reader");
assert.ok(await page.getByText("Nothing matches.").isVisible());
await page.getByLabel("Kind").selectOption("");
await page.getByLabel("Deployment", { exact: true }).selectOption("");
assert.deepEqual(await methods(), all);

// Which deployments show an email?
await page.getByLabel("A property of results").fill("E-mail");
assert.deepEqual(await methods(), ["Clients.get_by_key", "Clients.insert", "Clients.list", "Clients.update"]);
assert.equal(
    (await page.locator("#shown-by").innerText()).trim(),
    "reader shows none; hides email. writer shows email. strict shows email. trusting shows none.",
);
await audit(page, "catalog by property");
await page.getByLabel("A property of results").clear();

// After Back, the list is what the filters say.
await page.getByLabel("Kind").selectOption("confirm");
await page.goto("about:blank");
await page.goBack();
await page.waitForFunction(() => Boolean(document.querySelector(".entry[hidden]")) === Boolean(document.querySelector<HTMLSelectElement>("#kind").value));
await page.getByLabel("Kind").selectOption("");

// The keyboard alone, from the filter to a tool and back.
await words.focus();
await page.keyboard.type("FIND_cl");
assert.deepEqual(await methods(), ["Clients.list"]);
for (const key of ["Tab", "Tab", "Tab", "Tab", "Enter", "Tab", "Enter"]) await page.keyboard.press(key);
assert.equal(await dialog.getByRole("heading", { level: 2 }).textContent(), "Clients.list");
assert.ok(await dialog.getByRole("region", { name: "Arguments" }).getByText("limit", { exact: true }).count());
assert.ok(await dialog.getByRole("region", { name: "Result" }).locator("li li").count());
await page.keyboard.press("Escape");
assert.equal(await page.locator(":focus").textContent(), "Clients.list");

// Markup from the config stays text.
await cell("Clients.list", "strict").click();
assert.ok(await dialog.getByText("</script><img src=x onerror=alert(1)><!-- <script>").isVisible());
assert.ok(await dialog.getByText("Show <b>every</b> client?").isVisible());
assert.equal(await page.locator("img").count(), 0);
await audit(page, "an entry");
await button("Close").click();

// Every tool fits a phone, with portable schemas and with full ones.
await words.clear();
await assertFitsPhone(["writer", "strict"]);

// Resources and prompts. A method of two kinds has a row for each.
await page.goto(addresses[1]);
assert.ok(await page.getByText("2 reads, 0 writes, 10 resources, 3 prompts").isVisible());
assert.deepEqual(await badges("Handbook.wages", "library"), ["read", "(staff or board)", "out of reach", "resource", "staff", "out of reach"]);
await page.getByLabel("Kind").selectOption("prompt");
assert.deepEqual(await methods(), ["Attic.tidy", "Handbook.greet", "Handbook.quiz"]);
await button("Handbook.quiz").click();
assert.ok(await dialog.getByRole("region", { name: "Arguments" }).getByText("How many there are.").isVisible());
await button("Close").click();
await page.getByLabel("Kind").selectOption("");
await words.fill("attic://crates");
await rows.click();
for (const text of ["attic://crates/{label}", "application/json"]) assert.ok(await dialog.getByText(text).isVisible());
assert.ok(await dialog.getByRole("region", { name: "Result" }).getByText("label", { exact: true }).count());
await button("Close").click();
await words.fill("Handbook.wages");
await rows.first().click();
assert.ok(await dialog.getByText("ui://book/chart").isVisible());
await button("Close").click();
await words.clear();
await assertFitsPhone(["library"]);

await finish();
