//! Writes one parameter: its description, the type that is decoded, and how that is lent.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, Type};

use super::{at, gate, runtime_at, typed};
use crate::model::{Block, Param, Role};
use crate::parse::keys::{literal, peel};
use crate::types::{Layers, is_named};

pub fn description(block: &Block, param: &Param) -> TokenStream {
    let rt = runtime_at(block, param.ty.span());
    let (gate, ty, key, docs) = (gate(&param.conditions), owned(block, param), param.key(), &param.docs);
    let span = at(&param.ty);
    let mut value = match param.role {
        Role::Argument => quote_spanned!(span=> #rt::Param::argument::<#ty>(#key, &[#(#docs),*])),
        Role::Flatten => quote_spanned!(span=> #rt::Param::flatten::<#ty>(#key)),
        Role::Inject => quote_spanned!(span=> #rt::Param::inject::<#ty>(#key)),
    };
    if param.sensitive {
        value.extend(quote!(.sensitive()));
    }
    let mut rules: Vec<_> = param
        .rules
        .iter()
        .map(|(rule, argument)| {
            let (span, mut argument) = (at(argument), widen(argument));
            if rule == "example" {
                argument = quote_spanned!(span=> #rt::Probe::example(#argument));
            }
            quote!(__mcp_rules.#rule(#argument);)
        })
        .collect();
    if let Some(default) = &param.default {
        let made = typed(&ty, &default_value(&rt, param, default));
        value.extend(quote!(.default(|| #rt::erase::<#ty>(#made))));
        rules.push(quote!(__mcp_rules.default((&&#rt::Described::<#ty>(#made)).__mcp_json());));
    }
    if !rules.is_empty() {
        value.extend(quote!(.rules(|__mcp_rules| { #(#rules)* })));
    }
    quote!(#gate #value)
}

/// The type that is decoded or injected: the parameter's own, with any borrow made owned.
pub fn owned(block: &Block, param: &Param) -> TokenStream {
    let layers = Layers::of(&param.ty);
    // Errors point at the type that needs a derive, not at what is around it.
    let span = match layers.core {
        Type::Slice(slice) => at(&slice.elem),
        core => at(core),
    };
    let (ty, rt) = (&param.ty, runtime_at(block, span));
    let core = match layers.core {
        _ if !layers.borrowed => return quote!(#ty),
        Type::Slice(syn::TypeSlice { elem, .. }) => quote_spanned!(span=> #rt::Vec<#elem>),
        core if layers.is_unsized() => quote_spanned!(span=> <#core as #rt::ToOwned>::Owned),
        core => quote!(#core),
    };
    if layers.optional { quote_spanned!(span=> ::core::option::Option<#core>) } else { core }
}

pub fn lend(param: &Param, local: &Ident) -> TokenStream {
    let layers = Layers::of(&param.ty);
    match (layers.borrowed, layers.optional) {
        (false, _) => quote!(#local),
        (true, false) => quote!(&#local),
        (true, true) if layers.is_unsized() => quote!(#local.as_deref()),
        (true, true) => quote!(#local.as_ref()),
    }
}

/// The default as the decoded type, so that `default = "x"` serves `&str` and `Option<String>`.
fn default_value(rt: &TokenStream, param: &Param, default: &Expr) -> TokenStream {
    let layers = Layers::of(&param.ty);
    let is = |expression: &Expr, name: &str| matches!(peel(expression), Expr::Path(path) if path.path.is_ident(name));
    let inner = match peel(default) {
        none if layers.optional && is(none, "None") => return quote!(#default),
        Expr::Call(some) if layers.optional && is(&some.func, "Some") => some.args.first().unwrap_or(default),
        _ => default,
    };
    let is_text = matches!(literal(inner), Some(Lit::Str(_)));
    let value = match peel(inner) {
        _ if layers.is_unsized() || is_text => {
            quote_spanned!(at(inner)=> #rt::Probe::default_from(#inner))
        }
        Expr::Path(_) if is_named(layers.core, "String") => {
            quote_spanned!(at(inner)=> #rt::ToOwned::to_owned(&*#inner))
        }
        Expr::Reference(reference) if layers.borrowed => quote::ToTokens::to_token_stream(&reference.expr),
        _ => quote!(#inner),
    };
    if layers.optional { quote!(::core::option::Option::Some(#value)) } else { value }
}

/// A bare integer would be an `i32`, too small for the bounds of a `u64`.
fn widen(expression: &Expr) -> TokenStream {
    if let Expr::Unary(syn::ExprUnary { op, expr, .. }) = peel(expression) {
        let operand = widen(expr);
        return quote!(#op #operand);
    }
    match literal(expression) {
        Some(Lit::Int(int)) if int.suffix().is_empty() => {
            let wide = syn::LitInt::new(&format!("{}i128", int.base10_digits()), int.span());
            quote!(#wide)
        }
        _ => quote!(#expression),
    }
}
