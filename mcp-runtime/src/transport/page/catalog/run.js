// Runs an entry from its form, puts its questions to the person, and shows what came back.

// A file is never given its own type, so that no browser runs it on this origin.
function download(bytes, name) {
  const blob = new Blob([bytes], { type: "application/octet-stream" });
  const link = element("a", { href: URL.createObjectURL(blob), download: name }, `Save ${name}`);
  return element("p", {}, link, ` (${count(blob.size, "byte")})`);
}

function releaseDownloads(within) {
  for (const link of within.querySelectorAll("a[download]")) URL.revokeObjectURL(link.href);
}

const textBlock = (text) => element("pre", {}, indented(text));

function approvalLink(url) {
  const link = element("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open the request");
  return /^https?:\/\//.test(url ?? "") && element("p", {}, link, ", and run this again once it is decided.");
}

// `asked` has the fields of each earlier form, so that a form which comes again keeps what was typed.
function putQuestion(output, asked, key, { message, requestedSchema: schema }) {
  const isConfirmation = Object.keys(schema.properties).join() === "approve" && schema.properties.approve.type === "boolean";
  const name = JSON.stringify([key, schema]);
  if (!asked.has(name)) asked.set(name, objectControl(isConfirmation ? {} : schema, schema, 0));
  const fields = asked.get(name);
  return new Promise((answer) => {
    const decline = button("Decline", () => answer('{"action":"decline"}'), { class: "decline" });
    const accept = element("button", { class: "primary" }, isConfirmation ? "Approve" : "Send");
    const question = element("p", { class: "prose", tabindex: -1 }, message);
    const actions = element("div", { class: "actions" }, decline, accept);
    const form = element("form", { class: "card", "aria-label": "Question" }, question, fields.node, actions);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      answer(`{"action":"accept","content":${isConfirmation ? '{"approve":true}' : fields.read()}}`);
    });
    output.replaceChildren(form);
    question.focus();
    form.scrollIntoView({ block: "nearest" });
  });
}

// `entry.run` takes the arguments' JSON and a way to ask, and gives what to show.
function runSection(entry) {
  const { node, read } = argumentsControl(entry.input, entry.root ?? entry.input);
  const start = element("button", { class: "primary" }, entry.kind === "write" ? "Run, and change data" : "Run");
  const form = element("form", {}, node, start);
  const output = element("div", { id: "output", role: "region", "aria-label": "Outcome", tabindex: -1 });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    releaseDownloads(output);
    output.replaceChildren(quiet("Running…"));
    start.disabled = true;
    const asked = new Map();
    const ask = (key, params) => putQuestion(output, asked, key, params).finally(() => output.replaceChildren(quiet("Running…")));
    try {
      output.replaceChildren(element("div", {}, await entry.run(read(), ask)));
    } catch (error) {
      output.replaceChildren(notice("bad", error.message));
    }
    start.disabled = false;
    output.focus();
  });
  return element("section", { "aria-label": "Try it" }, element("h3", {}, "Try it"), form, output);
}
