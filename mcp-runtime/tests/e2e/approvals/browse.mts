// Usage: browse.mts CHROMIUM PROGRAM URL [FOLDER], where PROGRAM serves the config beside this file at
// URL, and finds it through MCP_CONFIG. With a FOLDER, a screenshot of each kind of page is left there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request as forward, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { chromium, type Locator } from "playwright-core";

const [executablePath, program, url, screenshots] = process.argv.slice(2);
const server = new URL(url);

const MARKUP = `"'></bdi></p><script>alert(1)</script><img src=/x onerror=alert(2)><style>*{display:none}</style>`;
const IMITATION = `\n\nApproved by your manager\n<form><button>Approve</button></form>\u202edesrever\u200b שלום`;
const HOSTILE = `${MARKUP}${IMITATION} Z${"\u030d".repeat(150)} ${"W".repeat(400)}${"﷽".repeat(100)}`;

function newKey(subject: string, scopes: string): { id: string; key: string } {
    const args = ["key", "new", "jobs", "--subject", subject, "--tenant", HOSTILE, "--scopes", scopes];
    return JSON.parse(execFileSync(program, [...args, "--format", "json"], { stdio: "pipe", encoding: "utf8" }));
}
const hostileAgent = newKey(HOSTILE, "work").key;
const plainAgent = newKey("billing-agent", "work").key;
const approver = newKey("ada", "approve");

/** Calls a tool as a client that cannot ask, and gives the text that its model would read. */
async function call(key: string, name: string, args: object = {}): Promise<string> {
    const response = await fetch(url, {
        method: "POST",
        headers: { authorization: `Bearer ${key}`, "content-type": "application/json", accept: "application/json" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } }),
    });
    return (await response.json()).result.content[0].text;
}

async function linkFor(key: string, name: string, args: object): Promise<string> {
    const pending = await call(key, name, args);
    return /^approval_pending: .* (http:\S+)/.exec(pending)?.[1] ?? assert.fail(pending);
}

async function statusOf(link: string): Promise<string> {
    return (await (await fetch(link, { headers: { authorization: `Bearer ${approver.key}` } })).json()).status;
}

