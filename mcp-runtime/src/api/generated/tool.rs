//! The static description of a tool, and its typed call.

use std::any::Any;
use std::sync::Arc;

use super::block::Object;
use super::output::{OutputType, Returned};
use super::param::Param;
use crate::api::BoxFuture;
use crate::api::error::ToolError;

pub struct Tool {
    pub method: &'static str,
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub docs: &'static [&'static str],
    pub aliases: &'static [&'static str],
    pub read_only: bool,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
    pub outputs: &'static [&'static str],
    pub fields: bool,
    pub confirm: Option<&'static str>,
    pub long_running: bool,
    /// The block's, and its own.
    pub scopes: &'static [&'static str],
    pub any_scope: &'static [&'static str],
    pub timeout_ms: Option<u64>,
    pub params: &'static [Param],
    pub returns: fn() -> Returns,
    pub call: Method,
}

impl Tool {
    pub const EMPTY: Self = Self {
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
        confirm: None,
        long_running: false,
        scopes: &[],
        any_scope: &[],
        timeout_ms: None,
        params: &[],
        returns: || Returns { output: OutputType::Nothing, hides_errors: false },
        call: Method::Blocking(|_| Ok(Returned::Content(Vec::new()))),
    };
}

pub struct Returns {
    pub(crate) output: OutputType,
    pub(crate) hides_errors: bool,
}

impl Returns {
    #[expect(clippy::needless_pass_by_value, reason = "generated code passes a temporary")]
    pub fn new<T>(output: super::output::Shaper<T>, hides_errors: bool) -> Self {
        Self { output: (output.describe)(), hides_errors }
    }
}

/// A decoded or injected parameter. Erasing it lets tools share one decoder for each type.
pub type Erased = Box<dyn Any + Send>;

pub fn erase<T: Send + 'static>(value: T) -> Erased {
    Box::new(value)
}

pub struct Values {
    pub(crate) object: Object,
    pub(crate) params: std::vec::IntoIter<Erased>,
}

/// The macro writes a tool's `params` and its `call` from one signature, so no input can make these
/// panic. Checks in each tool's own code would slow every build.
impl Values {
    pub fn object<T: ?Sized + 'static>(&self) -> &T {
        self.object.downcast_ref::<Arc<T>>().expect("the object is of the block's type")
    }

    pub fn take<T: 'static>(&mut self) -> T {
        *self
            .params
            .next()
            .and_then(|value| value.downcast().ok())
            .expect("the value is of the parameter's type")
    }
}

pub type Finished = Result<Returned, ToolError>;

/// Calls the method with one value for each of its tool's `params`.
#[derive(Clone, Copy)]
pub enum Method {
    Async(fn(Values) -> BoxFuture<'static, Finished>),
    Blocking(fn(Values) -> Finished),
}

/// A doc comment as one text, without the indentation that all its lines share.
pub fn doc_text(docs: &[&str]) -> Option<String> {
    let joined = docs.join("\n");
    let lines = || joined.lines().map(str::trim_end);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = lines().filter(|line| !line.is_empty()).map(indent).min()?;
    let text = lines().map(|line| line.get(shared..).unwrap_or("")).collect::<Vec<_>>().join("\n");
    Some(text.trim().to_owned())
}
