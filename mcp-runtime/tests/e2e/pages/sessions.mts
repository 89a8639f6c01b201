// Only the browser that has signed in reads and decides, and only on the deployment's own pages.
import assert from "node:assert/strict";
import { request as forward } from "node:http";
import { button, context, expectPage, finish, listen, page, Server, signIn, WORKSHOP } from "./stage.mts";

// Not even `allowed_origins` lets another origin decide.
const server = await new Server(WORKSHOP).start('auth.keys = "keys.json"\napprovals.scope = "approve"\nallowed_origins = ["*"]');
const [agent, approver] = [server.newKey("billing-agent", "work").key, server.newKey("ada", "approve")];
const link = await server.linkFor(agent, "saw", { material: "walnut" });
const status = async () => (await (await fetch(link, { headers: { authorization: `Bearer ${approver.key}` } })).json()).status;

// The link leads through the sign-in to its own request. The agent's key does not get in.
await page.goto(link);
await signIn(agent);
await page.getByRole("alert").getByText("cannot approve").waitFor();
await expectPage("Sign in to approve", "sign-in");
await signIn(approver.key);
await expectPage("Approve this?");
assert.equal(page.url(), link);

// A page on another port is sent the cookie, and still can neither frame nor decide.
let stolen = "";
const form = `<form method=post action="${link}"><button name=approve value=true>Win</button></form>`;
const otherSite = await listen((request, response) => {
    stolen ||= request.headers.cookie ?? "";
    response.writeHead(200, { "content-type": "text/html", "referrer-policy": request.url.endsWith("hidden") ? "no-referrer" : "origin" });
    response.end(`<a href="${link}">Open</a>${form}<iframe src="${link}"></iframe>`);
});
const other = await context.newPage();
for (const path of ["named", "hidden"]) {
    await other.goto(`${otherSite}/mcp/approvals/${path}`);
    assert.equal(other.frames()[1].url(), "chrome-error://chromewebdata/");
    assert.equal(await other.evaluate(() => localStorage.length), 0);
    await other.getByRole("button", { name: "Win" }).click();
    await other.getByText("sent by a page of another origin").waitFor();
}

// Nor can the program behind that port, with the cookie and any headers.
assert.match(stolen, /^mcp_approver_shop=./);
for (const accept of ["text/html", "application/json"]) {
    const headers = { cookie: stolen, accept, origin: new URL(link).origin, "content-type": "application/x-www-form-urlencoded" };
    assert.ok(!(await (await fetch(link, { headers })).text()).includes("walnut"));
    assert.equal((await fetch(link, { method: "POST", headers, body: "approve=true" })).status, 401);
}
assert.equal(await status(), "pending");

// A link from another site, such as a chat, finds the person signed in.
await other.goto(otherSite.replace("127.0.0.1", "localhost"));
await other.getByRole("link", { name: "Open" }).click();
await other.getByRole("heading", { name: "Approve this?" }).waitFor();

// A tap after the sign-in has ended is not dropped without a word.
await other.getByRole("button", { name: "Sign out" }).click();
await other.getByLabel("Your API key").waitFor();
await other.close();
await button("Approve").click();
await page.getByRole("alert").getByText("your answer was not saved").waitFor();
await expectPage("Sign in to approve", "signed out meanwhile");
await signIn(approver.key);
await expectPage("Approve this?");

// A browser that has lost its storage signs in again.
await page.evaluate(() => localStorage.clear());
await page.reload();
await expectPage("Sign in to approve");
await context.clearCookies();

// Behind a proxy that serves another path and hides referrers, the links and the cookie follow it.
const proxy = await listen((request, response) => {
    const { hostname: host, port } = new URL(server.url);
    const options = { host, port, path: request.url.replace("/team/tools", "/mcp"), method: request.method, headers: request.headers };
    const upstream = forward(options, (answer) => {
        response.writeHead(answer.statusCode, { ...answer.headers, "referrer-policy": "no-referrer" });
        answer.pipe(response);
    });
    request.pipe(upstream);
});
await page.goto(`${proxy}/team/tools/approvals`);
await signIn(approver.key);
await page.getByRole("listitem").getByRole("link").click();
await button("Approve").click();
await expectPage("Approved");
assert.equal(page.url(), link.replace(server.url, `${proxy}/team/tools`));
assert.deepEqual((await context.cookies()).map(({ path }) => path), ["/team/tools/approvals"]);

// The sign-in ends with its key.
server.run("key", "revoke", approver.id);
await page.reload();
await expectPage("Sign in to approve");
await finish();
