// refund.mts LINK KEY: a person signs in, and answers the CRM's form or approves its refund. The agents' trials run this.
import { button, expectPage, finish, page, signIn } from "./stage.mts";

const [link, key] = process.argv.slice(2);
await page.goto(link);
await signIn(key);
await page.getByText("Signed in as").waitFor();
if ((await page.title()) === "Your answer is needed") {
    await page.getByLabel("As credit towards the next order").check();
    await page.getByLabel("Reason").fill("Arrived broken");
    await button("Send").click();
    await expectPage("Answered");
} else {
    await button("Approve").click();
    await expectPage("Approved");
}
await finish();
