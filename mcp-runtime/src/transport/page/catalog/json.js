// Arguments and results stay JSON text, since `JSON.parse` would round an id of 19 digits.

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const tokens = (json) => json.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"{}[\],:]+|[{}[\],:]/g) ?? [];
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";
const objectJson = (members) => `{${members.map(([name, json]) => `${JSON.stringify(name)}:${json}`).join(",")}}`;

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

// A list's items, or an object's keys and values in turn.
function partsOf(json) {
  const parts = [""];
  let depth = 0;
  for (const token of tokens(json).slice(1, -1)) {
    depth += opens(token) - closes(token);
    if (depth === 0 && (token === "," || token === ":")) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts.filter(Boolean);
}

function membersOf(json) {
  const parts = partsOf(json);
  return new Map(parts.flatMap((key, index) => (index % 2 ? [] : [[JSON.parse(key), parts[index + 1]]])));
}

// Text that is no JSON stays as it is.
function indented(text) {
  if (!/^\s*[{[]/.test(text) || !isJson(text)) return text;
  let depth = 0;
  const write = (token, index, all) => {
    const before = all[index - 1];
    depth += opens(before) - closes(token);
    const beginsLine = before === "," || opens(before) !== closes(token);
    return (beginsLine ? `\n${"  ".repeat(depth)}` : before === ":" ? " " : "") + token;
  };
  return tokens(text).map(write).join("");
}
