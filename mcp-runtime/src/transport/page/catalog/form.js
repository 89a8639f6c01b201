// Makes a form of a JSON Schema. Nothing is filled in beforehand, and an empty field is not sent.
//
// A control is its `node`, and `read()`, which gives its JSON text or `undefined`.

const MAX_FORM_DEPTH = 8;
let fieldsMade = 0;

// The schema without its references, and without the `null` of an optional value.
function plain(schema, root) {
  for (let step = 0; step < MAX_FORM_DEPTH && isSchema(schema); step++) {
    const { $ref, allOf, anyOf, oneOf, ...own } = schema;
    const forms = (anyOf ?? oneOf ?? []).filter((form) => form.type !== "null");
    if ($ref) schema = { ...referredTo($ref, root), ...own };
    else if (allOf?.length === 1) schema = { ...allOf[0], ...own };
    else if (forms.length === 1 && !own.properties) schema = { ...forms[0], ...own };
    else break;
  }
  if (!isSchema(schema)) return {};
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? types[0] : types.includes("string") ? "string" : undefined };
}

// Each with its value and its title. `undefined` if other values will do too.
function choicesOf(schema) {
  if (schema.type === "boolean") return [[true, "yes"], [false, "no"]];
  if (schema.enum) return schema.enum.filter((value) => value !== null).map((value) => [value, String(value)]);
  if (schema.const !== undefined) return [[schema.const, schema.title ?? String(schema.const)]];
  const ofForms = alternatives(schema).filter((form) => form.type !== "null").map(choicesOf);
  return ofForms.length && ofForms.every(Boolean) ? ofForms.flat() : undefined;
}

function control(schema, root, { name, isRequired, depth }) {
  const choices = choicesOf(schema);
  if (choices) {
    const options = choices.map(([value, title]) => element("option", { value: JSON.stringify(value) }, title));
    const node = element("select", {}, element("option", { value: "" }), options);
    return { node, read: () => node.value || undefined };
  }
  if (depth < MAX_FORM_DEPTH && schema.type === "array" && isSchema(schema.items) && !schema.prefixItems) {
    return listControl(schema, root, { name, isRequired, depth });
  }
  if (depth < MAX_FORM_DEPTH && schema.properties && !alternatives(schema).length) {
    return isRequired ? objectControl(schema, root, depth) : optionalControl(schema, root, { name, depth });
  }
  return textControl(schema, name);
}

function textControl(schema, name) {
  const isNumber = schema.type === "integer" || schema.type === "number";
  const isScalar = isNumber || schema.type === "string";
  const isLine = isNumber || (isScalar && (schema.format || schema.pattern || schema.maxLength <= 300));
  const attributes = { autocomplete: "off", spellcheck: "false", placeholder: isScalar ? "" : "JSON" };
  const node = isLine ? element("input", attributes) : element("textarea", { rows: 1, ...attributes });
  const read = () => {
    if (node.value === "") return undefined;
    if (isNumber && NUMBER.test(node.value.trim())) return node.value.trim();
    if (isScalar) return JSON.stringify(node.value);
    if (!isJson(node.value)) throw new Error(`${name} is not JSON. A text needs its quotes.`);
    return node.value;
  };
  return { node, read };
}

function objectControl(schema, root, depth) {
  // A flattened enum has its fields in its variants.
  const ofVariants = alternatives(schema).flatMap((form) => Object.entries(plain(form, root).properties ?? {}));
  const ofVariant = ([name, all]) => [name, all.length > 1 ? { anyOf: all.map(([, own]) => own) } : all[0][1]];
  const properties = [...Object.entries(schema.properties ?? {}), ...[...Map.groupBy(ofVariants, ([name]) => name)].map(ofVariant)];
  const fields = properties.map(([name, own]) =>
    formField(own, root, { name, isRequired: schema.required?.includes(name) ?? false, depth: depth + 1 }),
  );
  const read = () => objectJson(fields.map((field) => [field.name, field.read()]).filter(([, json]) => json !== undefined));
  return { node: element("div", { class: "group" }, fields.map((field) => field.node)), read };
}

function optionalControl(schema, root, { name, depth }) {
  let inner;
  const toggle = button(`Give ${name}`, () => {
    inner = inner ? undefined : objectControl(schema, root, depth);
    toggle.textContent = inner ? `Leave out ${name}` : `Give ${name}`;
    node.replaceChildren(toggle, inner?.node ?? "");
    toggle.focus();
  });
  const node = element("div", {}, toggle);
  return { node, read: () => inner?.read() };
}

function listControl(schema, root, { name, isRequired, depth }) {
  const items = new Set();
  const add = button(`Add to ${name}`, () => {
    const item = formField(schema.items, root, { name: `Item of ${name}`, isRequired: true, depth: depth + 1 });
    const remove = () => {
      items.delete(item);
      item.node.remove();
      add.focus();
    };
    item.node.append(button("Remove", remove));
    items.add(item);
    add.before(item.node);
    item.node.querySelector("input, select, textarea, button").focus();
  });
  const read = () => (items.size || isRequired ? `[${[...items].map((item) => item.read() ?? '""').join(",")}]` : undefined);
  return { node: element("div", { class: "group" }, add), read };
}

function formField(written, root, property) {
  const schema = plain(written, root);
  const { node, read } = control(schema, root, property);
  const id = `field-${fieldsMade++}`;
  const label = [schema.title ?? property.name, !property.isRequired && element("span", { class: "quiet" }, " (optional)")];
  // The list of choices shows them, and a portable schema's description has its default.
  const rules = limits({ ...schema, enum: undefined, ...(schema.description?.includes("Default:") && { default: undefined }) });
  const help = element("div", { id: `${id}-help`, class: "quiet" }, prose(schema.description), rules);
  if (node.localName === "div") {
    return { name: property.name, read, node: element("fieldset", { class: "field" }, element("legend", {}, label), help, node) };
  }
  node.id = id;
  node.setAttribute("aria-describedby", help.id);
  return { name: property.name, read, node: element("div", { class: "field" }, element("label", { for: id }, label), help, node) };
}

// The fields of an object, or else a box for its JSON, which can also say `null`.
function argumentsControl(schema, root) {
  const fields = objectControl(plain(schema, root), root, 0);
  const box = element("textarea", { rows: 6, spellcheck: "false", "aria-label": "The arguments as JSON" });
  const asJson = element("div", { class: "field", hidden: "" }, box);
  const toggle = element("input", { type: "checkbox" });
  toggle.addEventListener("change", () => {
    fields.node.hidden = toggle.checked;
    asJson.hidden = !toggle.checked;
    try {
      box.value = indented(fields.read());
    } catch {
      box.value = "{}";
    }
  });
  const read = () => {
    if (!toggle.checked) return fields.read();
    if (!isJson(box.value) || !box.value.trim().startsWith("{")) throw new Error("The arguments are not a JSON object.");
    return box.value;
  };
  return { node: element("div", {}, fields.node, asJson, element("label", { class: "choice quiet" }, toggle, "Write JSON")), read };
}
