//! From the JSON that an agent sent to the values of a method's parameters.
//!
//! [`decode`] passes the arguments through these stages, each of which can refuse the call:
//!
//! 1. `check` holds the JSON to the tool's schema, and repairs what has exactly one reading. It keeps
//!    which variant each value is in a `reading`, so that no later stage has to find that out again.
//! 2. `cost` bounds the time and the memory that serde can take over the repaired JSON.
//! 3. `bind` hands the JSON to the parameters' types, and to their `validate` functions. `type_error`
//!    formats what those refuse.
//! 4. `dropped` refuses a key that serde has passed over without a word, and `guarded` a bound name in a map.
//!
//! Where the config renames or binds arguments, [`presets`] comes first. Where a person fills them in, so does `blank`.
//!
//! What is left is [`Arguments`]. `canonical` reads from it the values that the method gets, for
//! the question that a person is `shown` and for the `fingerprint` that recognises a repeated call.
//! [`redact`] writes the arguments as they were sent, without what is sensitive, for the audit log.
//!
//! This folder must never:
//!
//! - guess: a value that could be read in two ways, or only by rounding, is refused;
//! - repeat a sensitive value in a refusal;
//! - decode a made-up value: what a type takes beyond its schema is learnt at load, in `schema/probe.rs`;
//! - start work that it has not bounded, as nothing can stop a decoding;
//! - change a fingerprint or the text of a question, as stores have both.

mod bind;
mod blank;
mod canonical;
mod check;
mod cost;
mod dropped;
mod fingerprint;
pub(crate) mod guarded;
mod path;
pub(crate) mod presets;
mod reading;
pub(crate) mod redact;
mod shown;
pub(crate) mod single;
#[cfg(test)]
mod tests;
mod type_error;

use std::sync::Arc;

use self::bind::Member;
pub(crate) use self::bind::ParamValues;
use self::check::verdict::MAX_ERRORS;
use self::check::{Checked, check, fast_path};
use self::path::{Path, Step};
use self::reading::Reading;
pub(crate) use self::shown::ShownArgument;
use crate::cursor::Cursors;
use crate::json::{Json, JsonText, MAX_DEPTH, Node, Type};
use crate::schema::added::POLL_ID;
use crate::schema::input::{Input, Owner};
use crate::schema::shape::{ShapeId, Shapes};

/// A call's arguments, as JSON and as the values of the parameters.
pub(crate) struct Decoded {
    pub arguments: Arguments,
    pub params: ParamValues,
}

/// A call's arguments, once they are repaired and valid.
#[derive(Clone)]
pub(crate) struct Arguments {
    /// As a JSON object.
    pub json: Arc<str>,
    /// `json` as it was checked, before the top-level arguments in `left_out` were taken from it.
    checked: Arc<str>,
    left_out: Option<Arc<[String]>>,
    /// Of `checked`. `None` after the fast path, which takes only what can be read in one way.
    reading: Option<Arc<Reading>>,
    /// The top-level arguments that the deployment's config has supplied.
    supplied: Option<Arc<[String]>>,
    is_repaired: bool,
    /// `json` with `null` for each placeholder that was sent, if any was. Only the exact fingerprint reads it.
    with_nulls: Option<Arc<str>>,
}

impl Arguments {
    fn new(json: Arc<str>, reading: Option<Arc<Reading>>, is_repaired: bool) -> Self {
        Self {
            checked: json.clone(),
            json,
            left_out: None,
            reading,
            supplied: None,
            is_repaired,
            with_nulls: None,
        }
    }

    /// The same arguments, less the one at the top level that has this name.
    pub(crate) fn without(&self, name: &str) -> Self {
        self.without_all(&[name.to_owned()])
    }

    /// The same arguments, less the config's defaults and fixed values. A value that is bound to the caller
    /// stays, as it comes with the request and says whom the call is for.
    pub(crate) fn as_sent(&self) -> Self {
        self.supplied.as_ref().map_or_else(|| self.clone(), |supplied| self.without_all(supplied))
    }

