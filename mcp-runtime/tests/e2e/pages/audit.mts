// What must hold for every page, in each of its states.
import assert from "node:assert/strict";
import axe from "axe-core";
import type { Page } from "playwright-core";

/** It fits the screen, and has nothing serious for an accessibility checker, in light and in dark. */
export async function audit(page: Page, name: string): Promise<void> {
    const overflowing = await page.evaluate(() =>
        [...document.querySelectorAll("html, dialog[open], td, .value, pre")]
            .filter((node) => node.scrollWidth > node.clientWidth + 1 && !/[\u0300-\u036f\ufdfd]/.test(node.matches("html") ? "" : node.textContent))
            .map((node) => node.outerHTML.slice(0, 200)),
    );
    assert.deepEqual(overflowing, [], name);
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
    for (const colorScheme of ["dark", "light"] as const) {
        await page.emulateMedia({ colorScheme });
        const options = { resultTypes: ["violations"], ...(colorScheme === "dark" && { runOnly: ["color-contrast"] }) };
        const { violations }: axe.AxeResults = await page.evaluate(`axe.run(${JSON.stringify(options)})`);
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        assert.deepEqual(serious.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary]), [], `${name}, ${colorScheme}`);
        if (process.env.SCREENSHOTS) {
            const fullPage = !(await page.locator("dialog[open]").count());
            await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name} ${colorScheme}.png`, fullPage });
        }
    }
}
