//! What an `#[mcp_api]` block says. Values stay syn's nodes, so that an error can point at them.
//!
//! A field with the name of an attribute's key holds that key's value. `lib.rs` lists the keys.

use proc_macro2::TokenStream;
use syn::{Expr, Generics, Ident, LitStr, Path, Signature, Type};

use crate::syntax::name_literal;

/// One impl, trait or struct under `#[mcp_api]`, or one marked free function.
pub(super) struct Block {
    /// The key `include_in_mcp`. Without it, the tools are checked but not generated.
    pub included: bool,
    pub name: LitStr,
    pub prefix: Option<LitStr>,
    pub scopes: Vec<LitStr>,
    pub open_world: Option<bool>,
    pub map_err: Option<Expr>,
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub docs: Vec<Expr>,
    pub generics: Generics,
    pub target: Target,
    pub tools: Vec<Tool>,
    pub helpers: Vec<Helper>,
    pub functions: Vec<FunctionPath>,
    /// Whether the user tried to mark any member, even in a way that was refused.
    pub has_markers: bool,
    /// Whether there is no type to serve. Nothing is generated then, as it would only add errors.
    pub unservable: bool,
}

/// The kind of item that the block is.
pub(super) enum Target {
    /// `impl Type`, or `impl Trait for Type`. A struct that lists `functions` counts as an empty impl.
    Impl { self_ty: Box<Type>, of_trait: Option<Path> },
    /// A trait's definition, which is served as a trait object.
    Trait { path: Path, has_async_trait: bool },
    /// A free function. Its first marker has run the macro, which has read the later ones too.
    Function { ident: Ident, later_markers: Vec<Path> },
}

/// One entry of `functions(...)`.
pub(super) struct FunctionPath {
    pub conditions: Vec<TokenStream>,
    pub path: Path,
}

/// A method that the runtime can call. This is all that does not depend on how it is marked.
#[derive(Clone)]
pub(super) struct Method {
    pub signature: Signature,
    /// The `cfg` predicates under which the method exists and is marked.
    pub conditions: Vec<TokenStream>,
    pub docs: Vec<Expr>,
    /// The parameters after `self`.
    pub params: Vec<Param>,
    /// Whether a call gives a future, as that of an `async fn` or under `#[async_trait]` does.
    pub is_async: bool,
    /// What the method gives once awaited. It is `_` for a free function's helper, whose signature is not seen.
    pub returns: Type,
}

/// A method under `#[mcp_tool]`, `#[mcp_resource]` or `#[mcp_prompt]`. One that has several of these
/// markers gives one of these for each.
pub(super) struct Tool {
    pub kind: Kind,
    pub method: Method,
    pub keys: ToolKeys,
    /// Whether an error was reported for it. It is still checked, but nothing is generated for it.
    pub broken: bool,
}

impl Tool {
    /// The name before any prefix or config.
    pub(super) fn name(&self) -> LitStr {
        self.keys.name.clone().unwrap_or_else(|| name_literal(&self.method.signature.ident))
    }

    /// Whether it can have arguments whose names only start-up knows.
    pub(super) fn has_unseen_arguments(&self) -> bool {
        self.keys.handler.is_some() || self.method.params.iter().any(|param| param.role == Role::Flatten)
    }

    /// The keys of `#[mcp_resource]`, if it is a resource.
    pub(super) fn resource(&self) -> Option<&ResourceKeys> {
        match &self.kind {
            Kind::Resource(resource) => Some(resource),
            Kind::Tool | Kind::Prompt => None,
        }
    }
}

/// Which marker a method has.
pub(super) enum Kind {
    Tool,
    Resource(Box<ResourceKeys>),
    Prompt,
}

impl Kind {
    /// What a message calls it.
    pub(super) fn noun(&self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource(_) => "resource",
            Self::Prompt => "prompt",
        }
    }
}

/// The keys that only `#[mcp_resource(...)]` has.
pub(super) struct ResourceKeys {
    /// `None` if it is missing or wrong, which has been reported.
    pub uri: Option<UriTemplate>,
    pub mime_type: Option<Expr>,
    pub list: Option<Ident>,
}

/// A URI, with variables or without.
pub(super) struct UriTemplate {
    pub written: LitStr,
    /// All that comes before the query.
    pub path: Vec<UriPart>,
    /// The variables of `{?a,b}`.
    pub query: Vec<String>,
}

pub(super) enum UriPart {
    Literal(String),
    /// `{name}`, which ends at a `/`.
    Segment(String),
    /// `{+name}`, which can span several segments.
    Path(String),
}

