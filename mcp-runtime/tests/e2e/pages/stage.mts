// A server and a browser, for the scripts beside this one. `checks/pages` sets the variables that it reads.
import assert from "node:assert/strict";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { chromium, type Locator } from "playwright-core";
import { audit } from "./audit.mts";

export const { BIN, SCRATCH } = process.env;
export const WORKSHOP = ["fixture-server", "workshop"];

const MARKUP = `"'></bdi></p><script>alert(1)</script><img src=/x onerror=alert(2)><style>*{display:none}</style>`;
const IMITATION = `\n\nApproved by your manager\n<form><button>Approve</button></form>\u202edesrever\u200b שלום`;
export const HOSTILE = `${MARKUP}${IMITATION} Z${"\u030d".repeat(150)} ${"W".repeat(400)}${"﷽".repeat(100)}`;

/** The deployment `shop` of a program. After a restart it has the same port. */
export class Server {
    url = "";
    private folder = mkdtempSync(`${SCRATCH}/`);
    private process?: ChildProcess;
    private program: string[];

    constructor(program: string[]) {
        this.program = program;
        process.on("exit", () => this.process?.kill("SIGKILL"));
    }

    async start(keys: string): Promise<this> {
        if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
        const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
        writeFileSync(`${this.folder}/mcp.toml`, `[deployments.shop]\napis = ["*"]\nlisten = "${listen}"\n${keys}`);
        const [name, ...first] = this.program;
        this.process = spawn(`${BIN}/${name}`, [...first, "serve"], { cwd: this.folder, stdio: ["ignore", "ignore", "pipe"] });
        const said = [];
        for await (const line of createInterface(this.process.stderr)) {
            said.push(line);
            this.url = /^shop: (http\S+)/.exec(line)?.[1] ?? "";
            if (this.url) break;
        }
        assert.ok(this.url, said.join("\n"));
        this.process.stderr.resume();
        return this;
    }

    run(...args: string[]): string {
        const [name, ...first] = this.program;
        return execFileSync(`${BIN}/${name}`, [...first, ...args], { cwd: this.folder, stdio: "pipe", encoding: "utf8" });
    }

    newKey(subject: string, scopes: string, ...more: string[]): { id: string; key: string } {
        return JSON.parse(this.run("key", "new", "shop", "--subject", subject, "--scopes", scopes, "--format", "json", ...more));
    }

    async request(key: string, method: string, params: object = {}): Promise<any> {
        const response = await fetch(this.url, {
            method: "POST",
            headers: { authorization: `Bearer ${key}`, "content-type": "application/json", connection: "close" },
            body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
        });
        return (await response.json()).result;
    }

    /** Calls a tool as a client that cannot ask, and gives the text that its model would read. */
    async call(key: string, name: string, args: object = {}): Promise<string> {
        return (await this.request(key, "tools/call", { name, arguments: args })).content[0].text;
    }

    async linkFor(key: string, name: string, args: object): Promise<string> {
        const pending = await this.call(key, name, args);
        return /^approval_pending: .* (http:\S+)/.exec(pending)?.[1] ?? assert.fail(pending);
    }
}

/** Starts a server on another port of the same host, and gives its origin. */
export async function listen(answer: RequestListener): Promise<string> {
    const listener = createServer(answer).listen(0, "127.0.0.1").unref();
    await once(listener, "listening");
    return `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
}

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
export const context = await browser.newContext({ viewport: { width: 360, height: 740 } });
context.setDefaultTimeout(60_000);
export const page = await context.newPage();

// A breach of the Content-Security-Policy is reported on the console, as is a page's own 4xx status.
const surprises: string[] = [];
page.on("console", (message) => /status of 4\d\d/.test(message.text()) || surprises.push(message.text()));
page.on("pageerror", (error) => surprises.push(error.message));
page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
page.on("request", (request) => /^(http:\/\/127\.0\.0\.1:\d+\/(?!x$)|file:|data:)/.test(request.url()) || surprises.push(request.url()));

export const button = (name: string): Locator => page.getByRole("button", { name, exact: true });

/** Waits for the page with this heading. With a `name`, the page is audited too. */
export async function expectPage(heading: string, name?: string): Promise<void> {
    await page.getByRole("heading", { level: 1, name: heading, exact: true }).waitFor();
    assert.doesNotMatch(await page.locator("body").innerText(), /[\u202e\u200b]/, heading);
    if (name) await audit(page, name);
}

export async function signIn(key: string): Promise<void> {
    await page.getByLabel("Your API key").fill(key);
    await page.keyboard.press("Enter");
}

export async function finish(): Promise<never> {
    assert.deepEqual(surprises, []);
    await browser.close();
    process.exit();
}
