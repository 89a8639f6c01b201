//! Reads a method's `#[mcp_tool(...)]`, `#[mcp_resource(...)]` and `#[mcp_prompt(...)]`.

use proc_macro2::TokenStream;
use syn::LitStr;

use super::item::{WrittenItem, WrittenMethod};
use super::{handler, method, misplaced, route, scopes, uri};
use crate::api::markers::{OF_METHODS, PARAM, PROMPT, RESOURCE};
use crate::api::model::{Kind, ResourceKeys, Target, Tool, ToolKeys};
use crate::diagnostics::Diagnostics;
use crate::syntax::attributes::{self, ConditionalAttribute};
use crate::syntax::keys::Keys;

const TOOL_KEYS: &[&str] = &[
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
    "hide",
    "timeout",
    "confirm",
    "preview",
    "long_running",
    "map_err",
    "view",
    "rest",
    "handles",
    "returns",
    "reserved",
];
const PROMPT_KEYS: &[&str] = &["description", "name", "title", "scopes", "any_scope", "timeout", "map_err"];
const RESOURCE_KEYS: &[&str] = &[
    "uri",
    "mime_type",
    "list",
    "hide",
    "description",
    "name",
    "title",
    "scopes",
    "any_scope",
    "timeout",
    "map_err",
];

/// Gives one for each kind that the method is marked as. Several attributes of one kind add up their keys.
pub(super) fn read(written: &WrittenMethod, item: &WrittenItem, diagnostics: &mut Diagnostics) -> Vec<Tool> {
    let all_markers: Vec<_> =
        OF_METHODS.iter().flat_map(|marker| attributes::named(&written.attributes, marker)).collect();
    let Some(first_marker) = all_markers.first() else { return Vec::new() };
    let errors_before = diagnostics.error_count();
    misplaced::on_called_method(written, diagnostics);
    // rustc has evaluated the `cfg_attr` around a free function's markers, so nothing is left to compare.
    let is_free = matches!(item.target, Target::Function { .. });
    if !is_free {
        require_same_conditions(written, &all_markers, &first_marker.conditions, diagnostics);
    }
    let mut kinds: Vec<_> =
        OF_METHODS.iter().filter_map(|marker| read_marker(written, marker, is_free, diagnostics)).collect();
    share_scopes(&mut kinds);
    let is_handler = kinds.iter().any(|(_, keys)| keys.handler.is_some());
    if !is_handler
        && matches!(kinds[..], [(Kind::Tool, _)])
        && handler::is_missing_route(written, diagnostics)
    {
        return Vec::new();
    }
    let method = if is_handler {
        method::with_params(written, &first_marker.conditions, item, Vec::new())
    } else {
        method::read(written, &first_marker.conditions, item, diagnostics)
    };
    let broken = diagnostics.error_count() > errors_before;
    kinds.into_iter().map(|(kind, keys)| Tool { kind, method: method.clone(), keys, broken }).collect()
}

/// A kind that names no scopes gets those of the others, or it would be a way round them.
fn share_scopes(kinds: &mut [(Kind, ToolKeys)]) {
    let scopes: Vec<LitStr> = kinds.iter().flat_map(|(_, keys)| keys.scopes.clone()).collect();
    let any_scope = kinds.iter().map(|(_, keys)| &keys.any_scope).find(|any| !any.is_empty());
    let any_scope = any_scope.cloned().unwrap_or_default();
    for (_, keys) in kinds.iter_mut().filter(|(_, keys)| keys.scopes.is_empty() && keys.any_scope.is_empty())
    {
        keys.scopes.clone_from(&scopes);
        keys.any_scope.clone_from(&any_scope);
    }
}

