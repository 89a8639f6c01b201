// The catalog of all deployments, from the data that the command `catalog` has put into the page.

function showFile() {
  const catalog = JSON.parse(byId("data").textContent);
  const entryOf = (data, kind) => {
    const served = catalog.deployments.filter((name) => Object.hasOwn(data.deployments, name));
    return { ...data, name: data.method, group: data.api, kind, served: new Map(served.map((name) => [name, data.deployments[name]])) };
  };
  const entries = [
    ...catalog.tools.map((tool) => entryOf(tool, tool.read_only ? "read" : "write")),
    ...catalog.resources.map((resource) => entryOf(resource, "resource")),
    ...catalog.prompts.map((prompt) => entryOf(prompt, "prompt")),
  ].sort((a, b) => a.name.localeCompare(b.name, "en"));
  const about = (name) => {
    const { callers, instructions } = catalog.about[name];
    const summary = element("summary", {}, element("b", {}, name), `: ${callers}`);
    return element("details", {}, summary, facts({ Instructions: prose(instructions) ?? "None" }));
  };
  byId("about").replaceChildren(...catalog.deployments.map(about));
  byId("deployment").append(...catalog.deployments.map((name) => element("option", { value: name }, name)));
  drawList(catalog.deployments, entries);
}
