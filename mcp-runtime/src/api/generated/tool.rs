//! The static description of a tool, and its typed call.

use std::any::Any;
use std::sync::Arc;

use super::block::Object;
use super::output::{OutputType, Returned};
use super::param::Param;
use crate::api::BoxFuture;
use crate::api::error::ToolError;

#[expect(clippy::struct_excessive_bools, reason = "one for each flag of the attribute")]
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
    pub blocking: bool,
    pub params: &'static [Param],
    pub returns: fn() -> Returns,
    /// Binds one value for each of `params`; nothing runs until the result is driven.
    pub call: fn(&mut Values) -> Option<Run>,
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
        blocking: false,
        params: &[],
        returns: || Returns { output: OutputType::Nothing, hides_errors: false },
        call: |_| None,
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

impl Values {
    pub fn object<T: ?Sized + 'static>(&self) -> Option<Arc<T>> {
        self.object.downcast_ref().cloned()
    }

    pub fn take<T: 'static>(&mut self) -> Option<T> {
        self.params.next()?.downcast().ok().map(|value| *value)
    }
}

pub type Finished = Result<Returned, ToolError>;

pub enum Run {
    Future(BoxFuture<'static, Finished>),
    Blocking(Box<dyn FnOnce() -> Finished + Send>),
}

impl Run {
    pub fn future(future: impl Future<Output = Finished> + Send + 'static) -> Option<Self> {
        Some(Self::Future(Box::pin(future)))
    }

    pub fn blocking(method: impl FnOnce() -> Finished + Send + 'static) -> Option<Self> {
        Some(Self::Blocking(Box::new(method)))
    }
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
