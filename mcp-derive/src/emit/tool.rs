//! Writes one tool: its description and its typed call.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::{at, gate, option, param, runtime_at, typed};
use crate::model::{Block, Target, Tool, unraw};
use crate::types::result_parts;

pub fn value(block: &Block, tool: &Tool) -> TokenStream {
    let rt = &block.runtime;
    let keys = &tool.keys;
    let (method, name) = (unraw(&tool.signature.ident), tool.name());
    let docs = keys.description.as_ref().map_or(&tool.docs[..], std::slice::from_ref);
    let params = tool.params.iter().map(|param| param::description(block, param));
    let (returns, call) = (returns(block, tool), call(block, tool));

    // Only what differs from the default is written: there is less for rustc to check.
    let mut given = TokenStream::new();
    let mut set = |field: &str, value: Option<TokenStream>| {
        let field = format_ident!("{field}");
        given.extend(value.map(|value| quote!(#field: #value,)));
    };
    let some = |value: TokenStream| option(Some(value));
    set("title", keys.title.as_ref().map(|title| some(typed(&quote!(&str), &quote!(#title)))));
    set("scopes", slice(&[&block.scopes[..], &keys.scopes].concat()));
    set("any_scope", slice(&keys.any_scope));
    set("confirm", keys.confirm.as_ref().map(|question| some(quote!(#question))));
    set("aliases", slice(&keys.aliases));
    set("outputs", slice(&keys.outputs.iter().map(unraw).collect::<Vec<_>>()));
    set("timeout_ms", keys.timeout_ms.map(|ms| some(quote!(#ms))));
    for (field, hint) in
        [("destructive", keys.destructive), ("idempotent", keys.idempotent), ("open_world", keys.open_world)]
    {
        set(field, hint.map(|hint| some(quote!(#hint))));
    }
    for (field, on) in
        [("read_only", keys.read_only), ("fields", keys.fields), ("long_running", keys.long_running)]
    {
        set(field, on.then(|| quote!(true)));
    }
    quote! {
        #rt::Tool {
            method: #method,
            name: #name,
            docs: &[#(#docs),*],
            params: &[#(#params),*],
            returns: #returns,
            call: #call,
            #given
            ..#rt::Tool::EMPTY
        }
    }
}

fn slice(texts: &[syn::LitStr]) -> Option<TokenStream> {
    (!texts.is_empty()).then(|| quote!(&[#(#texts),*]))
}

/// An expression for how the error type of `probe` becomes a `ToolError`.
fn error_class(block: &Block, tool: &Tool, probe: &TokenStream) -> TokenStream {
    match (&tool.keys.map_err, &block.map_err) {
        (Some(map), _) => quote_spanned!(at(map)=> (&&#probe.with_own(#map)).__mcp_mapping()),
        (None, Some(map)) => quote_spanned!(at(map)=> (&&&&#probe.with(#map, #map)).__mcp_mapping()),
        (None, None) => quote_spanned!(at(result_parts(&tool.returns)[1])=> (&&&&&#probe).__mcp_class()),
    }
}

/// An expression for how the value is written. Both uses have one span, so rustc reports them once.
fn output(tool: &Tool) -> TokenStream {
    quote_spanned!(at(result_parts(&tool.returns)[0])=> __mcp_value.output())
}

fn returns(block: &Block, tool: &Tool) -> TokenStream {
    let ty = &tool.returns;
    let rt = runtime_at(block, ty.span());
    let class = error_class(block, tool, &quote!(__mcp_error));
    let output = output(tool);
    let parts = tool.keys.outputs.len();
    let arity =
        tool.keys.outputs.get(1).map(|name| quote_spanned!(at(name)=> __mcp_value.has_parts::<#parts>();));
    quote_spanned! {at(ty)=>
        || {
            let __mcp_probe = #rt::Probe::<#ty>::new();
            let (__mcp_value, __mcp_error) = (&&__mcp_probe).__mcp_split().probes(__mcp_probe);
            #arity
            #rt::Returns::new(#output, #class.is_hidden())
        }
    }
}

fn call(block: &Block, tool: &Tool) -> TokenStream {
    let ident = &tool.signature.ident;
    let rt = runtime_at(block, ident.span());
    let path = match &block.target {
        Target::Impl { of_trait: Some(path), .. } | Target::Trait { path, .. } => {
            quote!(<Self as #path>::#ident)
        }
        Target::Impl { of_trait: None, .. } => quote!(Self::#ident),
    };
    let (mut takes, mut arguments) = (Vec::new(), Vec::new());
    if tool.signature.receiver().is_some() {
        arguments.push(quote!(__mcp_values.object::<Self>()));
    }
    for (index, param) in tool.params.iter().enumerate() {
        let local = format_ident!("__mcp_{index}", span = at(&param.ident));
        let (gate, owned, lent) =
            (gate(&param.conditions), param::owned(block, param), param::lend(param, &local));
        takes.push(quote!(#gate let #local = __mcp_values.take::<#owned>();));
        arguments.push(quote!(#gate #lent));
    }

    let wait = tool.is_async.then(|| quote!(.await));
    let class = error_class(block, tool, &quote!(__mcp_error));
    let output = output(tool);
    let probe = runtime_at(block, tool.returns.span());
    let body = quote_spanned! {at(&tool.returns)=>
        {
            #(#takes)*
            let __mcp_returned = #path(#(#arguments),*) #wait;
            let __mcp_probe = #probe::Probe::of(&__mcp_returned);
            let __mcp_split = (&&__mcp_probe).__mcp_split();
            let (__mcp_value, __mcp_error) = __mcp_split.probes(__mcp_probe);
            #output.finish(__mcp_split.result(__mcp_returned), #class)
        }
    };
    let values = quote!(mut __mcp_values);
    if tool.is_async {
        quote_spanned!(ident.span()=> #rt::Method::Async(|#values| #rt::Box::pin(async move #body)))
    } else {
        quote_spanned!(ident.span()=> #rt::Method::Blocking(|#values| #body))
    }
}
