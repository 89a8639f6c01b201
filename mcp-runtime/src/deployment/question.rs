//! What a person is asked before a tool runs.

use crate::config::problem::nearest;
use crate::schema::Document;
use crate::schema::shape::{Kind, Shapes};

pub struct Question {
    /// As it was written.
    pub source: String,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    /// Its name, and the JSON of its default.
    Argument(String, Option<String>),
}

impl Question {
    /// Fails with the mistake and its fix.
    pub fn new(source: &str, shapes: &Shapes, schema: &Document) -> Result<Self, String> {
        const FORM: &str = "write a question, with each argument as `{name}`, and `{{` or `}}` for a brace";
        let (mut pieces, mut rest) =
            (Vec::new(), Some(source).filter(|text| !text.trim().is_empty()).ok_or(FORM)?);
        while let Some(at) = rest.find(['{', '}']) {
            if rest[at..].starts_with("{{") || rest[at..].starts_with("}}") {
                pieces.push(Piece::Text(rest[..=at].to_owned()));
                rest = &rest[at + 2..];
            } else {
                let (name, after) =
                    rest[at..].strip_prefix('{').and_then(|open| open.split_once('}')).ok_or(FORM)?;
                pieces.extend([Piece::Text(rest[..at].to_owned()), argument(name, shapes, schema)?]);
                rest = after;
            }
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self { source: source.to_owned(), pieces })
    }

    /// `show` is given an argument's name and default.
    pub fn fill(&self, show: impl Fn(&str, Option<&str>) -> String) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Argument(name, default) => show(name, default.as_deref()),
        };
        self.pieces.iter().map(piece).collect()
    }
}

fn argument(name: &str, shapes: &Shapes, schema: &Document) -> Result<Piece, String> {
    let roots = shapes[Shapes::ROOT].forms.iter();
    let all: Vec<_> = roots
        .flat_map(|form| if let Kind::Object(root) = &form.kind { &root.properties[..] } else { &[] })
        .collect();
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
    let default = schema.root.get("properties").and_then(|all| all.get(name)?.get("default"));
    Ok(Piece::Argument(name.to_owned(), default.map(ToString::to_string)))
}
