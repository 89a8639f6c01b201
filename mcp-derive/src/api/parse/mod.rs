//! Reads an annotated item into the model.
//!
//! `item` takes the impl or the trait apart. `tool` reads each method's markers, with `method` for its
//! signature, `param` for each `#[mcp]` and `uri` for a resource's URI. `helper` reads the methods that
//! those name, and `handler` a web handler. `function` reads a free function. `misplaced` reports every attribute of ours that none of these reads.
//!
//! This stage reports what is written wrongly, and leaves it to `check` whether the result can be
//! served. It must never stop at a mistake that it can step over.

pub(super) mod function;
mod handler;
mod helper;
mod item;
mod method;
mod misplaced;
mod param;
mod route;
mod scopes;
mod tool;
mod uri;

use proc_macro2::{Span, TokenStream};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, LitStr, Type, TypeParamBound};

use super::model::{Block, FunctionPath, Target};
use crate::diagnostics::Diagnostics;
use crate::syntax::keys::Keys;
use crate::syntax::{attributes, name_literal, types};

const KEYS: &[&str] =
    &["include_in_mcp", "name", "prefix", "scopes", "open_world", "map_err", "functions", "crate"];

/// Reads `#[mcp_api(keys)] item`. Gives `None` if the item is no block that could be served.
pub(super) fn block(keys: TokenStream, item: TokenStream, diagnostics: &mut Diagnostics) -> Option<Block> {
    let item = item::read(item, diagnostics)?;

    let mut keys = Keys::from_tokens(keys, KEYS, diagnostics);
    let included = keys.is_on("include_in_mcp");
    let name = keys.text("name");
    let prefix = keys.text("prefix");
    let scopes = scopes::read(&mut keys, "scopes");
    let open_world = keys.flag("open_world");
    let map_err = keys.path("map_err");
    let runtime = keys.runtime_path();
    let functions = read_functions(&mut keys, item.is_struct);
    let name = name.unwrap_or_else(|| default_name(&item.target, diagnostics));

    let errors_before_members = diagnostics.error_count();
    for member in &item.other_members {
        misplaced::on_other_member(member, diagnostics);
    }
    let marked: Vec<_> = item.methods.iter().map(|method| tool::read(method, &item, diagnostics)).collect();
    let helpers = helper::read_all(&item, &marked, diagnostics);
    let tools: Vec<_> = marked.into_iter().flatten().collect();

    Some(Block {
        included,
        name,
        prefix,
        scopes,
        open_world,
        map_err,
        runtime,
        docs: attributes::docs(&item.attributes),
        generics: item.generics,
        target: item.target,
        has_markers: item.is_struct || !tools.is_empty() || diagnostics.error_count() > errors_before_members,
        unservable: false,
        tools,
        helpers,
        functions,
    })
}

fn read_functions(keys: &mut Keys<'_>, is_struct: bool) -> Vec<FunctionPath> {
    match (is_struct, keys.entry("functions").is_some()) {
        (true, false) => keys.diagnostics.error(
            TokenStream::new(),
            "a struct has no methods to mark: move `#[mcp_api]` to its impl, or list free functions with `functions(...)`",
        ),
        (false, true) => keys.error_at("functions", "list free functions on a unit struct, as an API of their own"),
        (true, true) if keys.entry("map_err").is_some() => keys.error_at(
            "map_err",
            "only a function's own attribute sees its error's type: write `map_err` in each `#[mcp_tool]`",
        ),
        _ => {}
    }
    keys.list("functions", "(function, module::function)")
}

impl Parse for FunctionPath {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let conditions = attributes::cfg_conditions(&input.call(Attribute::parse_outer)?);
        Ok(Self { conditions, path: input.call(syn::Path::parse_mod_style)? })
    }
}

/// The name of a block without the key `name`: its trait's, or else its type's.
fn default_name(target: &Target, diagnostics: &mut Diagnostics) -> LitStr {
    let name = match target {
        Target::Impl { of_trait: Some(path), .. } | Target::Trait { path, .. } => name_of_path(path),
        Target::Function { ident, .. } => Some(name_literal(ident)),
        Target::Impl { of_trait: None, self_ty } => name_of_type(self_ty).or_else(|| {
            diagnostics
                .error(self_ty, "this type has no name for the config: add `name = \"...\"` to `#[mcp_api]`");
            None
        }),
    };
    name.unwrap_or_else(|| LitStr::new("Unnamed", Span::call_site()))
}

/// `None` for a type such as a tuple or a slice.
fn name_of_type(ty: &Type) -> Option<LitStr> {
    match types::peel(ty) {
        Type::Path(ty) => name_of_path(&ty.path),
        Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(bound) => name_of_path(&bound.path),
            _ => None,
        }),
        _ => None,
    }
}

fn name_of_path(path: &syn::Path) -> Option<LitStr> {
    path.segments.last().map(|last| name_literal(&last.ident))
}
