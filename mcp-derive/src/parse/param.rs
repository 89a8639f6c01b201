//! Reads one parameter and its `#[mcp(...)]`.

use quote::format_ident;
use syn::spanned::Spanned;
use syn::{Expr, Ident, MetaNameValue, Pat, PatType};

use super::keys::{Keys, value};
use super::{attributes, last_name, named};
use crate::mistakes::{Mistakes, suggestion};
use crate::model::{Param, Role};

const KEYS: &[&str] =
    &["default", "rename", "example", "range", "length", "pattern", "sensitive", "flatten", "inject"];

pub fn read(typed: &PatType, mistakes: &mut Mistakes) -> Option<Param> {
    let marks: Vec<_> = named(&typed.attrs, "mcp").into_iter().map(|(_, meta)| meta).collect();
    for (_, meta) in named(&typed.attrs, "mcp_tool") {
        mistakes.at(meta.path(), "a parameter takes `#[mcp(...)]`");
    }
    let mut keys = Keys::of(&marks, KEYS, mistakes);
    let role = role(&mut keys);
    let ident = match &*typed.pat {
        // `#[async_trait]` renames a pattern to `__arg1` before this macro sees it.
        Pat::Ident(name) if role != Role::Argument || !name.ident.to_string().starts_with("__arg") => {
            name.ident.clone()
        }
        // Agents never see this one, so it needs no name.
        pattern if role == Role::Inject => Ident::new("injected", pattern.span()),
        pattern => {
            keys.mistakes.at(
                pattern,
                "agents pass arguments by name: write `name: Type`, and take it apart in the body",
            );
            return None;
        }
    };
    let mut param = Param {
        ident,
        ty: (*typed.ty).clone(),
        conditions: attributes::conditions(&typed.attrs),
        docs: attributes::docs(&typed.attrs),
        role,
        default: None,
        rename: None,
        sensitive: keys.flag("sensitive").unwrap_or(false),
        rules: Vec::new(),
    };
    if role == Role::Argument {
        param.default = keys.expression("default");
        param.rename = keys.text("rename");
        param.rules = rules(&mut keys);
    }
    Some(param)
}

fn role(keys: &mut Keys<'_>) -> Role {
    let (role, allowed, reason): (_, &[&str], _) = if keys.flag("inject") == Some(true) {
        (Role::Inject, &["inject"], "an injected parameter is not an argument")
    } else if keys.flag("flatten") == Some(true) {
        (
            Role::Flatten,
            &["flatten", "sensitive"],
            "the fields of a flattened type take `#[serde]` and `#[schemars]` attributes",
        )
    } else {
        return Role::Argument;
    };
    for entry in keys.entries() {
        let name = last_name(entry.path());
        if !allowed.contains(&name.as_str()) {
            keys.mistakes.at(entry.path(), format!("{reason}: remove `{name}`"));
        }
    }
    role
}

fn rules(keys: &mut Keys<'_>) -> Vec<(Ident, Expr)> {
    let mut rules = Vec::new();
    for (key, bounds) in [("range", &["min", "max"][..]), ("length", &["min", "max", "equal"])] {
        let mut given: Vec<String> = Vec::new();
        for bound in keys.list::<MetaNameValue>(key, "(min = ..., max = ...)") {
            let name = last_name(&bound.path);
            if !bounds.contains(&name.as_str()) {
                keys.mistakes
                    .at(&bound.path, format!("unknown bound `{name}`: {}", suggestion(&name, bounds)));
            } else if let Some(earlier) =
                given.iter().find(|&earlier| *earlier == name || earlier == "equal" || name == "equal")
            {
                keys.mistakes.at(&bound.path, format!("`{earlier}` already sets this bound: remove one"));
            } else {
                rules.push((format_ident!("{key}_{name}", span = bound.path.span()), bound.value));
                given.push(name);
            }
        }
    }
    match &keys.list::<Expr>("pattern", "(\"^regex$\")")[..] {
        [] => {}
        [pattern] => rules.push((Ident::new("pattern", pattern.span()), pattern.clone())),
        [_, second, ..] => keys.mistakes.at(second, "a parameter has one pattern: write one regex for both"),
    }
    for entry in keys.entries().iter().filter(|entry| entry.path().is_ident("example")) {
        match value(entry) {
            Some(example) => rules.push((Ident::new("example", example.span()), example.clone())),
            None => keys.mistakes.at(entry, "write `example = ...`"),
        }
    }
    rules
}
