//! The schemas of a resource or a prompt, for the contract and the catalog.
//!
//! No client is sent these. They are built as a tool's are, and so say some things that hold only for
//! a tool, which this file takes out.

use serde_json::{Value, json};

use super::operation::Operation;
use crate::schema::expand::{expand, is_null};
use crate::schema::output::Layout;
use crate::schema::{Document, Map, Schemas, object, text};

/// The arguments that a client can give, and the data of a resource that returns data.
pub(crate) fn schemas(operation: &Operation) -> Schemas {
    let Schemas { mut input, output } = operation.schemas();
    let Some(resource) = operation.resource() else { return Schemas { input, output: None } };
    // A method that is also a tool can have optional arguments which its URI does not offer.
    if let Some(Value::Object(properties)) = input.root.get_mut("properties") {
        properties.retain(|name, _| resource.uri.variables().any(|variable| variable == name));
    }
    let output = match operation.output.layout {
        Layout::Nothing | Layout::Text | Layout::Untyped => None,
        Layout::Object | Layout::Page(_) | Layout::Parts(_) => output,
        Layout::Wrapped(name) => output.and_then(|wrapper| unwrapped(wrapper, name)),
    };
    Schemas { input, output }
}

/// A resource's value goes out without a wrapper, and its `None` is not-found and never `null`.
/// Gives nothing for a value that is text.
fn unwrapped(wrapper: Document, name: &str) -> Option<Document> {
    let Document { root, definitions } = wrapper;
    let mut forms: Vec<Map> = expand(root.get("properties")?.get(name)?, &definitions).alternatives;
    forms.retain(|form| !is_null(form));
    if forms.iter().all(|form| text(form, "type") == Some("string")) {
        return None;
    }
    let root = if forms.len() == 1 { forms.remove(0) } else { object(json!({ "anyOf": forms })) };
    Some(Document { root, definitions })
}
