// A catalog that is read from the server, with no credential or with a pasted one. That is kept only in memory.

// People paste a key with its scheme, with the header's name, or in quotes. A host can have a scheme of its own.
function authorizationHeaders(pasted) {
  const text = pasted.replace(/^[\s"']*(authorization:)?\s*(bearer\s+)*|[\s"']+$/gi, "");
  if (/[^\x20-\x7e]/.test(text)) throw new Error("This is no key, as it has characters that no key has. Copy it again.");
  return text ? { Authorization: text.includes(" ") ? text : `Bearer ${text}` } : {};
}

class Refusal extends Error {
  constructor(status, reason) {
    super(reason.trim().replace(/^./, (first) => first.toUpperCase()));
    this.status = status;
  }
}

// `read` takes the headers of a credential, and gives `entries`, what to show `about` them, and why there are none.
function showLive(read) {
  let latest;
  const load = async (pasted) => {
    const own = (latest = Symbol());
    const show = (status, { entries = [], about = [] } = {}) => {
      if (own !== latest) return;
      byId("status").replaceChildren(status);
      byId("about").replaceChildren(element("div", {}, about));
      drawList(["Kind"], entries.map(({ listed, ...entry }) => ({ ...entry, served: new Map([["Kind", { listed }]]) })));
    };
    show(quiet("Loading…"));
    try {
      const found = await read(authorizationHeaders(pasted));
      const nothing = found.whyEmpty ?? `${pasted ? "This key is valid, but it" : "This caller"} lacks the scopes for all that is here.`;
      show(found.entries.length ? "" : notice("warn", nothing), found);
    } catch (error) {
      // The first try has no key, and its refusal is no mistake of the person's.
      show(error.status === 401 && !pasted ? quiet("Enter a key to see what its holder gets.") : notice("bad", error.message));
    }
  };
  byId("credential")?.addEventListener("submit", (event) => {
    event.preventDefault();
    load(byId("key").value.trim());
  });
  load("");
}
