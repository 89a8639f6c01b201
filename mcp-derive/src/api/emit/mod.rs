//! Writes the code for a block that has been checked.
//!
//! This file writes the frame: one constant for each tool, and the impl of the runtime's `Block`
//! that lists them. `tool` writes each constant's value, with `param` for its parameters and `call`
//! for the closures around its method, or `handler` for a web handler. The snapshots in `src/tests` show the result.
//!
//! Three rules hold for all that is generated:
//!
//! - It has no logic, and is as small as it can be. Users compile it for every tool on every build.
//! - It names things only through the runtime's hidden module or `::core`, and its own names start
//!   with `__mcp` in some case, so that nothing in the user's scope changes its meaning.
//! - Whatever can fail to compile stands at the user's own tokens, so that the error points there.

mod call;
mod handler;
mod param;
mod tokens;
mod tool;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, Ident, Path, parse_quote};

use self::tokens::{cfg_attributes, option};
use super::model::{Block, FunctionPath, Target, Tool};

pub(super) fn block(block: &Block) -> TokenStream {
    match &block.target {
        Target::Function { ident, later_markers } => function(block, ident, later_markers),
        Target::Impl { .. } | Target::Trait { .. } => api(block),
    }
}

fn allow_attributes() -> TokenStream {
    quote! {
        #[allow(deprecated, dead_code, unreachable_code, unused_mut, unused_qualifications, unused_variables)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery)]
    }
}

/// The name of the constant beside a free function. If `functions(...)` has a wrong path, rustc says that it cannot
/// find this name, which therefore says the fix.
fn constant_of(function: &Ident) -> Ident {
    format_ident!("{function}__needs_mcp_tool_and_the_path_of_its_own_module", span = function.span())
}

/// The constant is public, so the function need not be.
fn function(block: &Block, ident: &Ident, later_markers: &[Path]) -> TokenStream {
    let runtime = &block.runtime;
    let allow_attributes = allow_attributes();
    let constant = constant_of(ident);
    let tools = block.tools.iter().filter(|tool| !tool.broken).map(|tool| tool::description(block, tool));
    quote! {
        #[doc(hidden)]
        #[allow(non_upper_case_globals, unreachable_pub, unused_imports)]
        #allow_attributes
        pub const #constant: &[#runtime::Tool] = {
            use #runtime::classes::*;
            // These were stripped before rustc saw them, and their imports would count as unused.
            #(use #later_markers as _;)*
            &[#(#tools),*]
        };
    }
}

fn listed_function(FunctionPath { conditions, path }: &FunctionPath) -> TokenStream {
    let cfgs = cfg_attributes(conditions);
    let mut path = path.clone();
    if let Some(last) = path.segments.last_mut() {
        last.ident = constant_of(&last.ident);
    }
    quote!(#cfgs #path)
}

fn api(block: &Block) -> TokenStream {
    let Block { included, name, docs, scopes, runtime, .. } = block;
    let open_world = option(block.open_world.map(|hint| quote!(#hint)));
    let functions: Vec<_> = block.functions.iter().filter(|_| block.included).map(listed_function).collect();
    let tools: Vec<&Tool> = block.tools.iter().filter(|tool| block.included && !tool.broken).collect();
    let constants: Vec<_> = (0..tools.len()).map(|index| format_ident!("__MCP_TOOL_{index}")).collect();
    let cfgs: Vec<_> = tools.iter().map(|tool| cfg_attributes(&tool.method.conditions)).collect();
    let values: Vec<_> = tools.iter().map(|tool| tool::description(block, tool)).collect();
    let prefix = option(block.prefix.as_ref());

    let generics = with_thread_bounds(&block.generics);
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let impls = served_types(&block.target).into_iter().map(|served| {
        quote! {
            impl #impl_generics __McpTools for #served #where_clause {
                #(#cfgs const #constants: #runtime::Tool = #values;)*
            }
            impl #impl_generics #runtime::Block<__McpBlock, #runtime::Hashed<{ #runtime::hash(#name) }>>
                for #served #where_clause
            {
                const INFO: #runtime::BlockInfo = #runtime::BlockInfo {
                    name: #name,
                    included: #included,
                    prefix: #prefix,
                    docs: &[#(#docs),*],
                    scopes: &[#(#scopes),*],
                    open_world: #open_world,
                    tools: &[#(#cfgs <Self as __McpTools>::#constants),*],
                    functions: &[#(#functions),*],
                };
            }
        }
    });
    let allow_attributes = allow_attributes();
    let shareable_assertion = shareable_assertion(block);
    quote! {
        #allow_attributes
        const _: () = {
            #[doc(hidden)]
            #[allow(unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
            pub struct __McpBlock;
            #[allow(unused_imports)]
            use #runtime::classes::*;
            // The constants belong to a trait, so that `Self` means in them what it means in the
            // block. An inherent impl would do that too, but is not allowed for a foreign type.
            trait __McpTools {
                #(#cfgs const #constants: #runtime::Tool;)*
            }
            #(#impls)*
            #shareable_assertion
        };
    }
}

/// The types whose values can be served as this block.
fn served_types(target: &Target) -> Vec<TokenStream> {
    match target {
        Target::Impl { self_ty, .. } => vec![quote!(#self_ty)],
        // `dyn Trait` and `dyn Trait + Send + Sync` are two types, and a program may hold either.
        Target::Trait { path, .. } => {
            let plain = quote_spanned!(path.span()=> dyn #path);
            let shared = quote_spanned!(path.span()=> #plain + ::core::marker::Send + ::core::marker::Sync);
            vec![plain, shared]
        }
        Target::Function { .. } => Vec::new(),
    }
}

/// The block's generics, with the bounds that let calls share the object between threads.
fn with_thread_bounds(generics: &Generics) -> Generics {
    let shareable = quote!(::core::marker::Send + ::core::marker::Sync + 'static);
    let mut bounded = generics.clone();
    let predicates = &mut bounded.make_where_clause().predicates;
    // rustc checks a bound with `for<..>` only where the impl is used, and assumes it inside. So a
    // type that lacks it gets the one error of `shareable_assertion`, and not one for each tool.
    predicates.push(parse_quote!(for<'__mcp> Self: #shareable));
    for param in generics.type_params() {
        let ident = &param.ident;
        predicates.push(parse_quote!(#ident: #shareable));
    }
    bounded
}

/// Code that fails to compile if the block's type is not `Send + Sync`. A generic type or a trait
/// gets none, as it can be judged only where a value is served.
fn shareable_assertion(block: &Block) -> Option<TokenStream> {
    let runtime = &block.runtime;
    match &block.target {
        Target::Impl { self_ty, .. } if block.included && block.generics.params.is_empty() => {
            Some(quote_spanned!(self_ty.span()=> const _: () = #runtime::is_shared::<#self_ty>();))
        }
        Target::Impl { .. } | Target::Trait { .. } | Target::Function { .. } => None,
    }
}
