//! Builds a tool's output schema, and decides how its value becomes an object.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::expand::{add_missing, expand};
use super::hidden::HiddenNames;
use super::{Document, Map, list, object, text};
use crate::api::generated::output::{OutputType, Paging};
use crate::api::generated::tool::Tool;

pub(crate) struct OutputPlan {
    pub layout: Layout,
    /// Whether agents see every error of the tool as internal.
    pub hides_errors: bool,
    /// The properties that its deployment takes out.
    pub hidden: HiddenNames,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Nothing,
    Object,
    Page(Paging),
    /// `{"result": ..}`, whose text block is the string itself.
    Text,
    /// `{"result": ..}`, with no schema. The text block of a string is the string itself.
    Untyped,
    /// The value under one name.
    Wrapped(&'static str),
    /// A tuple's parts, each under its name.
    Parts(&'static [&'static str]),
}

impl Layout {
    /// Whether the result's outermost members are the runtime's, and say nothing of the application's data.
    pub(crate) fn has_frame(self) -> bool {
        matches!(self, Self::Page(_) | Self::Text | Self::Untyped | Self::Wrapped("result"))
    }
}

impl OutputPlan {
    /// `()`, `Content` and a type without one have no schema.
    pub(crate) fn new(tool: &Tool) -> Result<(Self, Option<Document>), String> {
        let returns = (tool.returns)();
        let hides_errors = returns.hides_errors;
        let OutputType::Data { schema, is_text, paging } = returns.output else {
            let layout = match (returns.output, tool.outputs) {
                (OutputType::Untyped { .. }, []) => Layout::Untyped,
                (OutputType::Untyped { .. }, [name]) => Layout::Wrapped(name),
                (OutputType::Untyped { .. }, names) => Layout::Parts(names),
                (_, []) => Layout::Nothing,
                _ => return Err("`outputs` names data, and it returns none: remove `outputs`".to_owned()),
            };
            return Ok((Self { layout, hides_errors, hidden: HiddenNames::default() }, None));
        };
        if paging == Some(Paging::Cursor) && !tool.outputs.is_empty() {
            return Err("a `CursorPage` is the whole result: remove `outputs`".to_owned());
        }
        let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
        let schema: Value = schema(&mut generator).into();
        let mut definitions = generator.take_definitions(true);

        let (layout, root) = match (tool.outputs, as_object(&schema, &definitions)) {
            ([], Some(root)) => (paging.map_or(Layout::Object, Layout::Page), root),
            ([], None) => (
                if is_text { Layout::Text } else { Layout::Wrapped("result") },
                named(&["result"], &[schema]),
            ),
            ([name], _) => (Layout::Wrapped(name), named(&[name], &[schema])),
            (names, _) => (Layout::Parts(names), named(names, list(&object(schema), "prefixItems"))),
        };
        // The root's own definition is needed only if the type holds itself.
        let everything = json!([root, definitions]).to_string();
        definitions.retain(|name, _| {
            !name.chars().all(char::is_alphanumeric) || everything.contains(&format!("/$defs/{name}\""))
        });
        Ok((
            Self { layout, hides_errors, hidden: HiddenNames::default() },
            Some(Document { root, definitions }),
        ))
    }
}

/// The schema with its root reference followed, if it says that the value is an object.
fn as_object(schema: &Value, definitions: &Map) -> Option<Map> {
    let expanded = expand(schema, definitions);
    if let [only] = &expanded.alternatives[..] {
        let mut root = only.clone();
        add_missing(&mut root, &expanded.notes);
        root.entry("properties").or_insert_with(|| json!({}));
        return (text(only, "type") == Some("object")).then_some(root);
    }
    // A struct that flattens an enum is an object; an enum is not, whatever its variants are.
    let mut chain = expanded.references.iter().rev().filter_map(|name| definitions.get(name)?.as_object());
    let root = if schema.get("$ref").is_some() { chain.next()? } else { schema.as_object()? };
    (text(root, "type") == Some("object")).then(|| root.clone())
}

fn named(names: &[&str], schemas: &[Value]) -> Map {
    let properties: Map = names.iter().map(|name| (*name).to_owned()).zip(schemas.iter().cloned()).collect();
    object(json!({ "type": "object", "properties": properties, "required": names }))
}
