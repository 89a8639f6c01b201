//! Writes the runtime's `Tool` for one marker of a method, with those of its helpers inside it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Expr, Ident, LitStr};

use super::call::Invocation;
use super::tokens::{cfg_attributes, option, with_type};
use super::{handler, param};
use crate::api::model::{Block, Kind, ResourceKeys, Route, Tool, ToolKeys, UriPart};
use crate::syntax::name_literal;
use crate::syntax::types::{ok_type, wrapped_in};

/// A constant expression of the type `Tool`.
pub(super) fn description(block: &Block, tool: &Tool) -> TokenStream {
    let Tool { kind, method, keys, .. } = tool;
    let output_class = match kind {
        Kind::Tool if wrapped_in(ok_type(&method.returns), "Json").is_some() => "__mcp_json_output",
        Kind::Tool => "__mcp_output",
        Kind::Resource(_) => "__mcp_resource_output",
        Kind::Prompt => "prompt_output",
    };
    let own_map_err = keys.map_err.as_ref();
    let shared_map_err = block.map_err.as_ref();
    let invocation = Invocation { block, method, own_map_err, shared_map_err, output_class };
    let docs = keys.description.as_ref().map_or(&method.docs[..], std::slice::from_ref);
    described(&invocation, &tool.name(), docs, Some(keys), &optional_fields(block, tool))
}

/// A `Tool` with the fields that every one has, and with `other_fields`. A helper has no `keys`.
fn described(
    invocation: &Invocation<'_>,
    name: &LitStr,
    docs: &[Expr],
    keys: Option<&ToolKeys>,
    other_fields: &TokenStream,
) -> TokenStream {
    let Invocation { block, method, .. } = invocation;
    let runtime = &block.runtime;
    let method_name = name_literal(&method.signature.ident);
    let params = method.params.iter().map(|param| {
        let description = param::description(block, param);
        let refusal = keys.and_then(|keys| param::refuse_ask(param, method, keys));
        quote!(#description #refusal)
    });
    let outputs = keys.map_or(&[][..], |keys| &keys.outputs);
    let handled = keys.and_then(|keys| keys.handler.as_ref());
    let work = if let Some((handled, route)) = handled.and_then(|own| Some((own, own.route.as_ref()?))) {
        handler::fields(block, handled, route)
    } else {
        let returns = invocation.describe_return_type(outputs);
        let call = invocation.call();
        quote!(returns: #returns, call: #call,)
    };
    quote! {
        #runtime::Tool {
            method: #method_name,
            name: #name,
            docs: &[#(#docs),*],
            params: &[#(#params),*],
            #work
            #other_fields
            ..#runtime::Tool::EMPTY
        }
    }
}

/// The runtime's `Role`. `None` for a tool, whose role is the default.
fn role(block: &Block, kind: &Kind) -> Option<TokenStream> {
    let runtime = &block.runtime;
    match kind {
        Kind::Tool => None,
        Kind::Prompt => Some(quote!(#runtime::Role::Prompt)),
        Kind::Resource(resource) => {
            let ResourceKeys { uri, mime_type, .. } = &**resource;
            let uri = uri.as_ref()?;
            let written = &uri.written;
            let query = &uri.query;
            let path = uri.path.iter().map(|part| match part {
                UriPart::Literal(text) => quote!(#runtime::UriPart::Literal(#text)),
                UriPart::Segment(name) => quote!(#runtime::UriPart::Segment(#name)),
                UriPart::Path(name) => quote!(#runtime::UriPart::Path(#name)),
            });
            let mime_type = option(mime_type.as_ref().map(|mime| with_type(&quote!(&str), &quote!(#mime))));
            Some(quote! {
                #runtime::Role::Resource {
                    uri: #runtime::UriTemplate { written: #written, path: &[#(#path),*], query: &[#(#query),*] },
                    mime_type: #mime_type,
                }
            })
        }
    }
}

/// The list of a resource's or a prompt's helpers, if it has any.
fn helpers(block: &Block, tool: &Tool) -> Option<TokenStream> {
    let runtime = &block.runtime;
    let mut descriptions = Vec::new();
    let mut add = |name: &Ident, conditions: &[TokenStream], output_class, role: TokenStream| {
        for helper in block.helpers_named(name).filter(|helper| !helper.broken) {
            let method = &helper.method;
            let shared_map_err = tool.keys.map_err.as_ref().or(block.map_err.as_ref());
            let invocation = Invocation { block, method, own_map_err: None, shared_map_err, output_class };
            let description = described(&invocation, &name_literal(name), &[], None, &quote!(role: #role,));
            let cfgs = cfg_attributes(&[conditions, &method.conditions].concat());
            descriptions.push(quote!(#cfgs #description));
        }
    };
    if let Some(list) = tool.resource().and_then(|resource| resource.list.as_ref()) {
        add(list, &[], "list_output", quote!(#runtime::Role::List));
    }
    for param in tool.method.params.iter().filter(|_| !matches!(tool.kind, Kind::Tool)) {
        if let Some(complete) = &param.complete {
            let argument = &param.name;
            let role = quote!(#runtime::Role::Completion { argument: #argument });
            add(complete, &param.conditions, "completion_output", role);
        }
    }
    (!descriptions.is_empty()).then(|| quote!(&[#(#descriptions),*]))
}

/// The fields that differ from `Tool::EMPTY`. Leaving the others out gives rustc less to check.
fn optional_fields(block: &Block, tool: &Tool) -> TokenStream {
    let keys = &tool.keys;
    let some = |value: TokenStream| option(Some(value));
    let list = |texts: &[LitStr]| (!texts.is_empty()).then(|| quote!(&[#(#texts),*]));
    let hint = |hint: Option<bool>| hint.map(|hint| some(quote!(#hint)));
    let flag = |is_on: bool| is_on.then(|| quote!(true));
    let fields = [
        ("title", keys.title.as_ref().map(|title| some(with_type(&quote!(&str), &quote!(#title))))),
        ("scopes", list(&keys.scopes)),
        ("any_scope", list(&keys.any_scope)),
        ("confirm", keys.confirm.as_ref().map(|question| some(quote!(#question)))),
        ("hide", list(&keys.hide)),
        ("aliases", list(&keys.aliases)),
        ("outputs", list(&keys.outputs.iter().map(name_literal).collect::<Vec<_>>())),
        ("timeout_ms", keys.timeout_ms.map(|milliseconds| some(quote!(#milliseconds)))),
        ("destructive", hint(keys.destructive)),
        ("idempotent", hint(keys.idempotent)),
        ("open_world", hint(keys.open_world)),
        ("read_only", flag(keys.read_only)),
        ("fields", flag(keys.fields)),
        ("preview", flag(keys.preview)),
        ("long_running", flag(keys.long_running)),
        ("view", keys.view.as_ref().map(|uri| some(quote!(#uri)))),
        ("rest", keys.rest.as_ref().map(|Route { verb, path, .. }| some(quote!((#verb, #path))))),
        ("role", role(block, &tool.kind)),
        ("helpers", helpers(block, tool)),
    ];
    let write_field = |(field, value): (&str, Option<TokenStream>)| {
        let field = format_ident!("{field}");
        value.map(|value| quote!(#field: #value,))
    };
    fields.into_iter().filter_map(write_field).collect()
}
