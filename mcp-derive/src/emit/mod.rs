//! Writes the code for a block: one constant a tool, and the impl that lists them.

mod param;
mod tool;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, parse_quote};

use crate::model::{Block, Target, Tool};

pub fn block(block: &Block) -> TokenStream {
    let rt = &block.runtime;
    let tools: Vec<&Tool> = block.tools.iter().filter(|tool| block.included && !tool.broken).collect();
    let constants: Vec<_> = (0..tools.len()).map(|index| format_ident!("__MCP_TOOL_{index}")).collect();
    let gates: Vec<_> = tools.iter().map(|tool| gate(&tool.conditions)).collect();
    let values: Vec<_> = tools.iter().map(|tool| tool::value(block, tool)).collect();
    let Block { included, name, docs, .. } = block;
    let prefix = option(block.prefix.as_ref());

    let (objects, assertion) = match &block.target {
        Target::Impl { self_ty, .. } => {
            let check = quote_spanned!(self_ty.span()=> const _: () = #rt::is_shared::<#self_ty>(););
            (vec![quote!(#self_ty)], (block.included && block.generics.params.is_empty()).then_some(check))
        }
        // These are two types, and teams hold either.
        Target::Trait { path, .. } => {
            let plain = quote_spanned!(path.span()=> dyn #path);
            let shared = quote_spanned!(path.span()=> #plain + ::core::marker::Send + ::core::marker::Sync);
            (vec![plain, shared], None)
        }
    };
    let generics = bounded(&block.generics);
    let (parameters, _, bounds) = generics.split_for_impl();
    let impls = objects.iter().map(|object| {
        quote! {
            impl #parameters __McpTools for #object #bounds {
                #(#gates const #constants: #rt::Tool = #values;)*
            }
            impl #parameters #rt::Block<__McpBlock, #rt::Hashed<{ #rt::hash(#name) }>> for #object #bounds {
                const INFO: #rt::BlockInfo = #rt::BlockInfo {
                    name: #name,
                    included: #included,
                    prefix: #prefix,
                    docs: &[#(#docs),*],
                    tools: &[#(#gates <Self as __McpTools>::#constants),*],
                };
            }
        }
    });
    quote! {
        #[allow(deprecated, dead_code, unreachable_code, unused_mut, unused_qualifications, unused_variables)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
        const _: () = {
            #[doc(hidden)]
            #[allow(unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
            pub struct __McpBlock;
            #[allow(unused_imports)]
            use #rt::classes::*;
            // On a trait, so that `Self` means what it means in the block, even for a foreign type.
            trait __McpTools {
                #(#gates const #constants: #rt::Tool;)*
            }
            #(#impls)*
            #assertion
        };
    }
}

fn bounded(generics: &Generics) -> Generics {
    let shared = quote!(::core::marker::Send + ::core::marker::Sync + 'static);
    let mut bounded = generics.clone();
    let predicates = &mut bounded.make_where_clause().predicates;
    // The binder defers the bound, so that a type that lacks it gets one error and not one a tool.
    predicates.push(parse_quote!(for<'__mcp> Self: #shared));
    for param in generics.type_params() {
        let ident = &param.ident;
        predicates.push(parse_quote!(#ident: #shared));
    }
    bounded
}

/// A user's expression, so that a wrong type is a plain mismatch, the same wherever it is repeated.
fn typed(ty: &TokenStream, value: &TokenStream) -> TokenStream {
    quote!({ let __mcp_typed: #ty = #value; __mcp_typed })
}

fn gate(conditions: &[TokenStream]) -> TokenStream {
    quote!(#(#[cfg(#conditions)])*)
}

fn option(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

/// The runtime's path, placed at a user's token so that errors about it point there.
fn runtime_at(block: &Block, span: proc_macro2::Span) -> TokenStream {
    let relocate = |mut tree: proc_macro2::TokenTree| {
        tree.set_span(tree.span().located_at(span));
        tree
    };
    block.runtime.clone().into_iter().map(relocate).collect()
}

/// A user's place with this macro's hygiene: `macro_rules!` may have written the two apart.
fn at(tokens: &impl Spanned) -> proc_macro2::Span {
    proc_macro2::Span::call_site().located_at(tokens.span())
}
