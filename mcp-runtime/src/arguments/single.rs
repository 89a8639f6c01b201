//! Checks the value of one top-level argument, apart from the others.

use super::check::check;
use super::errors_of_type;
use super::path::{Path, Step};
use crate::json::{Json, MAX_DEPTH};
use crate::schema::input::Input;
use crate::schema::marks::NullMeaning;
use crate::schema::shape::{Object, Shape};

/// Checks a value that the server gives an argument, by the schema and by the type. Gives it repaired.
pub(crate) fn check_value(input: &Input, name: &str, json: &str) -> Result<String, Vec<String>> {
    let error = |what: &str| vec![format!("{name}: {what}")];
    let (root, shape) = property(input, name).ok_or_else(|| error("no such argument"))?;
    let parsed = Json::parse(json, MAX_DEPTH - 1).map_err(|_| error("nested too deeply"))?;
    let path = Path::ROOT.enter(Step::Key(root, name));
    let repaired =
        check(&input.shapes, &[], shape, parsed.root(), &path)?.repaired.unwrap_or_else(|| json.to_owned());
    if repaired == "null" || asks_for_default(&input.shapes[shape], &repaired) {
        return Err(error("this counts as no value"));
    }
    let errors = errors_of_type(input, name, shape, &repaired, &path);
    if errors.is_empty() { Ok(repaired) } else { Err(errors) }
}

pub(super) fn property<'a>(input: &'a Input, name: &str) -> Option<(&'a Object, usize)> {
    input.shapes.roots().find_map(|root| Some((root, root.properties[root.position(name)?].shape)))
}

/// Whether this JSON is how an agent says that it has no value.
pub(super) fn asks_for_default(shape: &Shape, json: &str) -> bool {
    match json {
        "null" => {
            !shape.is_nullable()
                || matches!(shape.null_meaning, NullMeaning::Absent | NullMeaning::ProbablyAbsent)
        }
        "\"\"" | "\"null\"" => !shape.is_free_text() && !shape.offers(json.trim_matches('"')),
        _ => false,
    }
}
