//! From the JSON that an agent sent to the values of a method's parameters.
//!
//! [`decode`] passes the arguments through these stages, each of which can refuse the call:
//!
//! 1. `check` holds the JSON to the tool's schema, and repairs what has exactly one reading. What
//!    the schema does not say, such as aliases, it learns by a `trial` of the parameter's own type.
//! 2. `cost` estimates the time and the memory that serde would take over the repaired JSON.
//! 3. `bind` hands the JSON to the parameters' types, and to their `validate` functions. `refusal` and
//!    `validation` word what those refuse.
//!
//! Where the config renames or binds arguments, [`presets`] comes first.
//!
//! What is left is [`Arguments`]. `canonical` reads from it the values that the method gets, for
//! the question that a person is `shown` and for the `fingerprint` that recognises a repeated call.
//! [`redact`] writes the arguments as they were sent, without what is sensitive, for the audit log.
//!
//! This folder must never:
//!
//! - guess: a value that could be read in two ways, or only by rounding, is refused;
//! - repeat a sensitive value in a refusal;
//! - do work that grows faster than the request, as it runs on a worker that all callers share;
//! - change a fingerprint or the text of a question, as stores have both.

mod aliases;
mod bind;
mod canonical;
mod check;
mod cost;
mod fingerprint;
mod place;
pub(crate) mod presets;
pub(crate) mod redact;
mod refusal;
mod shown;
#[cfg(test)]
mod tests;
mod trial;
mod validation;

use std::borrow::Cow;
use std::sync::Arc;

use self::aliases::NO_ALIASES;
pub(crate) use self::bind::Bound;
use self::check::verdict::{MAX_FAULTS, Verdict};
use self::check::{Checker, fast_path};
use self::cost::Excess;
pub(crate) use self::fingerprint::Fingerprint;
use self::place::{PathStep, Place};
pub(crate) use self::shown::ShownArgument;
use crate::json::{Json, JsonText, MAX_DEPTH, Node, Type};
use crate::schema::added::POLL_ID;
use crate::schema::input::Input;
use crate::schema::shape::Shapes;
use crate::text::object_text;

/// A call's arguments, as JSON and as the values of the parameters.
pub(crate) struct Decoded {
    pub arguments: Arguments,
    pub bound: Bound,
}

/// A call's arguments, once they are repaired and valid.
#[derive(Clone)]
pub(crate) struct Arguments {
    /// As a JSON object.
    pub json: Arc<str>,
    /// The top-level arguments that the deployment's config has supplied, if there are any.
    supplied: Option<Arc<[String]>>,
    is_repaired: bool,
}

impl Arguments {
    /// The same arguments, less the one at the top level that has this name.
    pub(crate) fn without(&self, name: &str) -> Self {
        self.retain(|key| key != name)
    }

    /// The same arguments, less the defaults, fixed values and bound values that the config has supplied.
    #[allow(dead_code)]
    pub(crate) fn as_sent(&self) -> Self {
        let Some(supplied) = &self.supplied else { return self.clone() };
        Self { supplied: None, ..self.retain(|key| !supplied.iter().any(|name| name == key)) }
    }

    /// Whether anything was repaired. If so, release 0.1.0 may have made other JSON of the same request.
    #[allow(dead_code)]
    pub(crate) fn is_repaired(&self) -> bool {
        self.is_repaired
    }

    fn retain(&self, keeps: impl Fn(&str) -> bool) -> Self {
        let Ok(json) = Json::parse(&self.json, MAX_DEPTH) else { return self.clone() };
        let kept = json.root().members().filter(|(key, _)| key.string().is_none_or(|key| keeps(&key)));
        let members: Vec<_> = kept.map(|(key, value)| format!("{}:{}", key.text(), value.text())).collect();
        Self { json: format!("{{{}}}", members.join(",")).into(), ..self.clone() }
    }
}

/// `ignored` has the top-level keys to drop, unless the tool takes them.
///
/// It fails with the faults, each of which is a path, a colon and what is wrong there.
pub(crate) fn decode(
    input: &Input,
    ignored: &[String],
    arguments: Option<&JsonText>,
) -> Result<Decoded, Vec<String>> {
    let usual = arguments.and_then(|sent| Some((sent, fast_path::members(&input.shapes, sent)?)));
    let mut decoded = match usual {
        Some((sent, members)) => decode_valid(input, sent, &members)?,
        None => check_and_decode(input, ignored, arguments)?,
    };
    // A poll is the same call as the one that it waits for.
    if input.takes_poll_id {
        decoded.arguments = decoded.arguments.without(POLL_ID);
    }
    Ok(decoded)
}

