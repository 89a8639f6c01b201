//! `#[mcp_api]`: turns the marked methods of an impl or a trait into descriptions for the runtime.
//!
//! A block passes through these stages:
//!
//! 1. `parse` reads the item and its attributes into the `model`.
//! 2. `check` refuses what can be read but not served, such as a tool that takes `&mut self`.
//! 3. `emit` writes one constant for each marker that is left, and an impl that lists them.
//! 4. `strip` hands the user's item back, without the attributes that only this macro knows.
//!
//! A marked free function passes the same stages, as a block of its own. It leaves a constant beside itself, which
//! the struct that lists it in `functions(...)` refers to.
//!
//! The stages do not import each other. They share the `model`, and the list of `markers`.
//!
//! A resource and a prompt are described as a tool is, so the model's `Tool` stands for all three, and
//! its `Kind` says which one it is.
//!
//! A mistake must never hide another, or cause another. So every stage reports and carries on, only
//! the broken method is left out, and the user's item comes back whatever went wrong. The macro
//! must never change a signature or a body either, since the methods are still called directly.

mod check;
mod emit;
mod markers;
mod model;
mod parse;
mod strip;

use proc_macro2::TokenStream;
use quote::quote;

use self::strip::ToolUse;
use crate::diagnostics::Diagnostics;

/// Expands `#[mcp_api(keys)] item`.
pub(crate) fn expand(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut diagnostics = Diagnostics::default();
    let mut block = parse::block(keys, strip::method_bodies(item.clone()), &mut diagnostics);
    if let Some(block) = &mut block {
        check::block(block, &mut diagnostics);
    }
    let is_included = block.as_ref().is_some_and(|block| block.included);
    let item = strip::attributes_of_item(item, if is_included { ToolUse::Called } else { ToolUse::Uncalled });
    // A helper has no marker whose place this attribute could take, so the whole block gets it.
    let has_uncalled_helpers =
        block.as_ref().is_some_and(|block| !block.included && !block.helpers.is_empty());
    let allow_attribute = has_uncalled_helpers.then(|| quote!(#[allow(dead_code)]));
    let generated = block.as_ref().filter(|block| !block.unservable).map(emit::block);
    quote!(#allow_attribute #item #generated #diagnostics)
}

/// Expands `#[marker(keys)] function`. `#[mcp_api]` removes the attribute from its own methods before rustc
/// can expand it, so this function has no block around it.
pub(crate) fn expand_function(marker: &str, keys: &TokenStream, function: TokenStream) -> TokenStream {
    let mut diagnostics = Diagnostics::default();
    let mut block = parse::function::read(marker, keys, &strip::bodies(function.clone()), &mut diagnostics);
    if let Some(block) = &mut block {
        check::block(block, &mut diagnostics);
    }
    let function = strip::attributes_of_members(function, ToolUse::Called);
    let generated = block.as_ref().map(emit::block);
    quote!(#function #generated #diagnostics)
}
