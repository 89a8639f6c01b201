//! Reads one parameter and its `#[mcp(...)]`.

use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Expr, Ident, LitStr, Meta, MetaNameValue, Pat, PatType, Type};

use crate::api::markers::{OF_METHODS, PARAM};
use crate::api::model::{Binding, Param, Role, Rule};
use crate::diagnostics::{Diagnostics, suggestion};
use crate::syntax::keys::{Keys, type_of, value_of};
use crate::syntax::types::{self, ParamType};
use crate::syntax::{attributes, last_name, name_literal};

pub(super) const KEYS: &[&str] = &[
    "default",
    "rename",
    "example",
    "range",
    "length",
    "pattern",
    "sensitive",
    "flatten",
    "inject",
    "complete",
    "validate",
    "caller",
    "claim",
    "schema",
    "with",
    "body",
    "query",
    "path",
];

/// The keys of a parameter that say what an extractor of the team's own reads.
pub(super) const PART_KEYS: [&str; 3] = ["body", "query", "path"];

/// Gives `None`, after reporting it, for an argument that has no name.
pub(super) fn read(typed: &PatType, diagnostics: &mut Diagnostics) -> Option<Param> {
    for marker in OF_METHODS.iter().flat_map(|name| attributes::named(&typed.attrs, name)) {
        diagnostics.error(marker.meta.path(), "a parameter takes `#[mcp(...)]`");
    }
    let mut keys = Keys::from_attributes(&attributes::named(&typed.attrs, PARAM), KEYS, diagnostics);
    let role = read_role(&mut keys);
    let name = match (written_name(&typed.pat), role) {
        (Some(ident), _) => name_literal(ident),
        // Agents never see the name of these, so any pattern will do.
        (None, Role::Flatten | Role::Inject) => name_after_type(typed),
        (None, Role::Argument) => {
            keys.diagnostics.error(&typed.pat, advice_for_pattern(typed));
            return None;
        }
    };
    let (sensitive, sensitive_fields) = read_sensitive(&mut keys, role);
    let mut param = Param {
        conditions: attributes::cfg_conditions(&typed.attrs),
        docs: attributes::docs(&typed.attrs),
        sensitive,
        sensitive_fields,
        validate: if role == Role::Inject { None } else { keys.path("validate") },
        ..Param::new(name, (*typed.ty).clone(), role)
    };
    if let Some(chosen) = keys.entry("inject").as_ref().and_then(type_of) {
        param.generic_ty = Some(std::mem::replace(&mut param.ty, borrowed_as(&typed.ty, chosen)));
    }
    if role == Role::Argument {
        for key in PART_KEYS.into_iter().filter(|key| keys.entry(key).is_some()).collect::<Vec<_>>() {
            keys.error_at(key, format!("`{key}` is for a parameter of a web handler: remove it"));
        }
        param.schema = keys.ty("schema");
        param.with = keys.path("with");
        if param.with.is_some() && keys.entry("schema").is_none() {
            keys.error_at("with", "say what that module reads, as in `schema = String`");
        }
        param.binding = read_binding(&mut keys);
        param.default = keys.expression("default");
        param.name = keys.text("rename").unwrap_or(param.name);
        param.rules = read_rules(&mut keys);
        param.complete = keys.method_name("complete");
        if param.sensitive && param.complete.is_some() {
            keys.error_at("complete", "suggestions would show a sensitive value: remove `complete`");
        }
    }
    Some(param)
}

/// `inject = Type` on a `&impl Trait` means `&Type`.
fn borrowed_as(written: &Type, chosen: Type) -> Type {
    match (types::peel(written), types::peel(&chosen)) {
        (_, Type::Reference(_)) => chosen,
        (Type::Reference(reference), _) => {
            let mutability = reference.mutability;
            syn::parse_quote_spanned!(chosen.span()=> &#mutability #chosen)
        }
        _ => chosen,
    }
}

/// Reads `caller` and `claim`, and refuses the keys that are about what an agent sends.
fn read_binding(keys: &mut Keys<'_>) -> Option<Binding> {
    let binding = match (keys.text("caller"), keys.text("claim")) {
        (None, None) => return None,
        (Some(_), Some(claim)) => {
            keys.error_at("claim", "a parameter has one value: keep `caller` or `claim`");
            Binding::Claim(claim)
        }
        (None, Some(claim)) => {
            if claim.value().is_empty() {
                keys.error_at("claim", "name the claim, as in `claim = \"org\"`");
            }
            Binding::Claim(claim)
        }
        (Some(part), None) if part.value() == "tenant" => Binding::Tenant,
        (Some(part), None) => {
            if part.value() != "subject" {
                let message =
                    "write `caller = \"subject\"` or `caller = \"tenant\"`, or `claim = \"...\"` for a claim";
                keys.diagnostics.error(&part, message);
            }
            Binding::Subject
        }
    };
    let allowed = [
        "caller",
        "claim",
        "rename",
        "range",
        "length",
        "pattern",
        "sensitive",
        "validate",
        "schema",
        "with",
    ];
    allow_only(keys, &allowed, "the agent does not send a parameter that is bound to the caller");
    Some(binding)
}

/// Reads `sensitive`, which covers the whole value, or `sensitive(a, b)`, which names fields.
pub(super) fn read_sensitive(keys: &mut Keys<'_>, role: Role) -> (bool, Vec<LitStr>) {
    if !matches!(keys.entry("sensitive"), Some(Meta::List(_))) {
        return (keys.is_on("sensitive"), Vec::new());
    }
    if role == Role::Argument {
        let message = "only a `flatten` parameter has fields to name: write `sensitive` alone, or put \
                       `#[schemars(extend(\"writeOnly\" = true))]` on the field";
        keys.error_at("sensitive", message);
    }
    let fields = keys.list::<FieldName>("sensitive", "(field, \"other-field\")");
    (false, fields.into_iter().map(|FieldName(name)| name).collect())
}

/// A field as agents name it, which needs quotes where serde has renamed it to what is no identifier.
struct FieldName(LitStr);

impl Parse for FieldName {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = if input.peek(LitStr) { input.parse()? } else { name_literal(&Ident::parse_any(input)?) };
        Ok(Self(name))
    }
}