/// Decodes arguments that the fast path has found valid, and whose `members` it has given.
fn decode_valid(input: &Input, sent: &JsonText, members: &[(&str, &str)]) -> Result<Decoded, Vec<String>> {
    // Every test and fuzz run holds the fast path to the checker.
    debug_assert!(Json::index(sent, MAX_DEPTH).is_ok_and(|json| {
        let mut checker = Checker::new(input, &[], sent.get().len());
        matches!(checker.check_root(&json), Verdict::Valid) || checker.budget.is_spent()
    }));
    let bound = if input.shapes.has_buffers {
        bind::bind(input, &Json::index(sent, MAX_DEPTH).map_err(|_| too_deep())?, &NO_ALIASES)
    } else {
        bind::bind_members(
            input,
            members.iter().map(|(name, json)| (Cow::Borrowed(*name), *json)),
            &NO_ALIASES,
            None,
        )
    };
    let arguments = Arguments { json: sent.shared(), supplied: None, is_repaired: false };
    Ok(Decoded { arguments, bound: bound.map_err(|faults| refuse(&faults))? })
}

fn check_and_decode(
    input: &Input,
    ignored: &[String],
    arguments: Option<&JsonText>,
) -> Result<Decoded, Vec<String>> {
    let sent = match arguments.filter(|raw| !matches!(raw.get(), "null" | "\"\"")) {
        Some(raw) => Json::index(raw, MAX_DEPTH),
        None => Json::parse("{}", MAX_DEPTH),
    };
    let sent = sent.map_err(|_| too_deep())?;
    let size = sent.root().text().len();
    let mut checker = Checker::new(input, ignored, size);
    let verdict = checker.check_root(&sent);
    if checker.budget.is_spent() {
        return Err(refuse(&[Excess::Checking(cost::step_limit(size)).to_string()]));
    }
    let Some(json) = verdict.text(sent.root()) else {
        return Err(refuse(&[verdict.faults(), &faults_of_types(&mut checker, sent.root())].concat()));
    };

    let bound = if matches!(verdict, Verdict::Valid) {
        bind::bind(input, &sent, &checker.aliases)
    } else {
        bind::bind(input, &Json::parse(&json, MAX_DEPTH).map_err(|_| too_deep())?, &checker.aliases)
    };
    let bound = bound.map_err(|faults| refuse(&faults))?;

    let is_repaired = !matches!(verdict, Verdict::Valid);
    Ok(Decoded { arguments: Arguments { json: json.into(), supplied: None, is_repaired }, bound })
}

fn too_deep() -> Vec<String> {
    vec![format!("arguments: nested too deeply; the limit is {MAX_DEPTH} levels")]
}

/// When the schema refuses some arguments, finds what the types refuse of the others, so that the
/// agent learns of all its mistakes at once.
fn faults_of_types(checker: &mut Checker<'_>, sent: Node<'_>) -> Vec<String> {
    let input = checker.input;
    let (Some(root), Type::Object) = (input.shapes[Shapes::ROOT].objects().next(), sent.ty()) else {
        return Vec::new();
    };
    let mut is_checked = vec![false; root.properties.len()];
    let mut valid = Vec::new();
    for (key, value) in sent.members() {
        let Some(index) = key.string().and_then(|name| root.position(&name)) else { continue };
        let property = &root.properties[index];
        if !std::mem::replace(&mut is_checked[index], true) && input.named_param(&property.name).is_some() {
            let place = Place::ROOT.enter(PathStep::Key(root, &property.name)).silenced();
            let verdict = checker.check(property.shape, value, &place);
            valid.extend(verdict.text(value).map(|json| (property.name.as_str(), json)));
        }
    }
    let valid = object_text(valid);
    let Ok(json) = Json::parse(&valid, MAX_DEPTH) else { return Vec::new() };
    let mut faults = bind::bind(input, &json, &checker.aliases).err().unwrap_or_default();
    // A flattened parameter got none of its fields here, which is no fault of the agent's.
    faults.retain(|fault| !fault.starts_with("arguments:"));
    faults
}

/// As many of these faults as one refusal lists.
fn refuse(faults: &[String]) -> Vec<String> {
    let more = (faults.len() > MAX_FAULTS)
        .then(|| format!("and more; only the first {MAX_FAULTS} faults are listed"));
    faults.iter().take(MAX_FAULTS).cloned().chain(more).collect()
}
