//! Refuses what parses but cannot be served.

use std::collections::HashSet;

use syn::{GenericParam, LitStr, ReceiverKind, Safety, Type};

use crate::mistakes::{Mistakes, suggestion};
use crate::model::{Block, Param, Role, Target, Tool, unraw};
use crate::types::{self, Layers};

const NAME_RULE: &str = "use up to 64 ASCII letters, digits, `_` and `-`, starting with a letter or `_`";

pub fn block(block: &mut Block, mistakes: &mut Mistakes) {
    if let Target::Impl { self_ty, .. } = &block.target
        && block.generics.type_params().any(|param| types::is_named(self_ty, &param.ident.to_string()))
    {
        mistakes.at(self_ty, "a blanket impl names no object to serve: put `#[mcp_api]` on the trait, or on an impl for one type");
        block.unservable = true;
    }
    if block.included && !block.has_marks {
        mistakes.at(&block.name, "this block is included but has no tools: mark a method with `#[mcp_tool]`");
    }
    if !is_name(&block.name.value()) {
        mistakes
            .at(&block.name, format!("the config cannot name this API: in `name = \"...\"`, {NAME_RULE}"));
    }
    if let Some(prefix) = block.prefix.take_if(|prefix| !is_name(&prefix.value())) {
        mistakes.at(prefix, format!("clients refuse this prefix: {NAME_RULE}"));
    }

    let prefix = block.prefix.as_ref().map(|prefix| prefix.value() + "_").unwrap_or_default();
    let mut taken = HashSet::new();
    for tool in &mut block.tools {
        let before = mistakes.count();
        names(tool, &prefix, &mut taken, mistakes);
        let named = mistakes.count();
        signature(tool, &block.target, mistakes);
        for param in &tool.params {
            param_type(param, mistakes);
        }
        // Most of these also cost a trait its trait object.
        block.unservable |= matches!(block.target, Target::Trait { .. }) && mistakes.count() > named;
        let mut keys = HashSet::new();
        for param in &tool.params {
            param_key(param, &mut keys, mistakes);
        }
        outputs(tool, mistakes);
        confirm(tool, mistakes);
        tool.broken |= mistakes.count() > before;
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn names(tool: &Tool, prefix: &str, taken: &mut HashSet<String>, mistakes: &mut Mistakes) {
    let own = tool.name();
    let aliases = tool.keys.aliases.iter().map(|alias| (alias.value(), alias));
    for (name, written) in [(format!("{prefix}{}", own.value()), &own)].into_iter().chain(aliases) {
        if written.value().is_empty() || !is_name(&name) {
            mistakes.at(
                written,
                format!("clients refuse the tool name `{name}`: in `name` and `aliases`, {NAME_RULE}"),
            );
        // Tools under `cfg` may exclude each other; start-up sees which of them are left.
        } else if tool.conditions.is_empty() && !taken.insert(name.clone()) {
            mistakes
                .at(written, format!("this block already has a tool named `{name}`: choose another name"));
        }
    }
}

fn signature(tool: &Tool, target: &Target, mistakes: &mut Mistakes) {
    let signature = &tool.signature;
    match signature.receiver() {
        Some(receiver) => {
            let borrow = match &receiver.kind {
                ReceiverKind::Reference(_, _, mutable) => Some(mutable.is_some()),
                ReceiverKind::Typed(_, ty) => match types::peel(ty) {
                    Type::Reference(reference) if types::is_named(&reference.elem, "Self") => {
                        Some(reference.mutability.is_some())
                    }
                    _ => None,
                },
                _ => None,
            };
            match borrow {
                Some(false) => {}
                Some(true) => mistakes.at(receiver, "calls run at the same time on one object: take `&self`, and keep what changes in a `Mutex`"),
                None => mistakes.at(receiver, "the object serves every call, so a tool only borrows it: take `&self`"),
            }
        }
        None if matches!(target, Target::Trait { .. }) => {
            mistakes.at(&signature.ident, "a trait is served as a trait object, so its tools need `&self`");
        }
        None => {}
    }
    if let (Target::Trait { async_trait: false, .. }, Some(token)) = (target, signature.asyncness) {
        mistakes.at(token, "a trait with `async fn` has no trait object: add `#[async_trait]` to it, or put `#[mcp_api]` on an impl of it");
    }
    if let Safety::Unsafe(token) = signature.safety {
        mistakes
            .at(token, "an agent cannot uphold a safety contract: mark a safe method that wraps this one");
    }
    let generic = |param: &&GenericParam| !matches!(param, GenericParam::Lifetime(_));
    if let Some(param) = signature.generics.params.iter().find(generic) {
        mistakes.at(param, "a tool has one schema, so it cannot be generic: write a concrete type, or move the parameter to the impl");
    }
    if let Some(opaque) = types::find(&tool.returns, |ty| matches!(ty, Type::ImplTrait(_))) {
        mistakes.at(opaque, "`impl Trait` has no schema: return a concrete type such as `Vec<T>`, and write `async fn` for a future");
    }
    if let Type::Never(never) = types::peel(&tool.returns) {
        mistakes.at(never, "a call must end with a result: return `()`, and start endless work as a task");
    }
}

fn param_type(param: &Param, mistakes: &mut Mistakes) {
    let is_mutable = |ty: &Type| matches!(ty, Type::Reference(r) if r.mutability.is_some());
    let layers = Layers::of(&param.ty);
    if let Some(opaque) = types::find(&param.ty, |ty| matches!(ty, Type::ImplTrait(_))) {
        mistakes.at(opaque, "`impl Trait` has no schema: write a concrete type, such as `&str` or `String`");
    } else if let Some(mutable) = types::find(&param.ty, is_mutable) {
        mistakes.at(
            mutable,
            "the agent would not see what changes here: take the value, and return what changed",
        );
    } else if let Some(nested) = types::find(layers.core, |ty| matches!(ty, Type::Reference(_))) {
        mistakes.at(
            nested,
            "only the outside of a parameter can be borrowed: write an owned type here, such as `String`",
        );
    // The method's own lifetimes are `'_` by now.
    } else if let Type::Reference(reference) =
        types::peel(types::inside(&param.ty, "Option").unwrap_or(&param.ty))
        && let Some(lifetime) = reference.lifetime.as_ref().filter(|lifetime| lifetime.ident != "_")
    {
        mistakes.at(
            lifetime,
            format!("a parameter is lent for one call: remove `{lifetime}`, or take an owned value"),
        );
    }
}

fn param_key(param: &Param, taken: &mut HashSet<String>, mistakes: &mut Mistakes) {
    if param.role != Role::Argument {
        return;
    }
    let written: LitStr = param.key();
    let key = written.value();
    if !(1..=64).contains(&key.len()) || !key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        mistakes.at(written, format!("clients refuse the argument name `{key}`: with `#[mcp(rename = \"...\")]`, use up to 64 ASCII letters, digits, `_`, `.` and `-`"));
    } else if param.conditions.is_empty() && !taken.insert(key.clone()) {
        mistakes.at(written, format!("this tool already has an argument named `{key}`: rename one"));
    }
}

fn outputs(tool: &Tool, mistakes: &mut Mistakes) {
    let mut taken = HashSet::new();
    for name in &tool.keys.outputs {
        if !taken.insert(unraw(name).value()) {
            mistakes.at(name, format!("two outputs are named `{name}`: rename one"));
        }
    }
}

fn confirm(tool: &Tool, mistakes: &mut Mistakes) {
    // A parameter that could not be read would be missed here too.
    let Some(written) = tool.keys.confirm.as_ref().filter(|_| !tool.broken) else { return };
    let Some(placeholders) = placeholders(&written.value()) else {
        return mistakes
            .at(written, "write a question, with each argument as `{name}`, and `{{` or `}}` for a brace");
    };
    let arguments = || tool.params.iter().filter(|param| param.role == Role::Argument);
    let keys: Vec<String> = arguments().map(|param| param.key().value()).collect();
    for name in placeholders {
        match arguments().find(|param| param.key().value() == name) {
            Some(param) if param.sensitive => {
                mistakes.at(written, format!("`{name}` is sensitive: leave it out of the question"));
            }
            Some(_) => {}
            // Start-up knows a flattened type's fields.
            None if tool.params.iter().any(|param| param.role == Role::Flatten) => {}
            None if keys.is_empty() => {
                mistakes.at(written, format!("this tool has no arguments: remove `{{{name}}}`"));
            }
            None => {
                let fix = suggestion(&name, &keys.iter().map(String::as_str).collect::<Vec<_>>());
                mistakes.at(written, format!("this tool has no argument `{name}`: {fix}"));
            }
        }
    }
}

/// `None` if the text is blank, or has a brace on its own.
fn placeholders(question: &str) -> Option<Vec<String>> {
    let (mut names, mut rest) = (Vec::new(), Some(question).filter(|text| !text.trim().is_empty())?);
    while let Some(at) = rest.find(['{', '}']) {
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            rest = &rest[2..];
        } else {
            let (name, after) = rest.strip_prefix('{')?.split_once('}')?;
            names.push(name.to_owned());
            rest = after;
        }
    }
    Some(names)
}