impl UriTemplate {
    pub(super) fn path_variables(&self) -> impl Iterator<Item = &String> {
        self.path.iter().filter_map(|part| match part {
            UriPart::Literal(_) => None,
            UriPart::Segment(name) | UriPart::Path(name) => Some(name),
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &String> {
        self.path_variables().chain(&self.query)
    }
}

/// A method that a resource's `list`, or a parameter's `complete`, names.
pub(super) struct Helper {
    pub method: Method,
    /// Whether it has a marker too, so that its signature is checked already.
    pub is_marked: bool,
    /// As for a [`Tool`].
    pub broken: bool,
}

impl Block {
    /// There can be several, under different `cfg` attributes.
    pub(super) fn helpers_named<'a>(&'a self, name: &'a Ident) -> impl Iterator<Item = &'a Helper> {
        self.helpers.iter().filter(move |helper| helper.method.signature.ident == *name)
    }
}

/// The keys of `#[mcp_tool(...)]`. The other markers take some of them, and leave the rest unset.
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(super) struct ToolKeys {
    pub description: Option<Expr>,
    pub name: Option<LitStr>,
    pub title: Option<Expr>,
    pub aliases: Vec<LitStr>,
    pub read_only: bool,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
    pub outputs: Vec<Ident>,
    pub fields: bool,
    pub hide: Vec<LitStr>,
    pub confirm: Option<LitStr>,
    pub preview: bool,
    pub long_running: bool,
    pub view: Option<LitStr>,
    pub rest: Option<Route>,
    pub scopes: Vec<LitStr>,
    pub any_scope: Vec<LitStr>,
    pub timeout_ms: Option<u64>,
    pub map_err: Option<Expr>,
    /// Present if it has `handles`. Its method then has no `params`.
    pub handler: Option<Handler>,
    /// What a free function's `crate` says, as the path of the runtime's hidden module.
    pub runtime: Option<TokenStream>,
}

/// A web handler, which is reached through its route.
pub(super) struct Handler {
    /// `None` if it is wrong, which has been reported.
    pub route: Option<Route>,
    pub reserved: Option<Vec<LitStr>>,
    /// The type of its answer, if the key `returns` or the signature tells it.
    pub returns: Option<Type>,
    /// Whether the key does. The type must then have a schema.
    pub is_return_declared: bool,
    pub extractors: Vec<Extractor>,
}

/// What a handler reads of one part of the request.
#[derive(Clone)]
pub(super) struct Extractor {
    pub part: RequestPart,
    /// The name of the argument, if it is a body that has no fields.
    pub name: LitStr,
    pub ty: Type,
    pub conditions: Vec<TokenStream>,
    pub docs: Vec<Expr>,
    pub sensitive: bool,
    pub sensitive_fields: Vec<LitStr>,
}

impl Extractor {
    pub(super) fn is_body(&self) -> bool {
        matches!(self.part, RequestPart::Json | RequestPart::Form | RequestPart::Text)
    }
}

/// As the runtime's type of this name.
#[derive(Clone, Copy)]
pub(super) enum RequestPart {
    Variable(usize),
    Path,
    Query,
    Json,
    Form,
    Text,
}

/// What `rest` or `handles` says, as in `"GET /clients/{id}"`.
#[derive(Clone)]
pub(super) struct Route {
    pub written: LitStr,
    pub verb: String,
    pub path: String,
    pub variables: Vec<String>,
}

/// One parameter, with the keys of its `#[mcp(...)]`.
#[derive(Clone)]
pub(super) struct Param {
    /// For an argument, the key that agents send. For the other roles, only what messages call it.
    pub name: LitStr,
    pub ty: Type,
    /// The `cfg` predicates under which the parameter exists.
    pub conditions: Vec<TokenStream>,
    pub docs: Vec<Expr>,
    pub role: Role,
    pub default: Option<Expr>,
    pub sensitive: bool,
    /// What `sensitive(a, b)` names among the fields of a flattened parameter.
    pub sensitive_fields: Vec<LitStr>,
    /// The path of a function that checks the decoded value.
    pub validate: Option<Expr>,
    pub rules: Vec<Rule>,
    pub complete: Option<Ident>,
    /// What `caller` or `claim` binds it to.
    pub binding: Option<Binding>,
    pub schema: Option<Type>,
    pub with: Option<Expr>,
    /// The type as the signature has it, if `inject = Type` has taken its place in `ty`.
    pub generic_ty: Option<Type>,
}

impl Param {
    /// One that has no keys.
    pub(super) fn new(name: LitStr, ty: Type, role: Role) -> Self {
        Self {
            name,
            ty,
            conditions: Vec::new(),
            docs: Vec::new(),
            role,
            default: None,
            sensitive: false,
            sensitive_fields: Vec::new(),
            validate: None,
            rules: Vec::new(),
            complete: None,
            binding: None,
            schema: None,
            with: None,
            generic_ty: None,
        }
    }

    /// Whether its value comes from the client.
    pub(super) fn is_sent(&self) -> bool {
        self.role != Role::Inject && self.binding.is_none()
    }
}

#[derive(Clone)]
pub(super) enum Binding {
    Subject,
    Tenant,
    Claim(LitStr),
}

/// Where a parameter's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It is one argument, which the agent sends unless it is bound.
    Argument,
    /// The agent sends each of its fields as an argument.
    Flatten,
    /// The runtime makes it, through `FromCall` or from what the application provides.
    Inject,
}

/// A constraint or an example, as a call on the runtime's `Rules`, such as `range_min(1)`.
#[derive(Clone)]
pub(super) struct Rule {
    pub setter: Ident,
    pub value: Expr,
}
