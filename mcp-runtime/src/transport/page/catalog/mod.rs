//! The catalog: the page on which a developer reads what is served, and tries it.
//!
//! It draws itself in the browser, from one of three sources. The scripts are joined into one, in this order.
//!
//! | File | Does |
//! |---|---|
//! | `dom.js`, `json.js` | Make elements; read and write JSON text |
//! | `schema.js`, `form.js` | Put a schema into words; make a form of it |
//! | `run.js`, `list.js` | Run one entry; draw them all |
//! | `file.js` | The source of the command `catalog`: data that is in the page |
//! | `live.js` with `mcp.js` or `rest.js` | The source of a deployment's own URL, and that of `{rest_path}/docs` |
//!
//! No text of the application's may become markup, and the page must load nothing from elsewhere.

use std::sync::LazyLock;

use axum::response::Response;
use maud::{Markup, PreEscaped, html};
use serde_json::Value;

use super::{Inline, add_headers, document, policy, respond};

static STYLE: LazyLock<Inline> =
    LazyLock::new(|| Inline::new(&[include_str!("../page.css"), include_str!("catalog.css")]));
static SCRIPT: LazyLock<Inline> = LazyLock::new(|| {
    Inline::new(&[
        include_str!("dom.js"),
        include_str!("json.js"),
        include_str!("schema.js"),
        include_str!("form.js"),
        include_str!("run.js"),
        include_str!("list.js"),
        include_str!("file.js"),
        include_str!("live.js"),
        include_str!("mcp.js"),
        include_str!("rest.js"),
        include_str!("start.js"),
    ])
});

/// The page of the command `catalog`.
pub(crate) fn of_data(application: &str, version: &str, data: &Value) -> String {
    let top = html! {
        h1 { (application) small { " " (version) " · catalog" } }
        // It has no `<`, so no description can end the element that holds it.
        script type="application/json" id="data" { (PreEscaped(data.to_string().replace('<', "\\u003c"))) }
    };
    document(&format!("{application}: catalog"), &STYLE, Some(&own_policy()), &body("file", &top))
        .into_string()
}

/// A page that reads its `source`, which is `mcp` or `rest`, from the server. `top` stands below its title.
pub(in crate::transport) fn live(source: &str, title: &str, top: &Markup, takes_key: bool) -> Response {
    let top = html! {
        h1 { (title) }
        (top)
        @if takes_key {
            form #credential {
                label for="key" { "A key or an access token" }
                input #key type="password" autocomplete="off" aria-describedby="key-help";
                button { "Use it" }
                p.quiet #key-help { "It is kept only until you leave this page." }
            }
        }
        div #status role="status" {}
    };
    let mut response = respond(document(title, &STYLE, None, &body(source, &top)));
    add_headers(response.headers_mut(), &own_policy(), false);
    response
}

/// A result's images and sounds are shown from their own bytes.
fn own_policy() -> String {
    format!("{} img-src data:; media-src data:; form-action 'none';", policy(&STYLE, &SCRIPT))
}

fn body(source: &str, top: &Markup) -> Markup {
    let is_file = source == "file";
    html! {
        main data-source=(source) {
            (top)
            noscript { p.notice { "The list needs JavaScript." } }
            div #about {}
            div #list hidden {
                (filters(source))
                @if is_file { p #shown-by role="status" {} (legend()) }
                table #matrix aria-label="All that is served" {}
                p #empty hidden { "Nothing matches." }
            }
        }
        dialog aria-labelledby="method" {
            header { h2 #method {} button #close autofocus { "Close" } }
            div #views role="group" aria-label="As served by" {}
            div #view {}
        }
        script type="module" { (PreEscaped(&SCRIPT.text)) }
    }
}

fn filters(source: &str) -> Markup {
    html! {
        search {
            input #words type="search" aria-label="Filter" placeholder="Filter by name or description";
            @if source == "file" { input #property type="search" aria-label="A property of results" placeholder="Who sees a property?"; }
            @if source == "file" { select #deployment aria-label="Deployment" { option value="" { "All deployments" } } }
            select #kind aria-label="Kind" {
                option value="" { "All kinds" }
                option value="read" { "Reads" }
                option value="write" { "Writes" }
                @if source != "rest" { option value="resource" { "Resources" } option value="prompt" { "Prompts" } }
                @if source == "file" { option value="confirm" { "With confirmation" } option value="open" { "Without a scope" } }
            }
            span.quiet #count role="status" {}
        }
    }
}

fn legend() -> Markup {
    let meanings = [
        ("read", "changes nothing"),
        ("write", "changes data"),
        ("resource", "is read by its URI"),
        ("prompt", "starts a conversation"),
        ("confirm", "asks a person first"),
        ("scope", "the caller needs it"),
    ];
    html! {
        ul.legend.quiet aria-label="Legend" {
            @for (kind, meaning) in meanings { li { span.badge.(kind) { (kind) } " " (meaning) } }
            li.absent { " not served" }
        }
    }
}
