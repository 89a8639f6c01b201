// Draws a catalog: a table with a row for each entry, its filters, and the dialog of one entry.
//
// An entry has a `name`, a `group`, a `kind`, and `served`, which says what each column's deployment makes of it.
// One that can be run also has `run`, and the schema of its `input`.

const HINTS = { destructiveHint: "destructive", idempotentHint: "idempotent", openWorldHint: "open world" };
const UNASKED = "Left to the client. The server asks only a current client that can show a form, and runs it unasked for others.";

const dialog = document.querySelector("dialog");
const addressOf = (listed) => listed.uri ?? listed.uriTemplate ?? listed.name;
const asksPerson = (served) => (Boolean(served.confirm) && !served.left_to_client) || served.may_ask === true;

// Each column's name and heading, each group's element, and each entry with its row and its cells.
let drawn = { columns: [], groups: [], rows: [] };

function describe(entry, served) {
  const { listed, needs, confirm, aliases, poll_after, bound, rest } = served;
  const hints = Object.keys(HINTS).filter((hint) => listed.annotations?.[hint]).map((hint) => HINTS[hint]);
  if (entry.long_running) hints.push("long-running");
  const view = listed._meta?.ui?.resourceUri;
  const ofConfig = !entry.run && {
    Scopes: needs ? badge("scope", needs) : "None needed",
    "Out of reach": served.out_of_reach && "The deployment's one caller lacks a scope, so nobody can use it",
    Confirmation: listed.inputSchema && (confirm ?? "None"),
    "Approved by": served.left_to_client ? UNASKED : served.approved_by,
  };
  const root = (schema) => entry.root ?? schema;
  const result = listed.outputSchema ?? served.output_schema ?? entry.output_schema;
  const input = listed.inputSchema ?? entry.input_schema;
  return [
    prose(listed.description),
    facts({
      URI: entry.kind === "resource" && code(addressOf(listed)),
      Name: code(listed.name),
      Title: listed.title,
      Aliases: aliases?.length && code(aliases.join(", ")),
      Kind: [badge(entry.kind), ` ${hints.join(", ")}`],
      "MIME type": listed.mimeType && code(listed.mimeType),
      ...ofConfig,
      Listing: served.found_by_search && "Found by search",
      REST: rest && code(rest),
      Handles: served.handles && code(served.handles),
      "Set by the server": bound && code(bound.join(", ")),
      Hides: served.result?.hides.length && code(served.result.hides.join(", ")),
      Preview: served.preview && "The approval covers the result of a dry run",
      Questions: served.may_ask && "May ask while it runs",
      Polling: poll_after && `After ${poll_after}`,
      View: view && code(view),
    }),
    entry.run ? runSection(entry) : schemaSection("Arguments", input, root(input), "None."),
    schemaSection("Result", result, root(result), entry.kind === "prompt" ? "Messages." : "No structured result."),
  ];
}

function openEntry(entry, wanted) {
  const names = [...entry.served.keys()];
  const show = (chosen) => {
    buttons.forEach((own, index) => own.setAttribute("aria-pressed", names[index] === chosen));
    releaseDownloads(dialog);
    byId("view").replaceChildren(element("div", {}, describe(entry, entry.served.get(chosen))));
  };
  const buttons = names.map((name) => button(name, () => show(name)));
  byId("method").textContent = entry.name;
  byId("views").replaceChildren(element("span", { class: "quiet" }, "As served by"), ...buttons);
  byId("views").hidden = Boolean(entry.run);
  show(names.includes(wanted) ? wanted : names[0]);
  dialog.showModal();
  dialog.scrollTop = 0;
}

function columnHeading(name, entries) {
  const served = entries.filter((entry) => entry.served.has(name));
  const number = (kind) => served.filter((entry) => entry.kind === kind).length;
  // That a deployment has no writes is worth saying.
  const kinds = ["read", "write", ...["resource", "prompt"].filter(number)];
  const totals = kinds.map((kind) => count(number(kind), kind));
  return element("th", { scope: "col" }, name, element("small", {}, totals.join(", ")));
}

function cell(entry, name) {
  const served = entry.served.get(name);
  if (!served) return element("td", { class: "absent" });
  const badges = element(
    "div",
    { class: "badges" },
    badge(entry.kind),
    served.confirm && (served.left_to_client ? badge("plain", "left to the client") : badge("confirm")),
    served.may_ask && badge("confirm", "asks"),
    served.needs && badge("scope", served.needs),
    served.result?.hides.length && badge("plain", `hides ${served.result.hides.join(", ")}`),
    served.out_of_reach && badge("plain", "out of reach"),
  );
  const address = addressOf(served.listed);
  return element("td", entry.run ? {} : { "data-deployment": name }, badges, address !== entry.name && code(address));
}

