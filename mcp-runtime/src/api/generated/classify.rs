//! Sorts return and error types into classes, through aliases.
//!
//! Generated code calls a method on `&&&Probe<T>`. rustc removes one `&` at a time until an impl
//! applies, so the impl with the most references wins: specialisation, on stable Rust.
#![allow(clippy::unused_self, clippy::unnecessary_wraps, reason = "the classes must be called alike")]

mod mapping;
mod written;

use std::convert::Infallible;
use std::error::Error;
use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::Deref;

pub use self::mapping::{MapFits, MapMisfits, MapUnneeded};
use super::output::{Output, Parts, Shaper};
use crate::api::error::ToolError;

pub struct Probe<T>(PhantomData<fn() -> T>);

impl<T> Probe<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn of(_: &T) -> Self {
        Self::new()
    }

    pub fn output<How>(&self) -> Shaper<T>
    where
        T: Output<How>,
    {
        Shaper { describe: T::describe, write: T::write }
    }

    pub fn has_parts<const N: usize>(&self)
    where
        T: Parts<N>,
    {
    }
}

// The split has no bounds, or a `Result` whose error is serialisable would go out as data.

pub struct Fallible;
pub struct Plain;

pub trait SplitFallible {
    fn __mcp_split(&self) -> Fallible {
        Fallible
    }
}

pub trait SplitPlain {
    fn __mcp_split(&self) -> Plain {
        Plain
    }
}

impl<T, E> SplitFallible for &Probe<Result<T, E>> {}
impl<T> SplitPlain for Probe<T> {}

impl Fallible {
    pub fn probes<T, E>(&self, _: Probe<Result<T, E>>) -> (Probe<T>, Probe<E>) {
        (Probe::new(), Probe::new())
    }

    pub fn result<T, E>(&self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }
}

impl Plain {
    pub fn probes<T>(&self, probe: Probe<T>) -> (Probe<T>, Probe<Infallible>) {
        (probe, Probe::new())
    }

    pub fn result<T>(&self, returned: T) -> Result<T, Infallible> {
        Ok(returned)
    }
}

/// How errors of one type become a [`ToolError`].
pub struct ErrorClass<E, F = fn(E) -> ToolError> {
    convert: F,
    hidden: bool,
    error: PhantomData<fn(E)>,
}

impl<E> ErrorClass<E> {
    fn new(convert: fn(E) -> ToolError, hidden: bool) -> Self {
        Self { convert, hidden, error: PhantomData }
    }
}

impl<E, F: FnOnce(E) -> ToolError> ErrorClass<E, F> {
    fn mapped(convert: F) -> Self {
        Self { convert, hidden: false, error: PhantomData }
    }

    pub fn convert(self, error: E) -> ToolError {
        (self.convert)(error)
    }

    pub fn is_hidden(&self) -> bool {
        self.hidden
    }
}

pub trait Classified<E> {
    fn __mcp_class(&self) -> ErrorClass<E>;
}

impl<E: Into<ToolError>> Classified<E> for &&&&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::new(Into::into, false)
    }
}

impl<E: Error> Classified<E> for &&&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::new(|error| ToolError::from_chain(&error), true)
    }
}

/// `anyhow::Error` and `Box<dyn Error>`.
impl<E: Deref<Target: Error>> Classified<E> for &&Probe<E> {
    fn __mcp_class(&self) -> ErrorClass<E> {
        ErrorClass::new(|error| ToolError::from_chain(&*error), true)
    }
}

/// Applies to every type, so that one without a message gets the error of `Message`.
pub trait Unclassified<E> {
    fn __mcp_class(&self) -> ErrorClass<E>
    where
        E: Message,
    {
        ErrorClass::new(|error| ToolError::internal(error.message()), true)
    }
}

impl<E> Unclassified<E> for &Probe<E> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error, as it has no message",
    label = "implement `Display` for it, for instance with `#[derive(Debug, thiserror::Error, McpError)]`",
    note = "for a type from another crate, add `map_err = function` to the tool or the block"
)]
pub trait Message {
    fn message(&self) -> String;
}

#[diagnostic::do_not_recommend]
impl<T: Display> Message for T {
    fn message(&self) -> String {
        self.to_string()
    }
}

pub const fn has_message<T: Message>() {}

#[diagnostic::on_unimplemented(
    message = "`#[mcp(transparent)]` cannot delegate to `{Self}`",
    label = "derive `McpError` for this type, or write `#[mcp(shown)]` to show its text"
)]
pub trait Delegate {
    fn delegate(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<T: Into<ToolError>> Delegate for T {
    fn delegate(self) -> ToolError {
        self.into()
    }
}

pub fn delegate(error: impl Delegate) -> ToolError {
    error.delegate()
}
