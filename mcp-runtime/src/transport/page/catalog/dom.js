// What the other scripts draw with.

const byId = (id) => document.getElementById(id);

// The only way that data reaches the page, and `append` takes a string as text.
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

function button(text, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", act);
  return made;
}

const code = (text) => element("code", {}, text);
const quiet = (...children) => element("p", { class: "quiet" }, ...children);
const badge = (kind, text = kind) => element("span", { class: `badge ${kind}` }, text);
const notice = (tone, ...children) => element("p", { class: `notice ${tone}` }, ...children);
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const codeSpans = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? code(part) : part));
const prose = (text) => text && element("p", { class: "prose" }, codeSpans(text));

// Facts without a value are left out.
function facts(all) {
  const known = Object.entries(all).filter(([, value]) => value);
  return element("dl", { class: "facts" }, known.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}
