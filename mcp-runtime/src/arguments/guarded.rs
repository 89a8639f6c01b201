//! Refuses a bound name among the keys of a map or a `Value`.
//!
//! A method that declares such a name is withheld (`deployment/withhold.rs`). A map declares no name, so there
//! it is the call that is refused.

use super::Arguments;
use crate::deployment::presets::Presets;
use crate::json::{Json, MAX_DEPTH, Node, Type};
use crate::schema::shape::fold;
use crate::text::cut;

/// `guarded` has the folded names that the agent may not send. What `presets` bind is the server's own.
pub(crate) fn refuse(
    arguments: &Arguments,
    presets: &Presets,
    guarded: &[String],
) -> Result<(), Vec<String>> {
    let Ok(json) = Json::parse(&arguments.json, MAX_DEPTH) else { return Ok(()) };
    let is_bound = |key: Node<'_>| {
        key.string().and_then(|name| presets.of(&name)).is_some_and(|preset| preset.source.is_bound())
    };
    let mut sent = json.root().members().filter(|(key, _)| !is_bound(*key));
    match sent.find_map(|member| guarded_key(member, guarded)) {
        Some(key) => Err(vec![format!("{}: the server sets this itself; leave it out", cut(key.text(), 60))]),
        None => Ok(()),
    }
}

fn guarded_key<'a>((key, value): (Node<'a>, Node<'a>), guarded: &[String]) -> Option<Node<'a>> {
    if key.string().is_some_and(|name| guarded.contains(&fold(&name))) {
        Some(key)
    } else {
        inside(value, guarded)
    }
}

fn inside<'a>(value: Node<'a>, guarded: &[String]) -> Option<Node<'a>> {
    match value.ty() {
        Type::Object => value.members().find_map(|member| guarded_key(member, guarded)),
        Type::Array => value.items().find_map(|item| inside(item, guarded)),
        _ => None,
    }
}
