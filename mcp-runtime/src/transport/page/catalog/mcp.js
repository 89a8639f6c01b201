// An ordinary MCP client of the deployment at this page's own address. It sends no cookie.

const REVISION = "2026-07-28";
const META = JSON.stringify({
  "io.modelcontextprotocol/protocolVersion": REVISION,
  "io.modelcontextprotocol/clientInfo": { name: "catalog", version: "1" },
  "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
});
const MAX_RESOURCE_PAGES = 20;

const base64Of = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));
const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

// `params` are names with the JSON of their values. `name` is that of the tool or the prompt, or the resource's URI.
async function mcpRequest(credential, method, params = [], name) {
  const headers = {
    ...credential,
    "Content-Type": "application/json",
    Accept: "application/json",
    "MCP-Protocol-Version": REVISION,
    "Mcp-Method": method,
    ...(name && { "Mcp-Name": `=?base64?${base64Of(name)}?=` }),
  };
  const body = `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${objectJson([...params, ["_meta", META]])}}`;
  const response = await fetch(location.pathname, { method: "POST", credentials: "omit", headers, body });
  const text = await response.text();
  const { result, error } = isJson(text) ? JSON.parse(text) : {};
  if (!result) throw new Refusal(response.status, error?.message ?? (text || `The server has answered ${response.status}.`));
  return result;
}

// Sends the request again with the answers, for as long as it has questions.
async function mcpCall(credential, method, params, name, ask) {
  let result = await mcpRequest(credential, method, params, name);
  while (result.resultType === "input_required") {
    const answers = [];
    for (const [key, request] of Object.entries(result.inputRequests)) answers.push([key, await ask(key, request.params)]);
    const again = [...params, ["inputResponses", objectJson(answers)], ["requestState", JSON.stringify(result.requestState)]];
    result = await mcpRequest(credential, method, again, name);
  }
  return result;
}

function showFileContent({ uri, mimeType, text, blob }) {
  const name = uri.split(/[?#]/)[0].split("/").pop() || "file";
  const image = blob && mimeType?.startsWith("image/") && element("img", { src: `data:${mimeType};base64,${blob}`, alt: name });
  return [quiet(code(uri), ` ${mimeType ?? ""}`), text && textBlock(text), image, download(text ?? bytesOf(blob), name)];
}

function showBlock(block) {
  const data = `data:${block.mimeType};base64,${block.data}`;
  if (block.type === "text") return textBlock(block.text);
  if (block.type === "image") return element("img", { src: data, alt: "The image in the result" });
  if (block.type === "audio") return element("audio", { src: data, controls: "" });
  if (block.type === "resource") return showFileContent(block.resource);
  return element("p", {}, `A link to ${block.name}: `, code(block.uri));
}

function toolEntry(credential, listed) {
  const run = async (json, ask) => {
    const params = [["name", JSON.stringify(listed.name)], ["arguments", json]];
    const { content, isError } = await mcpCall(credential, "tools/call", params, listed.name, ask);
    const link = isError && /^approval_pending: .* open (\S+) /.exec(content[0].text)?.[1];
    return [isError ? notice("bad", "The tool gave an error.") : notice("good", "Done."), ...content.map(showBlock), link && approvalLink(link)];
  };
  const kind = listed.annotations?.readOnlyHint ? "read" : "write";
  return { listed, name: listed.name, group: "Tools", kind, input: listed.inputSchema, run };
}

const textsSchema = (all) => ({
  properties: Object.fromEntries(all.map(({ name, description }) => [name, { type: "string", description }])),
  required: all.filter(({ required }) => required).map(({ name }) => name),
});

function promptEntry(credential, listed) {
  const run = async (json, ask) => {
    const params = [["name", JSON.stringify(listed.name)], ["arguments", json]];
    const { messages } = await mcpCall(credential, "prompts/get", params, listed.name, ask);
    return messages.flatMap(({ role, content }) => [element("h4", {}, role), showBlock(content)]);
  };
  return { listed, name: listed.name, group: "Prompts", kind: "prompt", input: textsSchema(listed.arguments ?? []), run };
}

// Of RFC 6570, a template has only `{name}`, `{+path}` and `{?query,variables}`.
const EXPRESSION = /\{([+?]?)([^}]+)\}/g;

function fillTemplate(template, values) {
  const encode = (value) => encodeURIComponent(value).replace(/[!'()*]/g, (c) => `%${c.charCodeAt(0).toString(16)}`);
  return template.replace(EXPRESSION, (_, operator, names) => {
    if (operator === "?") {
      const given = names.split(",").filter((name) => values[name] !== undefined);
      return given.map((name, index) => `${index ? "&" : "?"}${name}=${encode(values[name])}`).join("");
    }
    if (values[names] === undefined) throw new Error(`${names} needs a value.`);
    return operator ? String(values[names]).split("/").map(encode).join("/") : encode(values[names]);
  });
}

function resourceEntry(credential, listed) {
  const variables = [...(listed.uriTemplate ?? "").matchAll(EXPRESSION)].flatMap(([, operator, names]) =>
    names.split(",").map((name) => ({ name, required: operator !== "?" })),
  );
  const run = async (json, ask) => {
    const uri = listed.uri ?? fillTemplate(listed.uriTemplate, JSON.parse(json));
    const { contents } = await mcpCall(credential, "resources/read", [["uri", JSON.stringify(uri)]], uri, ask);
    return contents.map(showFileContent);
  };
  return { listed, name: listed.name, group: "Resources", kind: "resource", input: textsSchema(variables), run };
}

async function listResources(credential) {
  const resources = [];
  let cursor;
  for (let pages = 0; pages === 0 || (cursor && pages < MAX_RESOURCE_PAGES); pages++) {
    const page = await mcpRequest(credential, "resources/list", cursor ? [["cursor", JSON.stringify(cursor)]] : []);
    resources.push(...page.resources);
    cursor = page.nextCursor;
  }
  const { resourceTemplates } = await mcpRequest(credential, "resources/templates/list");
  return { all: [...resourceTemplates, ...resources], hasMore: Boolean(cursor) };
}

async function readMcp(credential) {
  const { capabilities, instructions } = await mcpRequest(credential, "server/discover");
  const [{ tools, _meta }, resources, { prompts }] = await Promise.all([
    mcpRequest(credential, "tools/list"),
    capabilities.resources ? listResources(credential) : { all: [] },
    capabilities.prompts ? mcpRequest(credential, "prompts/list") : { prompts: [] },
  ]);
  return {
    entries: [
      ...tools.map((listed) => toolEntry(credential, listed)),
      ...resources.all.map((listed) => resourceEntry(credential, listed)),
      ...prompts.map((listed) => promptEntry(credential, listed)),
    ],
    about: [
      instructions && element("details", {}, element("summary", {}, "Instructions"), prose(instructions)),
      resources.hasMore && notice("warn", `Only the first ${resources.all.length} resources are listed.`),
    ],
    whyEmpty: _meta?.["mcp-runtime/no-reach"],
  };
}
