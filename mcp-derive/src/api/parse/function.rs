//! Reads a marked free function, as a block that has it as its only member.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, Ident, ItemFn, Type, parse_quote};

use super::item::WrittenItem;
use super::tool;
use crate::api::markers::OF_METHODS;
use crate::api::model::{Block, Helper, Method, Param, Role, Target, Tool};
use crate::diagnostics::Diagnostics;
use crate::syntax::types::{ParamType, is_named};
use crate::syntax::{attributes, name_literal};

/// Reads `#[marker(keys)] function`. Gives `None` if it is no free function.
pub(in crate::api) fn read(
    marker: &str,
    keys: &TokenStream,
    function: &TokenStream,
    diagnostics: &mut Diagnostics,
) -> Option<Block> {
    let marker_name = Ident::new(marker, Span::call_site());
    // A syntax error needs no report from us: rustc finds it in the item that is handed back.
    let ItemFn { attrs, sig, .. } = match syn::parse2(quote!(#[#marker_name(#keys)] #function)).ok()? {
        syn::Item::Fn(function) if !mentions_self(function.sig.to_token_stream()) => function,
        _ => {
            let message = format!(
                "`#[{marker}]` goes on a free function, or inside an `#[mcp_api]` block: put \
                 `#[mcp_api(include_in_mcp = true)]` on the impl or trait that holds this method"
            );
            diagnostics.error(TokenStream::new(), message);
            return None;
        }
    };
    let name = name_literal(&sig.ident);
    let later_markers = attributes::all(&attrs).skip(1).filter(|own| OF_METHODS.contains(&&*own.name()));
    let target = Target::Function {
        ident: sig.ident.clone(),
        later_markers: later_markers.map(|own| own.meta.path().clone()).collect(),
    };
    let mut item = WrittenItem::without_members(Vec::new(), Generics::default(), target);
    item.add_method(attrs, sig);
    let tools = tool::read(item.methods.first()?, &item, diagnostics);
    let runtime = tools.iter().find_map(|tool| tool.keys.runtime.clone());
    Some(Block {
        included: true,
        name,
        prefix: None,
        scopes: Vec::new(),
        open_world: None,
        map_err: None,
        runtime: runtime.unwrap_or_else(|| quote!(::mcp_runtime::__private)),
        docs: Vec::new(),
        generics: item.generics,
        target: item.target,
        helpers: helpers(&tools),
        tools,
        functions: Vec::new(),
        has_markers: true,
        unservable: false,
    })
}

fn mentions_self(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Ident(ident) => ident == "self" || ident == "Self",
        TokenTree::Group(group) => mentions_self(group.stream()),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}

/// The functions that `list` and `complete` name. The macro cannot see their signatures, so they are called as
/// the marked function is, but with only its parameters that no client sends, and then with what was typed.
fn helpers(kinds: &[Tool]) -> Vec<Helper> {
    let Some(Tool { method, broken, .. }) = kinds.first() else { return Vec::new() };
    let helper = |name: &Ident, typed: Option<Param>| {
        let is_given = |param: &&Param| !param.is_sent() && !is_named(ParamType::of(&param.ty).core, "Ask");
        let method = Method {
            signature: parse_quote!(fn #name()),
            params: method.params.iter().filter(is_given).cloned().chain(typed).collect(),
            returns: Type::Infer(syn::parse_quote_spanned!(name.span()=> _)),
            ..method.clone()
        };
        Helper { method, is_marked: true, broken: *broken }
    };
    let typed = Param::new(parse_quote!("typed"), parse_quote!(&str), Role::Argument);
    let lists = kinds.iter().filter_map(|tool| tool.resource()?.list.as_ref()).map(|name| helper(name, None));
    let mut completing: Vec<&Ident> =
        method.params.iter().filter_map(|param| param.complete.as_ref()).collect();
    completing.sort_unstable();
    completing.dedup();
    lists.chain(completing.into_iter().map(|name| helper(name, Some(typed.clone())))).collect()
}
