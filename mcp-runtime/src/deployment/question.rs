//! What a person is asked before a tool runs.

use crate::config::problem::nearest;
use crate::schema::expand::expand;
use crate::schema::shape::Shapes;
use crate::schema::{Document, entries};

/// The name by which a question quotes the result of the dry run.
const PREVIEW: &str = "preview";

/// The text of a `confirm`, split at the places where arguments go.
pub(crate) struct ConfirmTemplate {
    /// As it was written.
    pub source: String,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    /// The name of a top-level argument, whose value stands here.
    Argument(String),
    /// The keys that lead to a value in the result of the dry run.
    Preview(Vec<String>),
}

impl ConfirmTemplate {
    /// Fails with the mistake and its fix. `preview` is the schema of the result, if the tool has `preview`.
    pub(crate) fn new(source: &str, shapes: &Shapes, preview: Option<&Document>) -> Result<Self, String> {
        const FORM: &str = "write a question, with each argument as `{name}`, and `{{` or `}}` for a brace";
        let mut pieces = Vec::new();
        let mut rest = Some(source).filter(|text| !text.trim().is_empty()).ok_or(FORM)?;
        while let Some(at) = rest.find(['{', '}']) {
            if rest[at..].starts_with("{{") || rest[at..].starts_with("}}") {
                pieces.push(Piece::Text(rest[..=at].to_owned()));
                rest = &rest[at + 2..];
            } else {
                let (name, after) =
                    rest[at..].strip_prefix('{').and_then(|open| open.split_once('}')).ok_or(FORM)?;
                let mut path = name.split('.');
                let value = match (path.next(), preview) {
                    (Some(PREVIEW), Some(result)) => {
                        preview_value(path.map(str::to_owned).collect(), result)?
                    }
                    (Some(PREVIEW), None) if name != PREVIEW => argument(name, shapes).map_err(|_| {
                        format!("`{{{name}}}` quotes a dry run: add `preview` to the tool's attribute")
                    })?,
                    _ => argument(name, shapes)?,
                };
                pieces.extend([Piece::Text(rest[..at].to_owned()), value]);
                rest = after;
            }
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self { source: source.to_owned(), pieces })
    }

    /// The question's text, with what `argument` gives for each argument's name, and `preview` for each path in the preview.
    pub(crate) fn fill(
        &self,
        argument: impl Fn(&str) -> String,
        preview: impl Fn(&[String]) -> String,
    ) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Argument(name) => argument(name),
            Piece::Preview(path) => preview(path),
        };
        self.pieces.iter().map(piece).collect()
    }
}

/// Fails unless the result can have a value below these keys.
fn preview_value(path: Vec<String>, result: &Document) -> Result<Piece, String> {
    let mut schemas = vec![serde_json::Value::from(result.root.clone())];
    for key in &path {
        let alternatives: Vec<_> =
            schemas.iter().flat_map(|schema| expand(schema, &result.definitions).alternatives).collect();
        let properties = || alternatives.iter().flat_map(|alternative| entries(alternative, "properties"));
        schemas = properties().filter(|(name, _)| *name == key).map(|(_, schema)| schema.clone()).collect();
        if schemas.is_empty() {
            let advice = nearest(key, properties().map(|(name, _)| name.as_str()));
            return Err(format!("its result has no property `{key}` there: {advice}"));
        }
    }
    Ok(Piece::Preview(path))
}

/// Fails unless the tool has an argument of this name that may be shown.
fn argument(name: &str, shapes: &Shapes) -> Result<Piece, String> {
    let all: Vec<_> = shapes.roots().flat_map(|root| &root.properties).collect();
    let mut named = all.iter().filter(|property| property.name == name).peekable();
    if named.peek().is_none() {
        return Err(format!(
            "it has no argument `{name}`: {}",
            nearest(name, all.iter().map(|property| property.name.as_str()))
        ));
    }
    if named.any(|property| shapes[property.shape].holds_sensitive) {
        return Err(format!("`{name}` is sensitive: leave it out of the question"));
    }
    Ok(Piece::Argument(name.to_owned()))
}
