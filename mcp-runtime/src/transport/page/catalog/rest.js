// The REST routes, from the OpenAPI document beside this page. Calls go to where this page is, whatever prefix a
// proxy has put before it.

const restUrl = (path) => new URL(`.${path}`, location.href);

function fileName(disposition) {
  const encoded = /filename\*=UTF-8''([^;]+)/.exec(disposition)?.[1];
  return encoded ? decodeURIComponent(encoded) : (/filename="([^"]+)"/.exec(disposition)?.[1] ?? "file");
}

// A file is never read as text, which would change its bytes.
async function showResponse(credential, method, response) {
  const isReplay = response.headers.has("Idempotent-Replayed");
  const status = notice(response.ok ? "good" : "bad", `${response.status} ${response.statusText}`, isReplay && ", replayed");
  const head = [quiet(code(`${method} ${response.url}`)), status];
  if (response.headers.has("Content-Disposition")) {
    const name = fileName(response.headers.get("Content-Disposition"));
    return [...head, quiet(response.headers.get("Content-Type")), download(await response.blob(), name)];
  }
  const text = await response.text();
  const { id, approval_url } = (!response.ok || response.status === 202) && isJson(text) ? JSON.parse(text) : {};
  const askAgain = async () => {
    const task = await fetch(restUrl(`/_tasks/${id}`), { headers: credential });
    byId("output").replaceChildren(element("div", {}, await showResponse(credential, "GET", task)));
    byId("output").focus();
  };
  return [...head, text && textBlock(text), approvalLink(approval_url), response.status === 202 && button("Ask for the result", askAgain)];
}

// `given` has the JSON of each field. Those that are parameters are taken out of it.
function restRequest(path, parameters, given) {
  const query = new URLSearchParams();
  const headers = {};
  for (const { field, name, in: location, content } of parameters) {
    const json = given.get(field);
    given.delete(field);
    const text = (own) => (own.startsWith('"') && !content ? JSON.parse(own) : own);
    if (location === "path") {
      // A browser would resolve these, and so reach another route.
      if (json === undefined || ["", ".", ".."].includes(text(json))) throw new Error(`${name} needs a value, other than "." or "..".`);
      path = path.replace(`{${name}}`, () => encodeURIComponent(text(json)));
    } else if (json !== undefined && location === "header") {
      headers[name] = text(json);
    } else if (json !== undefined) {
      for (const item of json.startsWith("[") && !content ? partsOf(json) : [json]) query.append(name, text(item));
    }
  }
  return { path, query, headers };
}

function routeEntry(credential, root, path, method, operation) {
  const body = plain(operation.requestBody?.content["application/json"].schema, root);
  const parameters = operation.parameters.map((parameter) => {
    const isTaken = Object.hasOwn(body.properties ?? {}, parameter.name);
    return { ...parameter, field: isTaken ? `${parameter.name} in the ${parameter.in}` : parameter.name };
  });
  const schemaOf = ({ field, description, schema, content }) => [field, { description, ...(schema ?? content["application/json"].schema) }];
  const required = [...parameters.filter((own) => own.required).map(({ field }) => field), ...(body.required ?? [])];
  const inUrl = parameters.filter((own) => own.in !== "header").map(schemaOf);
  const all = [...inUrl, ...Object.entries(body.properties ?? {}), ...parameters.filter((own) => own.in === "header").map(schemaOf)];
  const input = { ...body, required, properties: Object.fromEntries(all.sort(([a], [b]) => required.includes(b) - required.includes(a))) };

  const run = async (json) => {
    const given = membersOf(json);
    const request = restRequest(path, parameters, given);
    const hasBody = method !== "GET" && method !== "DELETE";
    for (const [name, own] of hasBody ? [] : given) request.query.append(name, own.startsWith('"') ? JSON.parse(own) : own);
    const url = Object.assign(restUrl(request.path), { search: request.query });
    const headers = { ...credential, ...request.headers, ...(hasBody && { "Content-Type": "application/json" }) };
    return showResponse(credential, method, await fetch(url, { method, headers, body: hasBody ? objectJson([...given]) : undefined }));
  };
  const outputSchema = operation.responses["200"]?.content?.["application/json"]?.schema;
  const listed = { name: operation.operationId, description: operation.description, outputSchema: outputSchema && plain(outputSchema, root) };
  return { listed, name: `${method} ${path}`, group: operation.tags[0], kind: operation["x-read-only"] ? "read" : "write", root, input, run };
}

async function readRest(credential) {
  const response = await fetch(restUrl("/openapi.json"), { headers: credential });
  const root = await response.json();
  if (!response.ok) throw new Refusal(response.status, root.detail);
  const routes = Object.entries(root.paths).filter(([path]) => !path.startsWith("/_tasks/"));
  const entries = routes.flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => routeEntry(credential, root, path, method.toUpperCase(), operation)),
  );
  const saved = download(JSON.stringify(root), "openapi.json");
  return { entries, about: [prose(root.info.description), saved] };
}