    /// Whether anything was repaired. If so, release 0.1.0 may have made other JSON of the same request.
    pub(crate) fn is_repaired(&self) -> bool {
        self.is_repaired
    }

    fn without_all(&self, names: &[String]) -> Self {
        let is_named = |key: Node<'_>| key.string().is_some_and(|key| names.iter().any(|name| *name == key));
        let remove = |text: &Arc<str>| {
            let Ok(json) = Json::parse(text, MAX_DEPTH) else { return text.clone() };
            let kept = json.root().members().filter(|(key, _)| !is_named(*key));
            let members: Vec<_> =
                kept.map(|(key, value)| format!("{}:{}", key.text(), value.text())).collect();
            format!("{{{}}}", members.join(",")).into()
        };
        Self {
            json: remove(&self.json),
            with_nulls: self.with_nulls.as_ref().map(remove),
            left_out: Some([self.left_out.as_deref().unwrap_or_default(), names].concat().into()),
            ..self.clone()
        }
    }
}

/// `ignored` has the top-level keys to drop, unless the tool takes them.
///
/// It fails with the validation errors, each of which is a path, a colon and what is wrong there.
pub(crate) fn decode(
    input: &Input,
    ignored: &[String],
    sent: Option<&JsonText>,
) -> Result<Decoded, Vec<String>> {
    let without_blanks = sent.and_then(|sent| blank::remove(input, sent));
    let sent = without_blanks.as_ref().or(sent);
    let usual = sent.filter(|_| !input.shapes.has_optional_groups).and_then(|sent| {
        Some((sent, fast_path::members(&input.shapes, sent, |name, json| Member::named(input, name, json))?))
    });
    let decoded = match usual {
        Some((sent, members)) => decode_valid(input, sent, &members),
        None => check_and_decode(input, ignored, sent),
    };
    let mut decoded = decoded.map_err(|errors| refuse(&errors))?;
    // A poll is the same call as the one that it waits for.
    if input.takes_poll_id {
        decoded.arguments = decoded.arguments.without(POLL_ID);
    }
    if let Some(cursors) = &input.cursors {
        read_cursor(input, cursors, &mut decoded)?;
    }
    Ok(decoded)
}

/// A key means a place only in one order of one list, so a cursor holds only with the arguments of its call.
fn read_cursor(input: &Input, cursors: &Cursors, decoded: &mut Decoded) -> Result<(), Vec<String>> {
    const WRONG_CURSOR: &str = "cursor: this is no cursor of this tool for these arguments; send the `next_cursor` \
        of the last page exactly as it came, with the same other arguments, or leave `cursor` out to start again";
    // An agent can read a cursor, so not even a hash of a secret goes into it.
    let is_left_out = |(name, owner): &(&String, &Owner)| {
        matches!(owner, Owner::Runtime(_)) || input.shapes_of(name).any(|shape| shape.holds_sensitive)
    };
    let left_out: Vec<String> =
        input.owners.iter().filter(is_left_out).map(|(name, _)| name.clone()).collect();
    let ParamValues { added, cursor, .. } = &mut decoded.params;
    added.query = decoded.arguments.without_all(&left_out).hash_without_defaults(input);
    if let Some(cursor) = cursor {
        added.after = Some(cursors.read(&added.query, cursor).ok_or_else(|| vec![WRONG_CURSOR.to_owned()])?);
    }
    Ok(())
}

