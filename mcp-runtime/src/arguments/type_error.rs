//! Formats the error when a parameter's type, or its `validate` function, refuses a value that its
//! schema allows.
//!
//! Most often the type knows more than its schema, as a date does. But the two can also disagree,
//! and then to repeat what the schema expects would ask the agent for just what it sent.

use serde_path_to_error::Segment;

use super::path::{key_step, quote};
use crate::api::generated::codec::LocatedError;
use crate::api::generated::param::{Param, ParamSource};
use crate::api::generated::watch::{ErrorKind, Observation};
use crate::json::{Json, MAX_DEPTH, Node, Type};
use crate::schema::input::Input;
use crate::schema::shape::{Kind, Object, Shape, ShapeId, Shapes};
use crate::text::cut;

/// The most characters that an error repeats of a type's own reason, and of a `validate` function's.
const MAX_REASON: usize = 200;
const MAX_COMPLAINT: usize = 2000;

/// Beside a sensitive value of more bytes than this, a complaint is withheld without a search.
const MAX_SEARCHED: usize = 16 * 1024;

/// The most that a key's pattern may backtrack only to format an error.
const MAX_BACKTRACKING: usize = 256;

/// A parameter's value is refused.
pub(super) struct TypeError {
    /// Empty for a flattened parameter as a whole.
    pub path: String,
    pub reason: String,
}

impl TypeError {
    pub(super) fn line(&self) -> String {
        format!("{}: {}", if self.path.is_empty() { "arguments" } else { &self.path }, self.reason)
    }
}

/// The path of the parameter as a whole.
pub(super) fn path_of(param: &Param) -> String {
    if matches!(param.source, ParamSource::Argument(_)) { key_step(param.name, false) } else { String::new() }
}

/// Says why the type of `param` refuses `json`.
pub(super) fn by_type(
    input: &Input,
    param: &Param,
    json: &str,
    error: &LocatedError,
    seen: &Observation,
) -> TypeError {
    let shapes = &input.shapes;
    let indexed = Json::parse(json, MAX_DEPTH).ok();
    let Spot { path, shape, value, is_hidden } =
        locate(shapes, param, indexed.as_ref().map(Json::root), error);
    let is_hidden = is_hidden || shapes[shape].holds_sensitive;
    let message = error.message();
    let detail = one_line(&message, MAX_REASON);
    let expected = shapes.expectation(shape, 1);
    let is_about_key = is_about_key(json, &error.error);
    let cause = disagreement(shapes, shape, &message, seen).filter(|_| !is_about_key);
    let came = value.map_or_else(|| "a value".to_owned(), quote);
    let reason = match cause {
        // serde's message can quote the value.
        Some(cause) if is_hidden => format!("got a value (hidden), which fits the schema, but {cause}"),
        Some(cause) => format!("got {came}, which fits the schema, but {cause} ({detail})"),
        None if is_hidden => format!("the value (hidden) is not valid, expected {expected}"),
        // serde's own messages name Rust types, which tell an agent nothing here.
        None if is_about_key
            && matches!(seen.last_error, Some(ErrorKind::InvalidType | ErrorKind::InvalidValue)) =>
        {
            "the map does not take this key (wrong form, or out of range)".to_owned()
        }
        None if is_about_key => format!("the map does not take this key ({detail})"),
        None => format!("got {came} ({detail}), expected {expected}"),
    };
    TypeError { path, reason }
}

/// Passes on the `complaint` of the parameter's `validate` function about `json`.
///
/// The agent needs it to correct its call. But validation libraries quote the value that they refuse,
/// so a complaint about a sensitive parameter is searched for its values first.
pub(super) fn by_validate(input: &Input, param: &Param, json: &str, complaint: &str) -> TypeError {
    let reason = if may_reveal(input, param, json, complaint) {
        "the value (hidden) breaks a rule of the tool's, whose message would repeat it".to_owned()
    } else {
        one_line(complaint, MAX_COMPLAINT)
    };
    TypeError { path: path_of(param), reason }
}

fn one_line(text: &str, most: usize) -> String {
    cut(text, most).replace(char::is_control, " ")
}

/// The cause, if the kind of serde's error shows that the type does not read what its schema describes.
fn disagreement(shapes: &Shapes, shape: ShapeId, message: &str, seen: &Observation) -> Option<&'static str> {
    const INTEGER_KEYS: &str = "serde cannot read a map with integer keys inside a tagged or untagged enum \
        or a flattened struct. Only the tool's author can fix that, by giving the map `String` keys";
    const LONG_INTEGERS: &str = "serde cannot read a 128-bit integer inside a tagged or untagged enum or \
        a flattened struct. Only the tool's author can fix that, by giving the field another type";
    const NO_VARIANT: &str = "no variant of its type takes it. A value in it breaks a rule that the \
        schema does not show, or the type's `Deserialize` disagrees with its schema";
    const NO_VARIANT_FOR_KEYS: &str = "no variant of its type takes it. If it has a map with integer \
        keys, serde cannot read that inside an untagged enum, and only the tool's author can fix it, by \
        giving the map `String` keys. Otherwise a value in it breaks a rule that the schema does not show";
    const NOT_OPTIONAL: &str = "its type requires a key that the schema does not. Send that key too, as \
        null if it has no value. The tool's author can fix this with `#[serde(default)]`";
    const OTHER_TYPE: &str = "its type reads something else. The type's `Deserialize` disagrees with its \
        schema, as a `deserialize_with` does that has no `#[schemars(with)]`. Only the tool's author can fix that";

    let reaches = |test: &dyn Fn(&Shape) -> bool| shapes.reach([shape], test);
    let has_integer_keys = reaches(&|shape| shape.objects().any(Object::has_integer_keys));
    let is_as_probed = |shape: &Shape| {
        shape.alternatives.iter().any(|alternative| alternative.facts.refusal.as_deref() == Some(message))
    };
    match seen.last_error? {
        ErrorKind::Custom if seen.has_retried && reaches(&|shape| shape.untagged_layers > 0) => {
            Some(if has_integer_keys { NO_VARIANT_FOR_KEYS } else { NO_VARIANT })
        }
        ErrorKind::Custom if reaches(&is_as_probed) => Some(LONG_INTEGERS),
        ErrorKind::InvalidType if has_integer_keys => Some(INTEGER_KEYS),
        ErrorKind::InvalidType | ErrorKind::UnknownField | ErrorKind::UnknownVariant(_) => Some(OTHER_TYPE),
        ErrorKind::MissingField(_) => Some(NOT_OPTIONAL),
        ErrorKind::Custom | ErrorKind::InvalidValue | ErrorKind::DuplicateField(_) => None,
    }
}