/// The name that the user gave the parameter, or `None` if they wrote another pattern.
fn written_name(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        // `#[async_trait]` replaces a pattern with a name such as `__arg1`, if it runs first.
        Pat::Ident(name) if !name.ident.to_string().starts_with("__arg") => Some(&name.ident),
        _ => None,
    }
}

/// What start-up's messages call a parameter that is a pattern: its type, by which the user finds it.
fn name_after_type(typed: &PatType) -> LitStr {
    let spelling = ParamType::of(&typed.ty).core.to_token_stream().to_string();
    LitStr::new(&spelling.replace(' ', ""), typed.pat.span())
}

/// A pattern of a named type, such as `Parameters(request)`, most often comes
/// from rmcp and only lacks a key. No key would help a tuple or a `_`.
fn advice_for_pattern(typed: &PatType) -> &'static str {
    let has_named_type = matches!(ParamType::of(&typed.ty).core, Type::Path(_));
    if has_named_type && !matches!(*typed.pat, Pat::Wild(_)) {
        "agents pass arguments by name: write `name: Type`. To keep the pattern, add `#[mcp(flatten)]` if \
         the type's fields are the arguments, or `#[mcp(inject)]` if the agent does not send the value"
    } else {
        "agents pass arguments by name: write `name: Type`, and take it apart in the body"
    }
}

/// Reads `inject` and `flatten`, and refuses the keys that do not go with them.
fn read_role(keys: &mut Keys<'_>) -> Role {
    if keys.entry("inject").as_ref().and_then(type_of).is_some() || keys.is_on("inject") {
        allow_only(keys, &["inject"], "an injected parameter is not an argument");
        Role::Inject
    } else if keys.is_on("flatten") {
        let reason = "the fields of a flattened type take `#[serde]` and `#[schemars]` attributes";
        allow_only(keys, &["flatten", "sensitive", "validate"], reason);
        Role::Flatten
    } else {
        Role::Argument
    }
}

fn allow_only(keys: &mut Keys<'_>, allowed: &[&str], reason: &str) {
    for entry in keys.entries() {
        let name = last_name(entry.path());
        if !allowed.contains(&name.as_str()) {
            keys.diagnostics.error(entry.path(), format!("{reason}: remove `{name}`"));
        }
    }
}

/// Reads the keys that add to an argument's schema.
fn read_rules(keys: &mut Keys<'_>) -> Vec<Rule> {
    let mut rules = read_bounds(keys, "range", &["min", "max"]);
    rules.extend(read_bounds(keys, "length", &["min", "max", "equal"]));
    let rule = |setter, value: &Expr| Rule { setter: Ident::new(setter, value.span()), value: value.clone() };
    match &keys.list::<Expr>("pattern", "(\"^regex$\")")[..] {
        [] => {}
        [pattern] => rules.push(rule("pattern", pattern)),
        [_, second, ..] => {
            keys.diagnostics.error(second, "a parameter has one pattern: write one regex for both");
        }
    }
    for entry in keys.entries().iter().filter(|entry| last_name(entry.path()) == "example") {
        match value_of(entry) {
            Some(example) => rules.push(rule("example", example)),
            None => keys.diagnostics.error(entry, "write `example = ...`"),
        }
    }
    rules
}

/// Reads a key such as `range(min = 1, max = 9)`, whose bounds must be among `valid`.
fn read_bounds(keys: &mut Keys<'_>, key: &str, valid: &[&str]) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut given: Vec<String> = Vec::new();
    for bound in keys.list::<MetaNameValue>(key, "(min = ..., max = ...)") {
        let name = last_name(&bound.path);
        // `equal` sets both bounds, so it clashes with any other.
        let clash = given.iter().find(|&earlier| *earlier == name || earlier == "equal" || name == "equal");
        if !valid.contains(&name.as_str()) {
            let advice = suggestion(&name, valid);
            keys.diagnostics.error(&bound.path, format!("unknown bound `{name}`: {advice}"));
        } else if let Some(earlier) = clash {
            keys.diagnostics.error(&bound.path, format!("`{earlier}` already sets this bound: remove one"));
        } else {
            let setter = format_ident!("{key}_{name}", span = bound.path.span());
            rules.push(Rule { setter, value: bound.value });
            given.push(name);
        }
    }
    rules
}
