//! The attributes of `mcp-runtime`. Depend on that crate, which re-exports and documents them.
//!
//! The macros are thin. They write static descriptions and small typed calls, and leave all logic
//! to the runtime, which generated code names only through `mcp_runtime::__private`.
//!
//! | Module | Holds |
//! |---|---|
//! | `api` | `#[mcp_api]`, and the attributes inside its block |
//! | `error` | `#[derive(McpError)]` |
//! | `syntax` | What both need in order to read attributes, keys and types |
//! | `diagnostics` | The errors of one expansion |
//!
//! A module imports only from the rows below its own. The functions in this file only convert
//! tokens, so that unit tests can call everything behind them. `tests` holds snapshots of what is
//! generated, and the workspace's `ui-tests` hold what compiles and what the compiler says.

mod api;
mod diagnostics;
mod error;
mod syntax;
#[cfg(test)]
mod tests;

/// Turns the marked methods of an impl or a trait into an API object, or a list of marked free functions.
///
/// A method is marked with `#[mcp_tool]`, `#[mcp_resource]` or `#[mcp_prompt]`, or with several of them.
///
/// | Key | Meaning |
/// |---|---|
/// | `include_in_mcp` | Lets deployments serve the block. Without it, no config can. |
/// | `name = "..."` | Its name in the config; by default the trait's, else the type's |
/// | `prefix = "..."` | Goes before the name of each tool, resource and prompt, with `_` |
/// | `scopes = ["..."]` | Scopes that a caller needs for everything in the block |
/// | `open_world = false` | The hint of each tool that has none of its own |
/// | `map_err = function` | Converts its methods' errors into `ToolError` |
/// | `functions(a, module::b)` | On a unit struct: its marked free functions, each by the module that defines it |
/// | `crate = path` | The runtime's path, if it is not `::mcp_runtime`. A free function's marker takes it too. |
#[proc_macro_attribute]
pub fn mcp_api(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    api::expand(keys.into(), item.into()).into()
}

/// Marks a method of an `#[mcp_api]` block, or a free function, as a tool.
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
/// | `hide = ["token"]` | Takes the properties of these names out of its result, at any depth |
/// | `confirm = "Delete {id}?"` | A question that a person must approve first; `{id}` shows that argument |
/// | `preview` | Makes a dry run before `confirm` asks; `{preview.count}` shows a property of its result |
/// | `long_running` | Runs as a task for clients that take tasks, by default for up to an hour |
/// | `view = "ui://..."` | The resource that an MCP Apps host draws for the tool's result |
/// | `rest = "GET /clients/{id}"` | Its route in a deployment with `rest_path`; by default, `POST /{name}` |
/// | `timeout = "30s"` | Replaces the deployment's time limit |
/// | `map_err = function` | Converts its error into `ToolError`, in place of the block's |
/// | `handles = "GET /articles/{slug}"` | It is a web handler, and is reached through this route of the service |
/// | `returns = Type` | What a handler sends, if its signature has no `Json<Type>` |
/// | `reserved = ["feed"]` | The words that other routes have where this one has a variable |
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
/// | `validate = path` | Has a `fn(&T) -> Result<(), impl Display>` check the value |
/// | `sensitive`, `sensitive(a, b)` | Keeps the value, or these fields of a flattened one, out of argument errors and the audit log |
/// | `flatten` | Makes each field of a struct, or each key of a map, an argument; the parameter can be a pattern |
/// | `inject` | Fills it in through `FromCall` or from what the `App` provides, and not from the agent |
/// | `inject = Type` | The same for a parameter that is generic, or `impl Trait` |
/// | `schema = Type`, `with = module` | For a type from another crate: the type whose schema it has, and a serde module that reads it |
/// | `body = Type`, `query = Type`, `path = Type` | In a handler: what an extractor of the team's own reads |
/// | `caller = "subject"`, `caller = "tenant"`, `claim = "org"` | Fills it in with that part of the caller, whatever the config says |
#[proc_macro_attribute]
pub fn mcp_tool(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    api::expand_function("mcp_tool", &keys.into(), item.into()).into()
}

/// Marks a method of an `#[mcp_api]` block, or a free function, as a resource, which clients read by its URI.
///
/// It returns text, `Content`, or data that is sent as JSON. `None` means that there is no such resource.
///
/// | Key | Meaning |
/// |---|---|
/// | `uri = "crm://orders/{id}{?lang}"` | Its URI. `{x}`, `{+path}` and `{?a,b}` name parameters. |
/// | `mime_type = "text/markdown"` | The type of what it returns |
/// | `list = method` | A method of the block that returns the `Vec<Resource>` that exist under a template |
///
/// It also takes a tool's `description`, `name`, `title`, `scopes`, `any_scope`, `hide`, `timeout` and `map_err`.
/// A parameter takes what a tool's does, and `#[mcp(complete = method)]`: a method of the block that is
/// given what a person has typed, and returns a `Vec` of suggestions.
#[proc_macro_attribute]
pub fn mcp_resource(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    api::expand_function("mcp_resource", &keys.into(), item.into()).into()
}

/// Marks a method of an `#[mcp_api]` block, or a free function, as a prompt, which a person picks in their client.
///
/// It returns a `String`, a `Message` or a `Vec<Message>`. It takes a tool's `description`, `name`, `title`,
/// `scopes`, `any_scope`, `timeout` and `map_err`, and its parameters take what a resource's do.
#[proc_macro_attribute]
pub fn mcp_prompt(keys: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    api::expand_function("mcp_prompt", &keys.into(), item.into()).into()
}

/// Decides what agents see of an error type, by implementing `From<Self> for ToolError`.
///
/// Agents read `code: message` of a variant that holds only `Copy` data. They read one that holds strings
/// too if it is their own mistake, by a 4xx `status` or a code such as `not_found`. Any other is hidden, and so
/// is one that has a source or is named `Internal`. A variant or a struct takes `#[mcp(...)]`:
///
/// | Key | Meaning |
/// |---|---|
/// | `code = "..."` | The code; by default the name in snake case |
/// | `internal` | Logs the error, and gives agents only a reference |
/// | `status = 409` | The HTTP status of a shown error over REST |
/// | `shown` | Shows the message of an error that would be hidden. On an enum: of each variant that holds only strings. |
/// | `transparent` | Leaves the choice to the only field |
/// | `crate = path` | On the type: the runtime's path, if it is not `::mcp_runtime` |
#[proc_macro_derive(McpError, attributes(mcp))]
pub fn derive_mcp_error(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    error::expand(item.into()).into()
}
