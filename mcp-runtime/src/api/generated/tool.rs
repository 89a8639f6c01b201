//! The static description of a tool, and its typed call.

use std::marker::PhantomData;
use std::sync::Arc;

use super::classify::{ErrorInfo, Probe};
use super::erased::{ApiObject, Erased};
use super::handles::Handles;
use super::injected::Lent;
use super::output::{Finished, OutputCodec, OutputType, Returned};
use super::param::Param;
use super::role::Role;
use super::variants::Variant;
use crate::api::BoxFuture;

/// One `#[mcp_tool]` method. Most fields are the attribute's keys of the same name.
///
/// A resource, a prompt and each of their helpers is described in the same way, with another `role`.
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Tool {
    pub role: Role,
    /// The methods that its `list` and its parameters' `complete` name.
    pub helpers: &'static [Tool],
    /// The method's name, by which the config selects it.
    pub method: &'static str,
    /// The tool's name, before any prefix or config.
    pub name: &'static str,
    pub title: Option<&'static str>,
    /// The lines of the doc comment, or the `description`.
    pub docs: &'static [&'static str],
    pub aliases: &'static [&'static str],
    pub read_only: bool,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
    pub outputs: &'static [&'static str],
    pub fields: bool,
    pub hide: &'static [&'static str],
    pub confirm: Option<&'static str>,
    pub preview: bool,
    pub long_running: bool,
    pub view: Option<&'static str>,
    /// The HTTP method and the path.
    pub rest: Option<(&'static str, &'static str)>,
    pub scopes: &'static [&'static str],
    pub any_scope: &'static [&'static str],
    pub timeout_ms: Option<u64>,
    pub params: &'static [Param],
    /// A function, since the compiler's answers about a type come from calls that are not `const`.
    pub returns: fn() -> Returns,
    pub call: Method,
}

impl Tool {
    /// The defaults. Generated code writes only the fields that differ from these.
    pub const EMPTY: Self = Self {
        role: Role::Tool,
        helpers: &[],
        method: "",
        name: "",
        title: None,
        docs: &[],
        aliases: &[],
        read_only: false,
        destructive: None,
        idempotent: None,
        open_world: None,
        outputs: &[],
        fields: false,
        hide: &[],
        confirm: None,
        preview: false,
        long_running: false,
        view: None,
        rest: None,
        scopes: &[],
        any_scope: &[],
        timeout_ms: None,
        params: &[],
        returns: || Returns { output: OutputType::Nothing, hides_errors: false, error_variants: &[] },
        call: Method::Blocking(|_| Ok(Returned::Content(Vec::new()))),
    };

    /// The route, if it is a web handler.
    pub(crate) fn handles(&self) -> Option<&'static Handles> {
        if let Method::Handler(handles) = self.call { Some(handles) } else { None }
    }

    /// Whether it changes nothing. Only a tool can change anything.
    pub(crate) fn is_read(&self) -> bool {
        self.read_only || !matches!(self.role, Role::Tool)
    }
}

/// What is known about a method's return type.
pub struct Returns {
    pub(crate) output: OutputType,
    /// Whether every error is hidden, because nothing says how to show one.
    pub(crate) hides_errors: bool,
    /// Empty unless the error type derives `McpError`, and no `map_err` takes the derive's place.
    pub(crate) error_variants: &'static [Variant],
}

impl Returns {
    #[expect(clippy::needless_pass_by_value, reason = "generated code passes a temporary")]
    pub fn new<T>(output: OutputCodec<T>, errors: ErrorInfo) -> Self {
        Self { output: (output.describe)(), hides_errors: errors.all_hidden, error_variants: errors.variants }
    }

    pub fn of_handler(output: OutputType) -> Self {
        Self { output, hides_errors: false, error_variants: &[] }
    }
}

/// What a method is called with: the API object, and one value for each parameter, in order.
pub struct Values {
    pub(crate) object: ApiObject,
    pub(crate) params: std::vec::IntoIter<Option<Erased>>,
}

/// The macro writes a tool's `params` and its `call` from one signature, so no input can make these
/// panic. Checks in each tool's own code would slow every build.
impl Values {
    pub fn object<T: ?Sized + 'static>(&self) -> &T {
        self.object.downcast_ref::<Arc<T>>().expect("the object is of the block's type")
    }

    pub fn take<T: 'static>(&mut self) -> T {
        *self.take_boxed()
    }

    pub(crate) fn take_boxed<T: 'static>(&mut self) -> Box<T> {
        let value = self.params.next().flatten().and_then(|value| value.downcast().ok());
        value.expect("the value is of the parameter's type")
    }

    /// For an injected parameter that is a reference to a `T`.
    pub fn lend<T>(&mut self) -> Lent<T> {
        Lent(self.params.next().flatten().expect("each parameter has a value"), PhantomData)
    }
}

impl<T> Probe<T> {
    /// The probe of what a call gives, for a function whose signature the macro has not seen. Nothing is called.
    pub fn returned_by<F: Future<Output = T>>(_: impl FnOnce(Values) -> F) -> Self {
        Self::new()
    }
}

/// Calls the method with one value for each of its tool's `params`.
#[derive(Clone, Copy)]
pub enum Method {
    Async(fn(Values) -> BoxFuture<'static, Finished>),
    Blocking(fn(Values) -> Finished),
    /// It is not called, but reached through the service's router. Its tool has no `params`.
    Handler(&'static Handles),
}

/// A doc comment as one text, without the indentation that all its lines share.
pub(crate) fn doc_text(docs: &[&str]) -> Option<String> {
    let joined = docs.join("\n");
    let lines = || joined.lines().map(str::trim_end);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = lines().filter(|line| !line.is_empty()).map(indent).min()?;
    let text = lines().map(|line| line.get(shared..).unwrap_or("")).collect::<Vec<_>>().join("\n");
    Some(text.trim().to_owned())
}
