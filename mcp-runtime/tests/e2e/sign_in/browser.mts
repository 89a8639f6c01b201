// browser.mts CHROMIUM PROXY: a browser of a phone's size. Each line of its input is a step, as a JSON list, and
// is answered with the page that it has led to.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { audit } from "../pages/audit.mts";

const [executablePath, proxy] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: [`--proxy-server=https=${proxy}`] });
const newPage = () => browser.newPage({ viewport: { width: 360, height: 740 }, ignoreHTTPSErrors: true });
let page = await newPage();

const steps: Record<string, (...values: string[]) => Promise<unknown>> = {
  forget: () => page.close().then(async () => (page = await newPage())),
  open: (url) => page.goto(url),
  fill: (name, text) => page.locator(`[name=${name}]`).fill(text),
  untick: (name) => page.getByRole("checkbox", { name }).uncheck(),
  press: (name) => Promise.all([page.waitForEvent("load"), page.getByRole("button", { name, exact: true }).first().click()]),
  audit: (name) => audit(page, name),
};

for await (const line of createInterface(process.stdin)) {
  const [step, ...values] = JSON.parse(line);
  await steps[step](...values);
  // A page of a session first fetches its content, or goes on to another.
  const settled = await page.waitForFunction(() => document.readyState === "complete" && !document.getElementById("session") && { text: document.body?.innerText ?? "" });
  console.log(JSON.stringify({ url: page.url(), ...(await settled.jsonValue()) }));
}
await browser.close();
