//! What an `#[mcp_api]` block says, with the spans that errors need.

use proc_macro2::TokenStream;
use syn::{Expr, Generics, Ident, LitStr, Path, Signature, Type};

pub struct Block {
    pub included: bool,
    pub name: LitStr,
    pub prefix: Option<LitStr>,
    pub scopes: Vec<LitStr>,
    pub map_err: Option<Expr>,
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub docs: Vec<Expr>,
    pub generics: Generics,
    pub target: Target,
    pub tools: Vec<Tool>,
    /// Whether any method is marked, a broken one included.
    pub has_marks: bool,
    /// Whether there is no type to serve, so that even an empty impl would add an error.
    pub unservable: bool,
}

pub enum Target {
    Impl {
        self_ty: Box<Type>,
        of_trait: Option<Path>,
    },
    /// A trait's definition, served as a trait object.
    Trait {
        path: Path,
        async_trait: bool,
    },
}

pub struct Tool {
    pub signature: Signature,
    /// The `cfg` predicates under which the tool exists.
    pub conditions: Vec<TokenStream>,
    pub docs: Vec<Expr>,
    pub keys: ToolKeys,
    pub params: Vec<Param>,
    pub is_async: bool,
    /// What the method gives once awaited.
    pub returns: Type,
    /// A broken tool is still checked, but nothing is generated for it.
    pub broken: bool,
}

pub struct ToolKeys {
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
    pub confirm: Option<LitStr>,
    pub long_running: bool,
    pub scopes: Vec<LitStr>,
    pub any_scope: Vec<LitStr>,
    pub timeout_ms: Option<u64>,
    pub map_err: Option<Expr>,
}

pub struct Param {
    pub ident: Ident,
    pub ty: Type,
    pub conditions: Vec<TokenStream>,
    pub docs: Vec<Expr>,
    pub role: Role,
    pub default: Option<Expr>,
    pub rename: Option<LitStr>,
    pub sensitive: bool,
    /// Constraints and examples: a method of the runtime's `Rules`, and its argument.
    pub rules: Vec<(Ident, Expr)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Argument,
    Flatten,
    Inject,
}

impl Tool {
    /// The name before any prefix or config.
    pub fn name(&self) -> LitStr {
        self.keys.name.clone().unwrap_or_else(|| unraw(&self.signature.ident))
    }
}

impl Param {
    /// The key that agents send.
    pub fn key(&self) -> LitStr {
        self.rename.clone().unwrap_or_else(|| unraw(&self.ident))
    }
}

pub fn unraw(ident: &Ident) -> LitStr {
    LitStr::new(&syn::ext::IdentExt::unraw(ident).to_string(), ident.span())
}
