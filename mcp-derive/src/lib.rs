//! The attributes of `mcp-runtime`. Depend on that crate, which re-exports and documents them.
//!
//! A block goes through three stages: `parse` builds the `model`, `check` refuses what cannot be
//! served, and `emit` writes one constant for each tool that is left.

mod check;
mod derive_error;
mod emit;
mod mistakes;
mod model;
mod parse;
mod strip;
mod types;

use proc_macro2::TokenStream;
use quote::quote;

use crate::mistakes::Mistakes;

/// Turns the `#[mcp_tool]` methods of an impl or a trait into an API object.
#[proc_macro_attribute]
pub fn mcp_api(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand_api(keys.into(), item.into()).into()
}

/// Marks a method of an `#[mcp_api]` block as a tool.
#[proc_macro_attribute]
pub fn mcp_tool(_keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    // `#[mcp_api]` removes the attribute from its methods, so this one has no block around it.
    let item = strip::members(item.into(), false);
    quote! {
        ::core::compile_error! {
            "`#[mcp_tool]` works only inside an `#[mcp_api]` block: put \
             `#[mcp_api(include_in_mcp = true)]` on the impl or trait that holds this method"
        }
        #item
    }
    .into()
}

/// Decides what agents see of an error type, by implementing `From<Self> for ToolError`.
#[proc_macro_derive(McpError, attributes(mcp))]
pub fn derive_mcp_error(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    derive_error::expand(item.into()).into()
}

fn expand_api(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let mut block = parse::block(keys, item.clone(), &mut mistakes);
    if let Some(block) = &mut block {
        check::block(block, &mut mistakes);
    }
    // The user's item comes back whatever went wrong, so that its callers still compile.
    let item = strip::item(item, !block.as_ref().is_some_and(|block| block.included));
    let generated = block.as_ref().filter(|block| !block.unservable).map(emit::block);
    quote!(#item #generated #mistakes)
}
