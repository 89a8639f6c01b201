//! Reads one method and its `#[mcp_tool]`.

use proc_macro2::TokenStream;
use syn::visit_mut::VisitMut;
use syn::{Attribute, FnArg, LitStr, ReturnType, Signature, parse_quote_spanned};

use super::keys::Keys;
use super::{attributes, last_name, named, param};
use crate::mistakes::Mistakes;
use crate::model::{Tool, ToolKeys};
use crate::{strip, types};

const KEYS: &[&str] = &[
    "description",
    "name",
    "title",
    "aliases",
    "read_only",
    "destructive",
    "idempotent",
    "open_world",
    "scopes",
    "any_scope",
    "outputs",
    "fields",
    "timeout",
    "confirm",
    "long_running",
    "map_err",
];

/// `None` for a method that is not marked.
pub fn read(
    attributes: &[Attribute],
    signature: Signature,
    mut detach: types::Detach<'_>,
    mistakes: &mut Mistakes,
) -> Option<Tool> {
    let before = mistakes.count();
    for (_, meta) in attributes::all(attributes) {
        let name = last_name(meta.path());
        if name != "mcp_tool" && strip::is_method_attribute(&name) {
            mistakes.at(meta.path(), "a method is marked with `#[mcp_tool(...)]`");
        }
    }
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let (conditions, marks): (Vec<_>, Vec<_>) = named(attributes, "mcp_tool").into_iter().unzip();
    if marks.is_empty() {
        if mistakes.count() == before
            && let Some((_, meta)) = typed.flat_map(|typed| named(&typed.attrs, "mcp")).next()
        {
            mistakes.at(
                meta.path(),
                "this method is not a tool: mark it with `#[mcp_tool]`, or remove `#[mcp(...)]`",
            );
        }
        return None;
    }

    let on_params =
        typed.clone().flat_map(|typed| named(&typed.attrs, "mcp")).filter(|(own, _)| !own.is_empty());
    let text = |predicates: &[TokenStream]| predicates.iter().map(ToString::to_string).collect::<Vec<_>>();
    for (own, meta) in named(attributes, "mcp_tool").into_iter().chain(on_params) {
        if text(&own) != text(&conditions[0]) {
            mistakes.at(
                meta.path(),
                "a tool's attributes apply together: give them all the same `cfg_attr`, or none",
            );
        }
    }
    let keys = keys(Keys::of(&marks, KEYS, mistakes));
    let mut params: Vec<_> = typed.filter_map(|typed| param::read(typed, mistakes)).collect();
    let written = match &signature.output {
        ReturnType::Default => parse_quote_spanned!(signature.ident.span()=> ()),
        ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let future_output = types::boxed_future_output(&written).filter(|_| signature.asyncness.is_none());
    let mut returns = future_output.unwrap_or(&written).clone();
    detach.visit_type_mut(&mut returns);
    for param in &mut params {
        detach.visit_type_mut(&mut param.ty);
    }
    Some(Tool {
        is_async: signature.asyncness.is_some() || future_output.is_some(),
        conditions: [attributes::conditions(attributes), conditions.concat()].concat(),
        docs: attributes::docs(attributes),
        broken: mistakes.count() > before,
        signature,
        keys,
        params,
        returns,
    })
}

fn keys(mut keys: Keys<'_>) -> ToolKeys {
    let timeout = keys.text("timeout");
    let (read_only, destructive) = (keys.flag("read_only").unwrap_or(false), keys.flag("destructive"));
    if read_only && destructive == Some(true) {
        keys.mistakes
            .at(keys.get("destructive"), "a tool cannot be both `read_only` and `destructive`: remove one");
    }
    ToolKeys {
        timeout_ms: timeout.and_then(|text| keys.mistakes.keep(milliseconds(&text))),
        description: keys.expression("description"),
        name: keys.text("name"),
        title: keys.expression("title"),
        aliases: keys.texts("aliases"),
        read_only,
        destructive,
        idempotent: keys.flag("idempotent"),
        open_world: keys.flag("open_world"),
        outputs: keys.list("outputs", "(first_name, second_name)"),
        scopes: keys.scopes("scopes"),
        any_scope: keys.scopes("any_scope"),
        confirm: keys.text("confirm"),
        long_running: keys.flag("long_running").unwrap_or(false),
        fields: keys.flag("fields").unwrap_or(false),
        map_err: keys.function("map_err"),
    }
}

fn milliseconds(text: &LitStr) -> syn::Result<u64> {
    const YEAR: u64 = 365 * 24 * 3_600_000;
    humantime::parse_duration(&text.value())
        .ok()
        .and_then(|duration| u64::try_from(duration.as_millis()).ok())
        .filter(|milliseconds| (1..=YEAR).contains(milliseconds))
        .ok_or_else(|| {
            syn::Error::new(
                text.span(),
                "write a time with its unit, from \"1ms\" to \"365d\", such as \"30s\" or \"2m\"",
            )
        })
}
