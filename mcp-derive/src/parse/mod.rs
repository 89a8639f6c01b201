//! Reads an annotated item into the model.

mod attributes;
pub mod keys;
mod param;
mod tool;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Attribute, Generics, Ident, ImplItem, Item, LitStr, Signature, TraitItem, Type};

pub use self::attributes::{last_name, named, unwrap_cfg_attr};
use self::keys::Keys;
use crate::mistakes::Mistakes;
use crate::model::{Block, Target, unraw};
use crate::{strip, types};

const KEYS: &[&str] = &["include_in_mcp", "name", "prefix", "scopes", "map_err", "crate"];

/// What impls and traits have in common.
struct Source {
    attributes: Vec<Attribute>,
    generics: Generics,
    target: Target,
    methods: Vec<(Vec<Attribute>, Signature)>,
    associated_types: Vec<Ident>,
    /// The attributes of the members that are not methods.
    others: Vec<Attribute>,
}

pub fn block(keys: TokenStream, item: TokenStream, mistakes: &mut Mistakes) -> Option<Block> {
    let source = source(item, mistakes)?;
    let mut keys = Keys::new(keys, KEYS, mistakes);
    let included = keys.flag("include_in_mcp").unwrap_or(false);
    let name = keys.text("name").or_else(|| default_name(&source.target));
    let prefix = keys.text("prefix");
    let scopes = keys.scopes("scopes");
    let map_err = keys.function("map_err");
    let runtime = keys.runtime();
    let name = name.unwrap_or_else(|| {
        if let Target::Impl { self_ty, .. } = &source.target {
            mistakes
                .at(self_ty, "this type has no name for the config: add `name = \"...\"` to `#[mcp_api]`");
        }
        LitStr::new("Unnamed", Span::call_site())
    });

    let of_trait = match &source.target {
        Target::Impl { of_trait, .. } => of_trait.as_ref(),
        Target::Trait { .. } => None,
    };
    let mut tools = Vec::new();
    let before = mistakes.count();
    for (_, meta) in named(&source.others, "mcp_tool") {
        mistakes.at(meta.path(), "only a method can be a tool: move `#[mcp_tool]` to one");
    }
    for (attributes, signature) in source.methods {
        let detach = types::Detach {
            lifetimes: signature.generics.lifetimes().map(|l| l.lifetime.ident.clone()).collect(),
            of_trait,
            associated_types: &source.associated_types,
        };
        tools.extend(tool::read(&attributes, signature, detach, mistakes));
    }
    Some(Block {
        included,
        name,
        prefix,
        scopes,
        map_err,
        runtime,
        docs: attributes::docs(&source.attributes),
        generics: source.generics,
        target: source.target,
        has_marks: !tools.is_empty() || mistakes.count() > before,
        unservable: false,
        tools,
    })
}

fn source(item: TokenStream, mistakes: &mut Mistakes) -> Option<Source> {
    let mut methods = Vec::new();
    let mut associated_types = Vec::new();
    let mut others = Vec::new();
    // rustc reports syntax errors itself, in the item that is handed back.
    let (attributes, generics, target) = match syn::parse2(strip::bodies(item)).ok()? {
        Item::Impl(item) => {
            for member in item.items {
                match member {
                    ImplItem::Fn(method) => methods.push((method.attrs, method.sig)),
                    ImplItem::Type(ty) => {
                        associated_types.push(ty.ident);
                        others.extend(ty.attrs);
                    }
                    ImplItem::Const(constant) => others.extend(constant.attrs),
                    ImplItem::Macro(call) => others.extend(call.attrs),
                    _ => {}
                }
            }
            let of_trait = item.trait_.map(|(path, _)| path);
            (item.attrs, item.generics, Target::Impl { self_ty: item.self_ty, of_trait })
        }
        Item::Trait(item) => {
            for member in item.items {
                match member {
                    TraitItem::Fn(method) => methods.push((method.attrs, method.sig)),
                    TraitItem::Type(ty) => {
                        mistakes.at(&ty.ident, "a trait with an associated type has no single trait object to serve: put `#[mcp_api]` on an impl of it");
                        return None;
                    }
                    TraitItem::Macro(call) => others.extend(call.attrs),
                    _ => {}
                }
            }
            let (ident, (_, arguments, _)) = (&item.ident, item.generics.split_for_impl());
            let target = Target::Trait {
                path: syn::parse2(quote!(#ident #arguments)).ok()?,
                async_trait: !named(&item.attrs, "async_trait").is_empty(),
            };
            (item.attrs, item.generics, target)
        }
        _ => {
            mistakes.at(
                TokenStream::new(),
                "`#[mcp_api]` goes on an impl block or a trait: move it to the impl that holds the methods",
            );
            return None;
        }
    };
    Some(Source { attributes, generics, target, methods, associated_types, others })
}

fn default_name(target: &Target) -> Option<LitStr> {
    let path = match target {
        Target::Impl { of_trait: Some(path), .. } | Target::Trait { path, .. } => path,
        Target::Impl { self_ty, .. } => match types::peel(self_ty) {
            Type::Path(ty) => &ty.path,
            Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
                syn::TypeParamBound::Trait(bound) => Some(&bound.path),
                _ => None,
            })?,
            _ => return None,
        },
    };
    path.segments.last().map(|last| unraw(&last.ident))
}