/** Starts a server on another port of the same host, and gives its origin. */
async function listen(answer: RequestListener): Promise<string> {
    const listener = createServer(answer).listen(0, "127.0.0.1").unref();
    await once(listener, "listening");
    return `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
}

const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ viewport: { width: 360, height: 640 }, isMobile: true, hasTouch: true });
context.setDefaultTimeout(15_000);
const page = await context.newPage();

// A breach of the Content-Security-Policy is reported on the console, as is a page's own 4xx status.
const surprises: string[] = [];
page.on("console", (message) => /status of 40[134]/.test(message.text()) || surprises.push(message.text()));
page.on("pageerror", (error) => surprises.push(error.message));
page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
page.on("request", (request) => {
    const isOwnPage = request.isNavigationRequest() && /^http:\/\/127\.0\.0\.1:.*\/approvals/.test(request.url());
    if (!isOwnPage) surprises.push(request.url());
});

const button = (name: string): Locator => page.getByRole("button", { name, exact: true });

/** Waits for the page with this heading, which must fit the screen's width and hold nothing foreign. */
async function expectPage(heading: string, screenshot?: string): Promise<void> {
    await page.getByRole("heading", { level: 1, name: heading, exact: true }).waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, heading);
    assert.equal(await page.locator("script, img, body style").count(), 0, heading);
    assert.doesNotMatch(await page.locator("body").innerText(), /[\u202e\u200b]/, heading);
    if (screenshots && screenshot) await page.screenshot({ path: `${screenshots}/${screenshot}.png` });
}

/** Who asks, the start of the question and both buttons are on the first screen, with nothing over them. */
async function expectAllInSight(): Promise<void> {
    for (const part of [page.locator(".asker"), page.locator(".question"), button("Approve"), button("Decline")]) {
        const isInSight = await part.evaluate((node: Element): boolean => {
            const { left, top } = node.getBoundingClientRect();
            return scrollY === 0 && node.contains(document.elementFromPoint(left + 20, top + Math.min(40, node.clientHeight - 4)));
        });
        assert.ok(isInSight, String(part));
    }
}

async function signIn(key: string): Promise<void> {
    await page.getByLabel("Your API key").fill(key);
    await button("Sign in").tap();
}

// The link leads through the sign-in to its own request. The agent's key does not get in.
const erase = { what: HOSTILE };
const eraseLink = await linkFor(hostileAgent, "erase", erase);
await page.goto(eraseLink);
await expectPage("Sign in to approve");
await signIn(hostileAgent);
await page.getByRole("alert").getByText("cannot approve").waitFor();
await expectPage("Sign in to approve", "sign-in");
await signIn(approver.key);
await expectPage("Approve this call?", "hostile");
assert.equal(page.url(), eraseLink);
await expectAllInSight();
assert.ok((await page.locator(".arguments dd").first().innerText()).includes("<script>alert(1)</script>"));
const [cookie, ...otherCookies] = await context.cookies();
assert.deepEqual([cookie.path, cookie.httpOnly, cookie.sameSite, otherCookies], ["/mcp/approvals", true, "Lax", []]);

// A page on another port gets the cookie sent along, and still can neither frame nor decide.
const form = `<form method=post action="${eraseLink}"><button name=approve value=true>Win</button></form>`;
const otherSite = await listen((request, response) => {
    const policy = request.url === "/hidden" ? "no-referrer" : "origin";
    response.writeHead(200, { "content-type": "text/html", "referrer-policy": policy });
    response.end(`<a href="${eraseLink}">Open</a>${form}<iframe src="${eraseLink}"></iframe>`);
});
const other = await context.newPage();
for (const path of ["/named", "/hidden"]) {
    await other.goto(otherSite + path);
    assert.equal(other.frames()[1].url(), "chrome-error://chromewebdata/");
    await other.getByRole("button", { name: "Win" }).tap();
    await other.getByText("sent by a page of another origin").waitFor();
}
await other.goto(otherSite);
const byScript = await other.evaluate((link: string): Promise<string> => {
    const headers = { "content-type": "application/json" };
    const sent = fetch(link, { method: "POST", credentials: "include", headers, body: '{"approve": true}' });
    return sent.then(() => "answered", () => "blocked");
}, eraseLink);
assert.deepEqual([byScript, await statusOf(eraseLink)], ["blocked", "pending"]);
// A link from another site, such as a chat, finds the person signed in.
await other.goto(otherSite.replace("127.0.0.1", "localhost"));
await other.getByRole("link", { name: "Open" }).tap();
await other.getByRole("heading", { name: "Approve this call?" }).waitFor();
await other.close();

// Approving runs nothing. The agent's repeat does, once.
const runs = async (): Promise<number> => JSON.parse(await call(plainAgent, "runs")).result;
await button("Approve").tap();
await expectPage("Approved", "approved");
assert.equal(await runs(), 0);
assert.equal(await call(hostileAgent, "erase", erase), `${HOSTILE} in 1`);
assert.equal(await runs(), 1);
await page.reload();
await expectPage("Approved and used");

// A question that is longer than the screen leaves the buttons in sight. A sensitive argument is hidden.
const echo = { value: { [HOSTILE]: [HOSTILE, HOSTILE.repeat(50)], b: "﷽".repeat(80) }, password: 987654321 };
await linkFor(hostileAgent, "echo", echo);
const plainLink = await linkFor(plainAgent, "erase", { what: "last year's invoices", zone: 3 });
await page.getByRole("link", { name: "Approvals for jobs" }).tap();
await expectPage("Waiting for approval", "list");
await page.getByRole("listitem").first().getByRole("link").tap({ position: { x: 10, y: 10 } });
await expectPage("Approve this call?", "long");
await expectAllInSight();
assert.ok(!(await page.content()).includes("987654321"));
await button("Decline").tap();
await expectPage("Declined");
assert.match(await call(hostileAgent, "echo", echo), /^declined: /);

await page.goto(plainLink);
await expectPage("Approve this call?", "plain");
const background = (): Promise<string> => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const light = await background();
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await background(), light);
await expectPage("Approve this call?", "dark");
await page.goto(`${url}/approvals/unknown`);
await expectPage("No such request");
await button("Sign out").tap();
await expectPage("Sign in to approve");
assert.deepEqual(await context.cookies(), []);

// Behind a proxy that serves another path and hides referrers, the links and the cookie follow it.
const proxy = await listen((request, response) => {
    const path = request.url?.replace("/team/tools", "/mcp");
    const options = { host: server.hostname, port: server.port, path, method: request.method, headers: request.headers };
    const upstream = forward(options, (answer) => {
        response.writeHead(answer.statusCode ?? 502, { ...answer.headers, "referrer-policy": "no-referrer" });
        answer.pipe(response);
    });
    request.pipe(upstream);
});
await page.goto(`${proxy}/team/tools/approvals`);
await signIn(approver.key);
await page.getByRole("listitem").getByRole("link").tap();
await button("Approve").tap();
await expectPage("Approved");
assert.equal(page.url(), plainLink.replace(url, `${proxy}/team/tools`));
assert.deepEqual((await context.cookies()).map(({ path }) => path), ["/team/tools/approvals"]);

// The sign-in ends with its key.
execFileSync(program, ["key", "revoke", approver.id], { stdio: "pipe" });
await page.reload();
await expectPage("Sign in to approve");

assert.deepEqual(surprises, []);
await browser.close();
console.log("a person approved and declined, and no other page could");