/// `None` if the method does not have this marker.
fn read_marker(
    written: &WrittenMethod,
    marker: &str,
    is_free: bool,
    diagnostics: &mut Diagnostics,
) -> Option<(Kind, ToolKeys)> {
    let attributes = attributes::named(&written.attributes, marker);
    let first = attributes.first()?;
    let valid = match marker {
        RESOURCE => RESOURCE_KEYS,
        PROMPT => PROMPT_KEYS,
        _ => TOOL_KEYS,
    };
    let errors_before = diagnostics.error_count();
    let valid = [valid, if is_free { &["crate"] } else { &[] }].concat();
    let mut keys = Keys::from_attributes(&attributes, &valid, diagnostics);
    let kind = match marker {
        RESOURCE => {
            // After another mistake in the attribute, the URI may be there under a wrong key.
            if keys.entry("uri").is_none() && keys.diagnostics.error_count() == errors_before {
                let message = "a resource is read by its URI: add `uri = \"scheme://path/{parameter}\"`";
                keys.diagnostics.error(first.meta.path(), message);
            }
            Kind::Resource(Box::new(ResourceKeys {
                uri: keys.text("uri").and_then(|text| keys.diagnostics.ok_or_report(uri::read(&text))),
                mime_type: keys.expression("mime_type"),
                list: keys.method_name("list"),
            }))
        }
        PROMPT => Kind::Prompt,
        _ => Kind::Tool,
    };
    Some((kind, read_keys(keys, written)))
}

/// A tool is generated once, with all of its keys, under the `expected` conditions. A key under any
/// other `cfg_attr` would therefore apply in builds for which it was not meant.
fn require_same_conditions(
    written: &WrittenMethod,
    markers: &[ConditionalAttribute],
    expected: &[TokenStream],
    diagnostics: &mut Diagnostics,
) {
    let conditional_on_params: Vec<_> = method::typed_params(&written.signature)
        .flat_map(|typed| attributes::named(&typed.attrs, PARAM))
        .filter(|attribute| !attribute.conditions.is_empty())
        .collect();
    let spelling =
        |conditions: &[TokenStream]| conditions.iter().map(ToString::to_string).collect::<Vec<_>>();
    for attribute in markers.iter().chain(&conditional_on_params) {
        if spelling(&attribute.conditions) != spelling(expected) {
            diagnostics.error(
                attribute.meta.path(),
                "a tool's attributes apply together: give them all the same `cfg_attr`, or none",
            );
        }
    }
}

fn read_keys(mut keys: Keys<'_>, written: &WrittenMethod) -> ToolKeys {
    let timeout = keys.text("timeout");
    let read_only = keys.is_on("read_only");
    let destructive = keys.flag("destructive");
    if read_only && destructive == Some(true) {
        keys.error_at("destructive", "a tool cannot be both `read_only` and `destructive`: remove one");
    }
    let view = keys.text("view");
    if view.as_ref().is_some_and(|uri| !uri.value().starts_with("ui://")) {
        keys.error_at(
            "view",
            "a view is a resource whose URI starts with `ui://`: write `view = \"ui://...\"`",
        );
    }
    ToolKeys {
        view,
        rest: keys.text("rest").and_then(|text| keys.diagnostics.ok_or_report(route::read(&text))),
        timeout_ms: timeout.and_then(|text| keys.diagnostics.ok_or_report(milliseconds(&text))),
        description: keys.expression("description"),
        name: keys.text("name"),
        title: keys.expression("title"),
        aliases: keys.texts("aliases"),
        read_only,
        destructive,
        idempotent: keys.flag("idempotent"),
        open_world: keys.flag("open_world"),
        outputs: keys.list("outputs", "(first_name, second_name)"),
        scopes: scopes::read(&mut keys, "scopes"),
        any_scope: scopes::read(&mut keys, "any_scope"),
        confirm: keys.text("confirm"),
        preview: keys.is_on("preview"),
        long_running: keys.is_on("long_running"),
        fields: keys.is_on("fields"),
        hide: keys.texts("hide"),
        map_err: keys.path("map_err"),
        handler: handler::read(&mut keys, written),
        runtime: keys.entry("crate").map(|_| keys.runtime_path()),
    }
}

/// Reads a time such as `"30s"`.
fn milliseconds(text: &LitStr) -> syn::Result<u64> {
    const YEAR_MS: u64 = 365 * 24 * 3_600_000;
    humantime::parse_duration(&text.value())
        .ok()
        .and_then(|duration| u64::try_from(duration.as_millis()).ok())
        .filter(|milliseconds| (1..=YEAR_MS).contains(milliseconds))
        .ok_or_else(|| {
            syn::Error::new(
                text.span(),
                "write a time with its unit, from \"1ms\" to \"365d\", such as \"30s\" or \"2m\"",
            )
        })
}
