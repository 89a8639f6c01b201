//! `#[derive(McpError)]`: which errors agents read, and under which code.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Fields, Ident, Meta};

use crate::mistakes::Mistakes;
use crate::model::unraw;
use crate::parse::keys::Keys;
use crate::parse::named;

const KEYS: &[&str] = &["code", "internal", "shown", "transparent"];

pub fn expand(item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let Some(input) = mistakes.keep(syn::parse2::<DeriveInput>(item)) else {
        return quote!(#mistakes);
    };
    let ident = &input.ident;
    let mut keys = Keys::of(&marks(&input.attrs), &[KEYS, &["crate"]].concat(), &mut mistakes);
    let rt = keys.runtime();
    if matches!(input.data, Data::Enum(_)) {
        for key in KEYS {
            if let Some(entry) = keys.get(key) {
                keys.mistakes.at(
                    entry.path(),
                    format!("`{key}` describes one variant: move it to each that it is meant for"),
                );
            }
        }
    }
    let arms: Vec<TokenStream> = match &input.data {
        Data::Struct(data) => {
            let case = Case { path: quote!(#ident), ident, attributes: &input.attrs, fields: &data.fields };
            vec![case.arm(keys, &rt)]
        }
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|variant| {
                let name = &variant.ident;
                let case = Case {
                    path: quote!(#ident::#name),
                    ident: name,
                    attributes: &variant.attrs,
                    fields: &variant.fields,
                };
                case.arm(Keys::of(&marks(&variant.attrs), KEYS, &mut mistakes), &rt)
            })
            .collect(),
        Data::Union(data) => {
            mistakes
                .at(data.union_token, "`McpError` cannot be derived for a union: write an enum or a struct");
            return quote!(#mistakes);
        }
    };
    let (_, arguments, _) = input.generics.split_for_impl();
    let mut generics = input.generics.clone();
    // Deferred by the binder, so that a type without `Display` gets the one error below.
    generics
        .make_where_clause()
        .predicates
        .push(syn::parse_quote!(for<'__mcp> #ident #arguments: ::core::fmt::Display));
    let (parameters, _, bounds) = generics.split_for_impl();
    let assertion =
        input.generics.params.is_empty().then(|| quote!(const _: () = #rt::has_message::<#ident>();));
    quote! {
        #[automatically_derived]
        #[allow(deprecated, unused_imports, clippy::all, clippy::pedantic)]
        impl #parameters ::core::convert::From<#ident #arguments> for #rt::ToolError #bounds {
            fn from(__mcp_error: #ident #arguments) -> Self {
                use #rt::classes::*;
                match __mcp_error { #(#arms)* }
            }
        }
        #assertion
        #mistakes
    }
}

fn marks(attributes: &[Attribute]) -> Vec<Meta> {
    named(attributes, "mcp").into_iter().map(|(_, meta)| meta).collect()
}

/// A variant, or a whole struct.
struct Case<'a> {
    path: TokenStream,
    ident: &'a Ident,
    attributes: &'a [Attribute],
    fields: &'a Fields,
}

impl Case<'_> {
    fn arm(&self, mut keys: Keys<'_>, rt: &TokenStream) -> TokenStream {
        let path = &self.path;
        let mut modes = ["internal", "shown", "transparent"].to_vec();
        modes.retain(|mode| keys.flag(mode) == Some(true));
        if let [first, second, ..] = modes[..] {
            keys.mistakes
                .at(keys.get(second), format!("`{first}` and `{second}` contradict each other: keep one"));
            modes = vec!["internal"];
        }
        for mark in self.fields.iter().flat_map(|field| marks(&field.attrs)) {
            keys.mistakes.at(mark.path(), "`#[mcp(...)]` goes on the variant, not on its field");
        }
        // Shown, its text would read as a hidden error's does.
        let is_hidden = self.has_source() || self.ident == "Internal";
        let mode = modes.first().copied().unwrap_or(if is_hidden { "internal" } else { "shown" });
        let code = keys.text("code");
        if let Some(code) = &code {
            let text = code.value();
            if mode != "shown" {
                keys.mistakes.at(code, "agents never see this code, as the error is hidden or delegated: remove it, or make the error `#[mcp(shown)]`");
            } else if !(1..=64).contains(&text.len())
                || !text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
            {
                keys.mistakes.at(
                    code,
                    "write a code of up to 64 letters, digits, `_`, `.` and `-`, such as \"not_found\"",
                );
            }
        }
        match (mode, &self.fields.iter().zip(self.fields.members()).collect::<Vec<_>>()[..]) {
            ("shown", _) => {
                let code =
                    code.map_or_else(|| unraw(self.ident).value().to_snake_case(), |code| code.value());
                return quote!(#path { .. } => Self::new(#code, &__mcp_error),);
            }
            ("transparent", [(field, member)]) => {
                let inner = Ident::new("__mcp_inner", field.ty.span());
                return quote_spanned!(field.ty.span()=> #path { #member: #inner } => #rt::delegate(#inner),);
            }
            ("transparent", _) => {
                keys.mistakes.at(
                    keys.get("transparent"),
                    "`transparent` delegates to the only field: give this exactly one, or use `shown`",
                );
            }
            _ => {}
        }
        // Three references, as with four the search could end at the `From` that this is part of.
        quote!(#path { .. } => (&&&#rt::Probe::of(&__mcp_error)).__mcp_class().convert(__mcp_error),)
    }

    /// By thiserror's rules, which snafu and `derive_more` share for a field named `source`.
    fn has_source(&self) -> bool {
        let transparent = named(self.attributes, "error")
            .iter()
            .any(|(_, meta)| meta.require_list().is_ok_and(|list| list.tokens.to_string() == "transparent"));
        transparent
            || self.fields.iter().any(|field| {
                field.ident.as_ref().is_some_and(|name| name == "source")
                    || ["source", "from"].iter().any(|name| !named(&field.attrs, name).is_empty())
            })
    }
}
