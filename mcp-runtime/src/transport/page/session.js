// Keeps the page secret after a sign-in, or else fetches this page again with it. See session.rs.
const status = document.getElementById("session");
const { storage, secret, next } = status.dataset;
const name = `mcp-page-secret ${storage}`;

async function load() {
  if (secret) {
    localStorage.setItem(name, secret);
    return location.replace(next);
  }
  const headers = { Accept: "text/html", "Mcp-Page-Secret": localStorage.getItem(name) ?? "none" };
  const response = await fetch(location.href, { headers });
  if (response.headers.has("Location")) return location.replace(response.headers.get("Location"));
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = page.title;
  document.body.replaceWith(page.body);
}

load().catch((error) => {
  status.textContent = `This page could not be shown. Allow this site to store data, and reload it. (${error.message})`;
});
