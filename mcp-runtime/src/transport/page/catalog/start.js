// Where the catalog comes from is the server's choice.

const sources = { file: showFile, mcp: () => showLive(readMcp), rest: () => showLive(readRest) };
sources[document.querySelector("main").dataset.source]();