/// The value that a type refuses.
struct Spot<'a> {
    path: String,
    shape: ShapeId,
    value: Option<Node<'a>>,
    is_hidden: bool,
}

/// Follows the error's path through the shapes and the parameter's value, as far as it may be shown.
fn locate<'a>(shapes: &Shapes, param: &Param, whole: Option<Node<'a>>, error: &LocatedError) -> Spot<'a> {
    let mut spot =
        Spot { path: String::new(), shape: Shapes::ROOT, value: whole, is_hidden: param.sensitive };
    if matches!(param.source, ParamSource::Argument(_)) {
        spot.enter(shapes, &Segment::Map { key: param.name.to_owned() });
        spot.value = whole;
    }
    for segment in &error.path {
        if (spot.is_hidden && !spot.path.is_empty()) || !spot.enter(shapes, segment) {
            break;
        }
    }
    spot
}

impl Spot<'_> {
    /// Moves on by one step, if the shapes have a place there.
    fn enter(&mut self, shapes: &Shapes, segment: &Segment) -> bool {
        let inner = shapes[self.shape].alternatives.iter().find_map(|alternative| {
            match (&alternative.kind, segment) {
                (Kind::List(list), Segment::Seq { index }) => {
                    let item = self
                        .value
                        .filter(|value| value.ty() == Type::Array)
                        .and_then(|list| list.items().nth(*index));
                    Some((list.at(*index), format!("[{index}]"), item))
                }
                (Kind::Object(object), Segment::Map { key } | Segment::Enum { variant: key }) => {
                    let property = object.position(key).map(|index| object.properties[index].shape);
                    let shape = property.or_else(|| object.entry(key, |steps| steps <= MAX_BACKTRACKING))?;
                    let mut members = self.value.into_iter().flat_map(Node::members);
                    let member = members.find(|(own, _)| own.string().is_some_and(|own| own == *key));
                    Some((shape, key_step(key, !self.path.is_empty()), member.map(|(_, value)| value)))
                }
                _ => None,
            }
        });
        let Some((shape, step, value)) = inner else { return false };
        self.path.push_str(&step);
        (self.shape, self.value) = (shape, value);
        self.is_hidden |= shapes[shape].sensitive;
        true
    }
}

/// A path does not tell a map's key from its value, but where the decoder stopped does.
fn is_about_key(json: &str, error: &serde_json::Error) -> bool {
    let line = json.lines().nth(error.line().saturating_sub(1)).and_then(|line| line.get(error.column()..));
    line.is_some_and(|rest| rest.strip_prefix('"').unwrap_or(rest).trim_start().starts_with(':'))
        && error.line() > 0
}

fn may_reveal(input: &Input, param: &Param, json: &str, complaint: &str) -> bool {
    if !input.shapes[Shapes::ROOT].holds_sensitive {
        return false;
    }
    // A key that is no property can be an alias of a sensitive one.
    let is_open = |key: &str| {
        input.shapes_of(key).next().is_some() && input.shapes_of(key).all(|shape| !shape.holds_sensitive)
    };
    let Ok(json) = Json::parse(json, MAX_DEPTH) else { return true };
    let secrets: Vec<Node<'_>> = if matches!(param.source, ParamSource::Argument(_)) {
        (!is_open(param.name)).then(|| json.root()).into_iter().collect()
    } else {
        let members = json.root().members();
        members
            .filter(|(key, _)| !key.string().is_some_and(|key| is_open(&key)))
            .map(|(_, value)| value)
            .collect()
    };
    let size: usize = secrets.iter().map(|secret| secret.text().len()).sum();
    size > MAX_SEARCHED
        || (size > 0 && complaint.len() > MAX_SEARCHED)
        || secrets.into_iter().any(|secret| quotes(complaint, secret))
}

/// Whether the complaint has any text or number of this value, as it is or as Rust or JSON escapes it.
fn quotes(complaint: &str, value: Node<'_>) -> bool {
    if value.is_container() {
        return value.items().any(|part| quotes(complaint, part));
    }
    let content = value.string().unwrap_or(value.text().into());
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let escaped = [format!("{content:?}"), serde_json::Value::from(&*content).to_string()].map(unquoted);
    !content.is_empty()
        && (complaint.contains(&*content)
            || escaped.iter().any(|alternative| complaint.contains(alternative)))
}
