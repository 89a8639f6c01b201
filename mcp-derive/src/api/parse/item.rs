//! Takes an impl, a trait or a struct apart, so that the rest of the parser can treat them alike.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Generics, Ident, ImplItem, Item, ItemImpl, ItemTrait, Macro, Signature, TraitItem};

use crate::api::model::Target;
use crate::diagnostics::Diagnostics;
use crate::syntax::attributes;

/// The parts of an impl or a trait, before any attribute of ours has been read.
pub(super) struct WrittenItem {
    pub attributes: Vec<Attribute>,
    pub generics: Generics,
    pub target: Target,
    pub methods: Vec<WrittenMethod>,
    pub associated_types: Vec<Ident>,
    pub other_members: Vec<OtherMember>,
    /// Whether it is a unit struct, which has no members but lists `functions`.
    pub is_struct: bool,
}

/// A method, whether it is marked or not.
pub(super) struct WrittenMethod {
    pub attributes: Vec<Attribute>,
    pub signature: Signature,
}

/// A constant, an associated type or the call of a macro.
pub(super) struct OtherMember {
    pub attributes: Vec<Attribute>,
    pub macro_call: Option<Macro>,
}

impl WrittenItem {
    pub(super) fn without_members(attributes: Vec<Attribute>, generics: Generics, target: Target) -> Self {
        Self {
            attributes,
            generics,
            target,
            methods: Vec::new(),
            associated_types: Vec::new(),
            other_members: Vec::new(),
            is_struct: false,
        }
    }

    pub(super) fn add_method(&mut self, attributes: Vec<Attribute>, signature: Signature) {
        self.methods.push(WrittenMethod { attributes, signature });
    }

    fn add_other(&mut self, attributes: Vec<Attribute>, macro_call: Option<Macro>) {
        self.other_members.push(OtherMember { attributes, macro_call });
    }
}

pub(super) fn read(item: TokenStream, diagnostics: &mut Diagnostics) -> Option<WrittenItem> {
    // A syntax error needs no report from us: rustc finds it in the item that is handed back.
    match syn::parse2(item).ok()? {
        Item::Impl(item) => Some(read_impl(item)),
        Item::Trait(item) => read_trait(item, diagnostics),
        Item::Struct(item) if matches!(item.fields, syn::Fields::Unit) => {
            let ident = &item.ident;
            let (_, type_arguments, _) = item.generics.split_for_impl();
            let target =
                Target::Impl { self_ty: syn::parse2(quote!(#ident #type_arguments)).ok()?, of_trait: None };
            Some(WrittenItem {
                is_struct: true,
                ..WrittenItem::without_members(item.attrs, item.generics, target)
            })
        }
        _ => {
            // An error without tokens underlines the attribute itself.
            diagnostics.error(
                TokenStream::new(),
                "`#[mcp_api]` goes on an impl block, a trait or a unit struct: move it to the impl that holds the \
                 methods, or list free functions on a struct of their own with `functions(...)`",
            );
            None
        }
    }
}

fn read_impl(item: ItemImpl) -> WrittenItem {
    let target = Target::Impl { self_ty: item.self_ty, of_trait: item.trait_.map(|(path, _)| path) };
    let mut written = WrittenItem::without_members(item.attrs, item.generics, target);
    for member in item.items {
        match member {
            ImplItem::Fn(method) => written.add_method(method.attrs, method.sig),
            ImplItem::Type(ty) => {
                written.associated_types.push(ty.ident);
                written.add_other(ty.attrs, None);
            }
            ImplItem::Const(constant) => written.add_other(constant.attrs, None),
            ImplItem::Macro(call) => written.add_other(call.attrs, Some(call.mac)),
            _ => {}
        }
    }
    written
}

fn read_trait(item: ItemTrait, diagnostics: &mut Diagnostics) -> Option<WrittenItem> {
    let ident = &item.ident;
    let (_, type_arguments, _) = item.generics.split_for_impl();
    let target = Target::Trait {
        path: syn::parse2(quote!(#ident #type_arguments)).ok()?,
        has_async_trait: attributes::has(&item.attrs, "async_trait"),
    };
    let mut written = WrittenItem::without_members(item.attrs, item.generics, target);
    for member in item.items {
        match member {
            TraitItem::Fn(method) => written.add_method(method.attrs, method.sig),
            TraitItem::Type(ty) => {
                diagnostics.error(
                    &ty.ident,
                    "a trait with an associated type has no single trait object to serve: put \
                     `#[mcp_api]` on an impl of it",
                );
                return None;
            }
            TraitItem::Macro(call) => written.add_other(call.attrs, Some(call.mac)),
            // A constant costs the trait its trait object, and rustc says so.
            _ => {}
        }
    }
    Some(written)
}