function row(entry, columns) {
  const { description = "" } = entry.served.values().next().value.listed;
  const summary = quiet(codeSpans(description.split(/\n\n|(?<=\.)\s+(?=[A-Z])/)[0]));
  const head = element("th", { scope: "row" }, element("button", { "aria-haspopup": "dialog" }, entry.name), summary);
  const cells = columns.map((name) => cell(entry, name));
  const node = element("tr", { class: "entry" }, head, cells);
  node.addEventListener("click", ({ target }) =>
    openEntry(entry, target.closest("td")?.dataset.deployment ?? byId("deployment")?.value),
  );
  return { entry, node, cells };
}

const folded = (name) => name.toLowerCase().replace(/[-_ ]/g, "");
const propertyAsked = () => folded(byId("property")?.value ?? "");
const namesWith = (names, part) => names.filter((name) => folded(name).includes(part));

// For each deployment: which properties with this in their names it shows, and which it hides.
function sayWhoShows(part) {
  const about = ({ name }) => {
    const results = drawn.rows.flatMap(({ entry }) => entry.served.get(name)?.result ?? []);
    const names = (list) => [...new Set(results.flatMap((result) => namesWith(result[list], part)))].join(", ");
    const open = results.filter((result) => result.is_open && !namesWith(result.hides, part).length).length;
    const facts = [
      names("shows") ? `shows ${names("shows")}` : "shows none",
      names("hides") && `hides ${names("hides")}`,
      open && `has ${count(open, "result")} that no schema describes`,
    ];
    return element("span", {}, element("b", {}, name), ` ${facts.filter(Boolean).join("; ")}. `);
  };
  byId("shown-by")?.replaceChildren(...(part ? drawn.columns.map(about) : []));
}

function matches(entry, served, words, kind) {
  const filters = { "": true, confirm: asksPerson(served), open: !served.needs };
  const { name, title, description } = served.listed;
  const texts = [entry.name, name, addressOf(served.listed), title, description, served.needs, served.aliases];
  const text = texts.join(" ").toLowerCase();
  const property = propertyAsked();
  if (property && !namesWith(served.result.shows, property).length) return false;
  return (filters[kind] ?? entry.kind === kind) && words.every((word) => text.includes(word));
}

// Rows are made once, and only hidden here, which keeps typing quick with a thousand of them.
function filter() {
  const { columns, groups, rows } = drawn;
  const words = byId("words").value.toLowerCase().split(/\s+/);
  const kind = byId("kind").value;
  const chosen = byId("deployment")?.value;
  for (const { name, node } of columns) node.hidden = Boolean(chosen) && name !== chosen;
  for (const { entry, node, cells } of rows) {
    const isShownIn = ({ name, node }) => !node.hidden && entry.served.has(name) && matches(entry, entry.served.get(name), words, kind);
    node.hidden = !columns.some(isShownIn);
    cells.forEach((own, index) => (own.hidden = columns[index].node.hidden));
  }
  for (const group of groups) group.hidden = !group.querySelector(".entry:not([hidden])");
  const shown = rows.filter(({ node }) => !node.hidden).length;
  byId("count").textContent = `${shown} of ${rows.length}`;
  byId("empty").hidden = shown > 0;
  sayWhoShows(propertyAsked());
}

function drawList(names, entries) {
  const columns = names.map((name) => ({ name, node: columnHeading(name, entries) }));
  const rows = entries.map((entry) => row(entry, names));
  const group = ([name, members]) => {
    const title = element("th", { scope: "rowgroup", colspan: names.length + 1 }, name);
    return element("tbody", {}, element("tr", {}, title), members.map(({ node }) => node));
  };
  const groups = [...Map.groupBy(rows, ({ entry }) => entry.group)].map(group);
  const head = element("tr", {}, element("th", { scope: "col" }, "Name"), columns.map(({ node }) => node));
  byId("matrix").replaceChildren(element("thead", {}, head), ...groups);
  byId("list").hidden = entries.length === 0;
  drawn = { columns, groups, rows };
  filter();
}

document.querySelector("search").addEventListener("input", filter);
// After Back, a browser puts the filters' values back without an event.
addEventListener("pageshow", () => setTimeout(filter));
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", ({ target, offsetX }) => target === dialog && offsetX < 0 && dialog.close());
