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
///
/// | Key | Meaning |
/// |---|---|
/// | `include_in_mcp` | Lets deployments serve the block. Without it, no config can. |
/// | `name = "..."` | Its name in the config; by default the trait's, else the type's |
/// | `prefix = "..."` | Goes before each tool's name, with `_` |
/// | `scopes = ["..."]` | Scopes that a caller needs for every tool of the block |
/// | `map_err = function` | Converts its tools' errors into `ToolError` |
/// | `crate = path` | The runtime's path, if it is not `::mcp_runtime` |
#[proc_macro_attribute]
pub fn mcp_api(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand_api(keys.into(), item.into()).into()
}

/// Marks a method of an `#[mcp_api]` block as a tool.
///
/// | Key | Meaning |
/// |---|---|
/// | `description = "..."` | What agents read; by default the doc comment |
/// | `name = "..."` | The tool's name; by default the method's |
/// | `title = "..."` | A name for people |
/// | `aliases = ["..."]` | Further names that can be called, and are not listed |
/// | `read_only` | It changes nothing, so read-only deployments keep it and a call can be dropped |
/// | `destructive`, `idempotent`, `open_world` | Hints for clients |
/// | `scopes = ["..."]` | The caller needs all of these, and the block's |
/// | `any_scope = ["..."]` | The caller also needs one of these |
/// | `outputs(a, b)` | Names the result, or the parts of a tuple |
/// | `fields` | Adds the argument `fields`, which picks the properties of a `Page`'s items |
/// | `confirm = "Delete {id}?"` | A question that a person must approve first; `{id}` shows that argument |
/// | `long_running` | Runs as a task for clients that take tasks, by default for up to an hour |
/// | `timeout = "30s"` | Replaces the deployment's time limit |
/// | `map_err = function` | Converts its error into `ToolError`, in place of the block's |
///
/// A parameter takes a doc comment and `#[mcp(...)]`:
///
/// | Key | Meaning |
/// |---|---|
/// | `default = value` | Used when the argument is missing or `null` |
/// | `rename = "..."` | The argument's name |
/// | `example = value` | An example for the schema; can be repeated |
/// | `range(min = 1, max = 9)` | Bounds of a number |
/// | `length(min = 1, max = 9)`, `length(equal = 2)` | Bounds of the length of a text, a list or a map |
/// | `pattern("...")` | A regular expression that a text must match |
/// | `sensitive` | Keeps the value out of argument errors and the audit log |
/// | `flatten` | Makes each field of a struct, or each key of a map, an argument |
/// | `inject` | Fills it in through `FromCall`, and not from the agent |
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
///
/// Agents read `code: message`, unless the error has a source or is named `Internal`.
/// A variant or a struct takes
/// `#[mcp(...)]`:
///
/// | Key | Meaning |
/// |---|---|
/// | `code = "..."` | The code; by default the name in snake case |
/// | `internal` | Logs the error, and gives agents only a reference |
/// | `shown` | Shows the message although the error has a source |
/// | `transparent` | Leaves the choice to the only field |
/// | `crate = path` | On the type: the runtime's path, if it is not `::mcp_runtime` |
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