/// Decodes arguments that the fast path has found valid, and whose `members` it has given.
fn decode_valid(input: &Input, sent: &JsonText, members: &[Member<'_>]) -> Result<Decoded, Vec<String>> {
    // Every test and fuzz run holds the fast path to the checker.
    debug_assert!(check::finds_valid(&input.shapes, sent));
    if input.shapes.has_buffers {
        let json = Json::index(sent, MAX_DEPTH).map_err(|_| too_deep())?;
        cost::check(&input.shapes, &Reading::default(), Shapes::ROOT, &json)?;
    }
    Ok(Decoded {
        params: bind::bind(input, members, &[])?,
        arguments: Arguments::new(sent.shared(), None, false),
    })
}

fn check_and_decode(
    input: &Input,
    ignored: &[String],
    sent: Option<&JsonText>,
) -> Result<Decoded, Vec<String>> {
    let sent = match sent.filter(|raw| !matches!(raw.get(), "null" | "\"\"")) {
        Some(raw) => Json::index(raw, MAX_DEPTH),
        None => Json::parse("{}", MAX_DEPTH),
    };
    let sent = sent.map_err(|_| too_deep())?;
    let check_root = |json: &Json<'_>| check(&input.shapes, ignored, Shapes::ROOT, json.root(), &Path::ROOT);
    let checked =
        check_root(&sent).map_err(|errors| [errors, errors_of_types(input, sent.root())].concat())?;
    let Some(repaired) = &checked.repaired else { return decode_checked(input, &sent, checked, false) };
    // A reading goes by the nodes of one text, so the repaired text gets its own.
    let repaired = Json::parse(repaired, MAX_DEPTH).map_err(|_| too_deep())?;
    let mut decoded = decode_checked(input, &repaired, check_root(&repaired)?, true)?;
    if checked.has_placeholders {
        decoded.arguments.with_nulls =
            check::with_null_placeholders(&input.shapes, ignored, sent.root()).map(Arc::from);
    }
    Ok(decoded)
}

fn decode_checked(
    input: &Input,
    json: &Json<'_>,
    checked: Checked,
    is_repaired: bool,
) -> Result<Decoded, Vec<String>> {
    let Checked { mut reading, assumptions, .. } = checked;
    let decodings = cost::check(&input.shapes, &reading, Shapes::ROOT, json)?;
    bind::confirm_entries(input, &mut reading, json.root())?;
    let members = bind::members(input, &reading, json.root(), |value| value.text().into());
    let params = bind::bind(input, &members, &assumptions)?;
    dropped::refuse(input, &reading, json.root(), decodings)?;
    Ok(Decoded {
        params,
        arguments: Arguments::new(json.root().text().into(), Some(reading.into()), is_repaired),
    })
}

fn too_deep() -> Vec<String> {
    vec![format!("arguments: nested too deeply; the limit is {MAX_DEPTH} levels")]
}

/// When the schema refuses some arguments, finds what the types refuse of the others, so that the
/// agent learns of all its mistakes at once.
fn errors_of_types(input: &Input, sent: Node<'_>) -> Vec<String> {
    let (Some(root), Type::Object) = (input.shapes.roots().next(), sent.ty()) else {
        return Vec::new();
    };
    let mut is_done = vec![false; root.properties.len()];
    let mut errors = Vec::new();
    for (key, value) in sent.members() {
        let Some(index) = key.string().and_then(|name| root.position(&name)) else { continue };
        let property = &root.properties[index];
        let path = Path::ROOT.enter(Step::Key(root, &property.name));
        if !std::mem::replace(&mut is_done[index], true)
            && input.named_param(&property.name).is_some()
            && let Ok(checked) = check(&input.shapes, &[], property.shape, value, &path.silenced())
        {
            let json = checked.repaired.as_deref().unwrap_or(value.text());
            errors.extend(errors_of_type(input, &property.name, property.shape, json, &path));
        }
    }
    errors
}

/// What the type of the top-level argument `name` refuses of `json`, which needs no repair.
fn errors_of_type(input: &Input, name: &str, id: ShapeId, json: &str, path: &Path<'_>) -> Vec<String> {
    let errors = || {
        let indexed = Json::parse(json, MAX_DEPTH).map_err(|_| too_deep())?;
        let checked = check(&input.shapes, &[], id, indexed.root(), path)?;
        cost::check(&input.shapes, &checked.reading, id, &indexed)?;
        Ok(bind::errors_of(input, Member::named(input, name, json), &checked.assumptions))
    };
    errors().unwrap_or_else(|errors| errors)
}

/// As many of these errors as one refusal lists.
fn refuse(errors: &[String]) -> Vec<String> {
    let more = (errors.len() > MAX_ERRORS)
        .then(|| format!("and more; only the first {MAX_ERRORS} errors are listed"));
    errors.iter().take(MAX_ERRORS).cloned().chain(more).collect()
}
