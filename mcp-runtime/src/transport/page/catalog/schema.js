// Describes a JSON Schema in words.

const LIMITS = {
  const: "always",
  default: "default",
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  exclusiveMaximum: "below",
  multipleOf: "multiple of",
  minLength: "min length",
  maxLength: "max length",
  minItems: "min items",
  maxItems: "max items",
  minProperties: "min keys",
  maxProperties: "max keys",
  pattern: "pattern",
};

const isSchema = (value) => typeof value === "object" && value !== null;
const alternatives = (schema) => schema.anyOf ?? schema.oneOf ?? [];

function typeOf(schema) {
  if (schema === false) return "nothing";
  if (schema.$ref) return schema.$ref === "#" ? "the whole, again" : schema.$ref.split("/").pop();
  if (!schema.type) return [...new Set(alternatives(schema).map(typeOf))].join(" or ") || "any";
  const name = (type) => {
    if (type === "array" && schema.items) return `list of ${typeOf(schema.items).replace(/.* or .*/, "($&)")}`;
    return type === "string" && schema.format ? `string (${schema.format})` : type;
  };
  return [schema.type].flat().map(name).join(" or ");
}

function limits(schema) {
  const values = (label, list) =>
    list?.length && [`${label} `, ...list.flatMap((value, index) => [index && ", ", code(JSON.stringify(value))])];
  const parts = [
    values("one of", schema.enum),
    ...Object.entries(LIMITS).map(([key, label]) => schema[key] !== undefined && values(label, [schema[key]])),
    values("for example", schema.examples),
    schema.uniqueItems && ["no repeats"],
    schema.deprecated && ["deprecated"],
  ].filter(Boolean);
  return parts.length && quiet(parts.flatMap((part, index) => [index && " · ", ...part]));
}

function schemaField(label, schema, required) {
  const type = element("span", { class: "type" }, typeOf(schema));
  const head = element("div", { class: "member" }, label, type, required && element("b", {}, "required"));
  return element("li", {}, head, explain(schema));
}

// Everything but the type. A `$ref` is named and not followed, so recursive types end.
function explain(schema) {
  if (!isSchema(schema)) return [];
  const forms = alternatives(schema).filter((form) => form.type !== "null");
  const required = (name) => schema.required?.includes(name) ?? false;
  const names = Object.keys(schema.properties ?? {}).sort((a, b) => required(b) - required(a));
  const fields = [
    ...names.map((name) => schemaField(code(name), schema.properties[name], required(name))),
    ...(schema.prefixItems ?? []).map((item, index) => schemaField(`Item ${index + 1}`, item)),
    ...Object.entries(schema.patternProperties ?? {}).map(([keys, value]) => schemaField(`Keys like ${keys}`, value)),
    ...(isSchema(schema.additionalProperties) ? [schemaField("Any key", schema.additionalProperties)] : []),
    ...(forms.length > 1 ? forms.map((form, index) => schemaField(index ? "Or" : "Either", form)) : []),
  ];
  const inner = [schema.items, forms.length === 1 && forms[0], ...(schema.allOf ?? [])];
  return [
    prose(schema.description),
    limits(schema),
    fields.length && element("ul", { class: "members" }, fields),
    ...inner.flatMap(explain),
  ].filter(Boolean);
}

// What a `$ref` names. `root` is the document that the schema is in.
const referredTo = (reference, root) =>
  reference
    .split("/")
    .slice(1)
    .reduce((inner, key) => inner?.[decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")], root);

// Those that the schema refers to, at any depth.
function namedTypes(schema, root, found = new Map()) {
  if (!isSchema(schema)) return found;
  const name = typeof schema.$ref === "string" && schema.$ref !== "#" && typeOf(schema);
  if (name && !found.has(name)) {
    const type = referredTo(schema.$ref, root) ?? true;
    namedTypes(type, root, found.set(name, type));
  }
  for (const inner of Object.values(schema)) namedTypes(inner, root, found);
  return found;
}

function schemaSection(title, schema, root, otherwise) {
  const parts = explain(schema);
  const types = [...namedTypes(schema, root)].map(([name, type]) => schemaField(code(name), type));
  return element(
    "section",
    { "aria-label": title },
    element("h3", {}, title),
    parts.length ? parts : quiet(otherwise),
    types.length && [element("h4", {}, "Named types"), element("ul", { class: "members" }, types)],
  );
}
